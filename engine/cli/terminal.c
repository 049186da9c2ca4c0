#include "cli/terminal.h"

#include <stdarg.h>

size_t lm_write_plainly(FILE *out, const char *text, bool one_line) {
    size_t characters = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool layout = !one_line && (*at == '\n' || *at == '\t');
        const bool control = (*at < ' ' && !layout) || *at == 0x7f ||
                             (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0);
        at += control && *at == 0xc2;
        if (out)
            fprintf(out, control ? "\\x%02x" : "%c", *at);
        characters += control ? 4 : (*at & 0xc0) != 0x80;
    }
    return characters;
}

static void write_line(const char *prefix, const char *text) {
    fputs(prefix, stderr);
    lm_write_plainly(stderr, text, false);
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
