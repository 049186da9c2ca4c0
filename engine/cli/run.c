#include "cli/commands.h"

#include "cli/json.h"
#include "cli/terminal.h"

#include <string.h>

/* A batch of this size is still in cache when the metrics come to read it. */
enum { BATCH_BYTES = 2 << 20 };

#define JUDGING_HELP                                                                               \
    "  --by X                           also for each group that this column or file gives\n"      \
    "  --ci LEVEL                       a bootstrap interval, as in --ci 0.95\n"                   \
    "  --resample X                     draw these groups whole, and not single rows\n"            \
    "  --resamples N, --seed N          default: 1000 and 0\n"                                     \
    "  --plot FILE                      write curves and matrices as SVG; - draws them in a "      \
    "pipe\n"                                                                                       \
    "  --watch                          run again whenever a script or the data is saved\n"        \
    "  --debug                          open a prompt where a script fails\n"

const char lm_run_help[] =
    "usage: lumet run METRIC... [-e EXPRESSION]... DATA [FLAGS]\n"
    "\n"
    "Computes metrics in one pass over the data. A metric is a stock name or a .lua path, perhaps\n"
    "with a label and options: mse, 'my/psnr.lua(max_value=255)', 'low=accuracy(threshold=0.3)'.\n"
    "\n"
    "  lumet run mse mae --data diabetes.csv\n"
    "  lumet run accuracy my.lua --data digits.csv --true label --pred 'p*'\n"
    "  lumet run psnr --true clean.npy --pred denoised.npy --json\n"
    "  lumet run -e '(y_pred - y_true):abs()' --data diabetes.csv\n"
    "  lumet run roc_auc --data tumours.csv --by size --ci 0.95\n"
    "  lumet run roc_auc --data part1.csv --save part1.state\n"
    "  lumet run roc_auc --load part1.state --load part2.state\n"
    "\n"
    "  -e EXPRESSION                    the mean of an expression in y_true, y_pred and extra\n"
    "  --batch N                        rows in each update (default: about 2 MB of them)\n"
    "  --profile                        show where the scripts spend their time, by line\n"
    "  --load FILE                      repeatable; start from saved states, merged\n"
    "  --save FILE                      save the state at the end\n" JUDGING_HELP;

const char lm_compare_help[] =
    "usage: lumet compare METRIC... DATA --baseline X [FLAGS]\n"
    "\n"
    "Gives each metric for y_pred and for a baseline, their difference, and its paired interval.\n"
    "\n"
    "  lumet compare roc_auc --data tumours.csv --baseline baseline\n"
    "  lumet compare mse mae --true y.npy --pred new.npy --baseline old.npy --ci 0.99\n"
    "\n"
    "  --baseline X                     the other model's predictions, named as for "
    "--pred\n" JUDGING_HELP;

static int update_with_all_rows(lm_job *job) {
    const int64_t rows = lm_dataset_rows(job->data), given = job->arguments->batch;
    const int64_t batch =
        given ? given : lm_max(1, BATCH_BYTES / lm_max(1, lm_dataset_row_bytes(job->data)));
    int status = 0;
    for (int64_t done = 0; !status && done < rows; done += batch) {
        lm_show_progress("updating", (double)done / (double)rows);
        status = lm_read_batch(job, lm_min(batch, rows - done));
        status = status ? status
                        : lm_check_status(
                              job, lumet_metric_update(job->metric, job->inputs, job->input_count));
    }
    return status;
}

int lm_run_command(lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    int status = arguments->profile ? lm_ask(job, (lm_question){"start_profile"}) : 0;
    for (size_t i = 0; !status && i < arguments->load_count; i++)
        status = lm_check_status(job, lumet_metric_load_state(job->metric, arguments->loads[i],
                                                              i ? LUMET_MERGE : LUMET_REPLACE));
    if (!status && job->data && arguments->load_count > 0) /* which has replaced the numbering */
        status = lm_preview_labels(job);
    status = status || !job->data ? status : update_with_all_rows(job);
    if (!status && arguments->save) /* first, since one part may have no result of its own */
        status = lm_check_status(job, lumet_metric_save_state(job->metric, arguments->save));
    const lumet_value *results;
    status = status ? status : lm_check_status(job, lumet_metric_result(job->metric, &results));
    lm_hide_progress();
    status = status ? status : lm_ask(job, (lm_question){"tell_classes", job->metric});
    if (!status && arguments->json)
        lm_print_json(results);
    else if (!status)
        status = lm_ask(job, (lm_question){"report", job->metric});
    if (!status && arguments->profile)
        status = lm_ask(job, (lm_question){"profile", job->metric});
    if (!status && arguments->plot && strcmp(arguments->plot, "-") != 0)
        status = lm_ask(job, (lm_question){"plot", job->metric, {arguments->plot}});
    return status;
}
