/* The commands. Each gives the exit status, having said what went wrong. */
#ifndef LM_COMMANDS_H
#define LM_COMMANDS_H

#include "cli/arguments.h"
#include "cli/prompt.h"
#include "host/feed.h"
#include "host/terminal.h"

/* What a command works with. lm_with_job() opens and closes all of it. */
typedef struct lm_job {
    lm_arguments *arguments;
    lumet_engine *engine;
    lumet_metric *metric; /* all that were named, as a collection; or NULL */
    lm_feed feed;         /* it has no data if the command needs none, and none was named */
    lm_error error;
    lm_prompt prompt;
} lm_job;

int lm_with_job(lm_arguments *arguments, int (*command)(lm_job *job));
int lm_watch_job(lm_arguments *arguments, int (*command)(lm_job *job));

/* These give 0, or an exit status. */
int lm_read_batch(lm_job *job, int64_t rows);
int lm_name_columns(const lm_job *job);  /* tells Lua the order of the last batch's inputs */
int lm_check_outputs(const lm_job *job); /* that none would replace an input */
int lm_prepare_gate(const lm_job *job);  /* before any data is read */
int lm_report_error(const lm_job *job);  /* its `error` */
int lm_check_status(const lm_job *job, lumet_status status);
int lm_ask(const lm_job *job, lm_question question); /* and prints any answer */

int lm_run_command(lm_job *job);
int lm_grad_command(lm_job *job);
int lm_check_command(lm_job *job);
int lm_repl_command(lm_job *job);

/* These need no data. argv[0] is the command. */
int lm_list_command(int argc, char **argv);
int lm_show_command(int argc, char **argv);
int lm_new_command(int argc, char **argv);
int lm_test_command(int argc, char **argv);

static inline void lm_print_json(const lumet_value *value) {
    lm_write_json(stdout, value);
    putchar('\n');
}

#endif
