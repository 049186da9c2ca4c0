/* Reading lines: with editing, history and completion on a terminal, and plainly from a pipe. */
#ifndef LM_PROMPT_H
#define LM_PROMPT_H

#include "lumet.h"

#include <stdbool.h>

/* Zero is one that has read nothing. */
typedef struct lm_prompt {
    lumet_engine *engine; /* that completes names */
    struct editline *editor;
    struct history *history;
    char *history_path, *line;
    size_t capacity;
    const char *text;
} lm_prompt;

/* See lm_console. The first call makes Ctrl-C interrupt the work, not end the program. */
const char *lm_read_line(lm_prompt *prompt, const char *text, bool *interrupted);
void lm_add_to_history(lm_prompt *prompt, const char *statement); /* which may have several lines */
void lm_close_prompt(lm_prompt *prompt);

/* For lumet_config: whether Ctrl-C has been pressed since the last line was read. */
int lm_was_interrupted(void *user);

#endif
