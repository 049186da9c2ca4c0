/* What every command that reads data starts with. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fail(const char *message, lumet_status status) {
    lm_tell(message);
    return status == LUMET_EUSAGE ? LM_EXIT_USAGE : LM_EXIT_FAULT;
}

int lm_report_error(const lm_job *job) {
    return fail(job->error.message, job->error.status);
}

int lm_check_status(const lm_job *job, lumet_status status) {
    return status == LUMET_OK ? 0 : fail(lumet_last_error(job->engine), status);
}

static void write_line(void *user LM_UNUSED, const char *line) {
    lm_hide_progress();
    puts(line);
    fflush(stdout);
}

int lm_name_columns(const lm_job *job) {
    int status = 0;
    for (size_t i = 0; !status && i < job->feed.input_count; i++)
        status = lm_ask(job, (lm_question){"add_column", .words = {job->feed.inputs[i].name}});
    return status;
}

int lm_ask(const lm_job *job, lm_question question) {
    const char *answer;
    const int status = lm_check_status(job, lm_ask_terminal(job->engine, question, &answer));
    if (!status && answer)
        write_line(NULL, answer);
    return status;
}

static const char *read_line(void *job, const char *text, bool *interrupted) {
    lm_hide_progress();
    return lm_read_line(&((lm_job *)job)->prompt, text, interrupted);
}

static void remember(void *job, const char *statement) {
    lm_add_to_history(&((lm_job *)job)->prompt, statement);
}

static void show_resampling(void *user LM_UNUSED, double share) {
    lm_show_progress("resampling", share);
}

static lm_console console_for(const lm_arguments *arguments) {
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    const bool is_watched = isatty(STDOUT_FILENO),
               attended = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    if (arguments->debug && !attended)
        lm_tell("warning: --debug does nothing, since there is no terminal");
    return (lm_console){
        read_line,
        write_line,
        show_resampling,
        remember,
        attended,
        arguments->debug && attended,
        .pictures = arguments->plot ? strcmp(arguments->plot, "-") == 0 : is_watched,
        .watched = is_watched,
        .colour = is_watched && !(no_colour && *no_colour) &&
                  !(terminal && strcmp(terminal, "dumb") == 0),
    };
}

static int load_metrics(lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    lumet_metric **members = calloc(arguments->metric_count, sizeof(lumet_metric *));
    if (!members)
        return fail("out of memory", LUMET_ENOMEM);
    lumet_status status = LUMET_OK;
    for (size_t i = 0; status == LUMET_OK && i < arguments->metric_count; i++) {
        const lm_metric_argument named = arguments->metrics[i];
        status = (!named.is_expression ? lumet_metric_load
                  : strcmp(arguments->command, "grad") == 0
                      ? lumet_loss_load_expression
                      : lumet_metric_load_expression)(job->engine, named.text, &members[i]);
    }
    if (status == LUMET_OK)
        status = lumet_metric_collect(job->engine, members, arguments->metric_count, &job->metric);
    if (status == LUMET_OK && arguments->plan.size)
        status = lumet_metric_evaluate(job->metric, &arguments->plan, &job->metric);
    free(members);
    return lm_check_status(job, status);
}

static int open_data(lm_job *job) {
    job->feed = (lm_feed){job->engine, job->metric, job->arguments->data,
                          job->arguments->debug || job->arguments->plan.worst};
    return lm_check_status(job, lm_feed_open(&job->feed));
}

int lm_read_batch(lm_job *job, int64_t rows) {
    return lm_check_status(job, lm_feed_read(&job->feed, rows));
}

int lm_with_job(lm_arguments *arguments, int (*command)(lm_job *job)) {
    const lm_console console = console_for(arguments);
    lm_job job = {.arguments = arguments};
    job.engine = job.prompt.engine = lumet_open(
        &(lumet_config){sizeof(lumet_config), arguments->threads, arguments->trusted,
                        lm_show_message, &job, arguments->time_limit, arguments->memory_limit,
                        console.attended ? lm_was_interrupted : NULL});
    int status = job.engine ? lm_check_status(&job, lm_attach_console(job.engine, &console))
                            : fail("out of memory", LUMET_ENOMEM);
    status = status ? status
                    : lm_ask(&job, (lm_question){"set_labels",
                                                 .words = {arguments->exact_text ? "exact" : "",
                                                           arguments->data.classes}});
    status = status || arguments->metric_count == 0 ? status : load_metrics(&job);
    status = status || !(arguments->save || arguments->plot || arguments->report)
                 ? status
                 : lm_check_outputs(&job);
    status = status ? status : lm_prepare_gate(&job);
    status = status || !arguments->has_data ? status : open_data(&job);
    status = status ? status : command(&job);
    lm_hide_progress();
    lm_close_prompt(&job.prompt);
    lm_feed_close(&job.feed);
    lumet_close(job.engine);
    return status;
}
