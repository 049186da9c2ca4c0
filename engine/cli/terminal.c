#include "cli/terminal.h"

#include "base/clock.h"

#include <math.h>
#include <stdarg.h>
#include <unistd.h>

void lm_write_plainly(FILE *out, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool control = (*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f ||
                             (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0);
        at += control && *at == 0xc2;
        fprintf(out, control ? "\\x%02x" : "%c", *at);
    }
}

static struct {
    double due; /* 0 before the first call */
    bool shown;
} bar;

void lm_show_progress(const char *what, double share) {
    enum { WIDTH = 30 };
    const double now = lm_now();
    if (bar.due == 0)
        bar.due = isatty(STDERR_FILENO) ? now + 0.5 : INFINITY;
    if (now < bar.due)
        return;
    fprintf(stderr, "\r%-10s ", what);
    for (int i = 0; i < WIDTH; i++)
        fputs(i < share * WIDTH ? "█" : "░", stderr);
    fprintf(stderr, " %3.0f%%", 100 * share);
    fflush(stderr);
    bar.due = now + 0.1, bar.shown = true;
}

void lm_hide_progress(void) {
    if (bar.shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    bar.shown = false;
}

static void write_line(const char *prefix, const char *text) {
    lm_hide_progress();
    fputs(prefix, stderr);
    lm_write_plainly(stderr, text);
    fputc('\n', stderr);
    fflush(stderr);
}

void lm_tell(const char *message) {
    write_line("lumet: ", message);
}

bool lm_complain(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    lm_tell(message);
    return false;
}

void lm_show_message(void *user LM_UNUSED, int is_warning, const char *text) {
    write_line(is_warning ? "lumet: warning: " : "", text);
}
