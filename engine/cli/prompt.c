#include "cli/prompt.h"

#include "base/compiler.h"
#include "host/terminal.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, LISTING_WIDTH = 78 };

static volatile sig_atomic_t interruption;

static void interrupt(int number) {
    interruption = number;
}

int lm_was_interrupted(void *user LM_UNUSED) {
    return interruption;
}

static lm_prompt *prompt_of(EditLine *editor) {
    void *prompt;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static char *prompt_text(EditLine *editor) {
    return (char *)prompt_of(editor)->text;
}

static void list_names(const char *names) {
    for (int column = LISTING_WIDTH; *names; names += *names == '\n') {
        const int length = (int)strcspn(names, "\n");
        const bool fits = column + 2 + length <= LISTING_WIDTH;
        fprintf(stderr, "%s%.*s", fits ? "  " : "\n", length, names);
        column = fits ? column + 2 + length : length;
        names += length;
    }
    fputc('\n', stderr);
}

static unsigned char complete(EditLine *editor, int key LM_UNUSED) {
    const LineInfo *line = el_line(editor);
    char *typed = strndup(line->buffer, (size_t)(line->cursor - line->buffer));
    const char *names = NULL;
    if (typed && typed[strspn(typed, " ")])
        lm_ask_terminal(prompt_of(editor)->engine, (lm_question){"complete", .words = {typed}},
                        &names);
    free(typed);
    if (!names) /* at the start of a line, a tab indents */
        return el_insertstr(editor, "  ") == 0 ? CC_REFRESH : CC_ERROR;
    /* The first line is what to insert, and the others are the choices. */
    const size_t length = strcspn(names, "\n");
    char *addition = strndup(names, length);
    const bool added = addition && el_insertstr(editor, addition) == 0;
    free(addition);
    if (added || !names[length])
        return added ? CC_REFRESH : CC_ERROR;
    list_names(names + length + 1);
    return CC_REDISPLAY;
}

static void open_editor(lm_prompt *prompt) {
    setlocale(LC_CTYPE, "");
    HistEvent event;
    prompt->history = history_init();
    EditLine *editor = prompt->editor =
        prompt->history ? el_init("lumet", stdin, stderr, stderr) : NULL;
    if (!editor)
        return;
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    if (getenv("HOME") && asprintf(&prompt->history_path, "%s/.lumet_history", getenv("HOME")) > 0)
        history(prompt->history, &event, H_LOAD, prompt->history_path);
    else
        prompt->history_path = NULL;
    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, prompt->history);
    el_set(editor, EL_ADDFN, "complete", "Complete a name", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
}

static const char *edit_line(lm_prompt *prompt) {
    const char *line = el_gets(prompt->editor, &(int){0});
    if (!line) {
        el_reset(prompt->editor);
        fputc('\n', stderr);
    }
    return line;
}

void lm_add_to_history(lm_prompt *prompt, const char *statement) {
    HistEvent event;
    const locale_t engines = uselocale(LC_GLOBAL_LOCALE);
    if (prompt->editor && history(prompt->history, &event, H_ENTER, statement) >= 0 &&
        prompt->history_path)
        history(prompt->history, &event, H_SAVE, prompt->history_path);
    uselocale(engines);
}

const char *lm_read_line(lm_prompt *prompt, const char *text, bool *interrupted) {
    const locale_t engines = uselocale(LC_GLOBAL_LOCALE); /* the editor needs the user's encoding */
    if (!prompt->text && isatty(STDIN_FILENO)) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
        open_editor(prompt);
    }
    prompt->text = text;
    interruption = 0;
    fflush(stdout);
    const char *line = prompt->editor                                          ? edit_line(prompt)
                       : getline(&prompt->line, &prompt->capacity, stdin) >= 0 ? prompt->line
                                                                               : NULL;
    *interrupted = !line && interruption;
    interruption = 0;
    uselocale(engines);
    return line;
}

void lm_close_prompt(lm_prompt *prompt) {
    if (prompt->editor)
        el_end(prompt->editor);
    if (prompt->history)
        history_end(prompt->history);
    free(prompt->history_path);
    free(prompt->line);
}
