/* What the command line needs beyond lumet.h: a console, and lua/lumet/tools/terminal.lua. */
#ifndef LM_HOST_TERMINAL_H
#define LM_HOST_TERMINAL_H

#include "lumet.h"

#include <stdbool.h>
#include <stdio.h>

/* The callbacks get the engine's `user`. */
typedef struct lm_console {
    /* The next line, which lasts until the next call; or NULL at the end, or after Ctrl-C. It may
     * call lm_ask_terminal. */
    const char *(*read)(void *user, const char *prompt, bool *interrupted);
    void (*write)(void *user, const char *line);
    void (*progress)(void *user, double share);
    void (*remember)(void *user, const char *statement); /* for the history */
    bool attended, debugs, pictures, colour, watched;    /* see lua/lumet/runtime/console.lua */
} lm_console;

/* `console` must outlast the engine. */
lumet_status lm_attach_console(lumet_engine *engine, const lm_console *console);

/* A function's arguments, in this order. Any may be left out. */
typedef struct lm_question {
    const char *function; /* of lumet.tools.terminal */
    const lumet_metric *metric;
    const char *words[3]; /* up to the first NULL */
    bool has_batch;
    const lumet_input *inputs;
    size_t count;
} lm_question;

/* `answer`, unless it is NULL, gets the function's text, which lasts until the next call. */
lumet_status lm_ask_terminal(lumet_engine *engine, lm_question question, const char **answer);

/* json.c. What lumet_metric_result_json gives, written as it is made. */
void lm_write_json(FILE *out, const lumet_value *value);
void lm_write_json_text(FILE *out, const char *text);

#endif
