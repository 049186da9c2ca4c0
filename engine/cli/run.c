#include "cli/commands.h"

#include "cli/terminal.h"

#include <string.h>

static int update_with_all_rows(lm_job *job) {
    const int64_t rows = lm_dataset_rows(job->feed.data), given = job->arguments->batch;
    const int64_t batch = given ? given : lm_feed_batch_rows(&job->feed);
    int status = 0;
    for (int64_t done = 0; !status && done < rows; done += batch) {
        lm_show_progress("updating", (double)done / (double)rows);
        status = lm_read_batch(job, lm_min(batch, rows - done));
        status = status ? status
                        : lm_check_status(job, lumet_metric_update(job->metric, job->feed.inputs,
                                                                   job->feed.input_count));
        if (!status && job->arguments->explain)
            status = lm_ask(job, (lm_question){"explain_batch"});
    }
    return status;
}

static bool has_gate(const lm_arguments *arguments) {
    return arguments->requirement_count > 0 || arguments->fail_if_worse;
}

static lm_question gate_question(const lm_job *job, const char *function) {
    return (lm_question){function, job->metric, {job->arguments->fail_if_worse ? "forbidden" : ""}};
}

int lm_prepare_gate(const lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    int status = 0;
    for (size_t i = 0; !status && i < arguments->requirement_count; i++)
        status =
            lm_ask(job, (lm_question){"add_requirement", .words = {arguments->requirements[i]}});
    return status || !has_gate(arguments) ? status
                                          : lm_ask(job, gate_question(job, "prepare_gate"));
}

/* The gate is judged first, since a requirement that names no result is a wrong call. */
static int write_results(const lm_job *job, const lumet_value *results) {
    const lm_arguments *arguments = job->arguments;
    int status = has_gate(arguments) ? lm_ask(job, gate_question(job, "judge")) : 0;
    status = status ? status : lm_name_columns(job);
    status = status ? status : lm_ask(job, (lm_question){"tell_classes", job->metric});
    if (!status && arguments->json)
        lm_print_json(results);
    else if (!status)
        status = lm_ask(job, (lm_question){arguments->csv ? "csv" : "report", job->metric});
    if (!status && arguments->explain)
        status = lm_ask(job, (lm_question){"explain_run"});
    if (!status && arguments->profile)
        status = lm_ask(job, (lm_question){"profile", job->metric});
    if (!status && arguments->report)
        status = lm_ask(
            job, (lm_question){"write_page", job->metric, {arguments->report, arguments->typed}});
    if (!status && arguments->plot && strcmp(arguments->plot, "-") != 0)
        status = lm_ask(job, (lm_question){"plot", job->metric, {arguments->plot}});
    const char *failed = NULL;
    fflush(stdout);
    if (!status && has_gate(arguments))
        status = lm_check_status(
            job, lm_ask_terminal(job->engine, (lm_question){"tell_failures"}, &failed));
    return status ? status : failed ? LM_EXIT_GATE : 0;
}

int lm_run_command(lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    int status = arguments->profile ? lm_ask(job, (lm_question){"start_profile"}) : 0;
    status = status || !arguments->report ? status : lm_ask(job, (lm_question){"start_page"});
    for (size_t i = 0; !status && i < arguments->load_count; i++)
        status = lm_check_status(job, lumet_metric_load_state(job->metric, arguments->loads[i],
                                                              i ? LUMET_MERGE : LUMET_REPLACE));
    if (!status && job->feed.data &&
        arguments->load_count > 0) /* which has replaced the numbering */
        status = lm_check_status(job, lm_feed_preview(&job->feed));
    if (!status && arguments->explain)
        status = lm_ask(job, (lm_question){"start_explaining"});
    status = status || !job->feed.data ? status : update_with_all_rows(job);
    if (!status && arguments->save) /* first, since one part may have no result of its own */
        status = lm_check_status(job, lumet_metric_save_state(job->metric, arguments->save));
    const lumet_value *results;
    status = status ? status : lm_check_status(job, lumet_metric_result(job->metric, &results));
    lm_hide_progress();
    return status ? status : write_results(job, results);
}
