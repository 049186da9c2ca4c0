#include "cli/commands.h"

#include "cli/report.h"

#include <stdlib.h>

/* A batch of this size is still in cache when the metrics come to read it. */
enum { BATCH_BYTES = 2 << 20 };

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
    "  lumet run roc_auc --data part1.csv --save part1.state\n"
    "  lumet run roc_auc --load part1.state --load part2.state\n"
    "\n"
    "  -e EXPRESSION                    the mean of an expression in y_true, y_pred and extra\n"
    "  --batch N                        rows in each update (default: about 2 MB of them)\n"
    "  --load FILE                      repeatable; start from saved states, merged\n"
    "  --save FILE                      save the state at the end\n";

static int name_classes(lm_job *job) {
    const lm_classes *classes = lm_dataset_classes(job->data);
    const char **names = NULL;
    if (!lm_resize(&job->error, &names, classes->count, sizeof *names))
        return lm_report_error(job);
    for (size_t i = 0; i < classes->count; i++)
        names[lm_classes_find(classes, classes->sorted[i].name)] = classes->sorted[i].name;
    const lumet_status status = lumet_metric_name_classes(job->metric, names, classes->count);
    free((void *)names);
    return lm_check_status(job, status);
}

static int update_with_all_rows(lm_job *job) {
    const int64_t rows = lm_dataset_rows(job->data), given = job->arguments->batch;
    const int64_t batch =
        given ? given : lm_max(1, BATCH_BYTES / lm_max(1, lm_dataset_row_bytes(job->data)));
    int status = job->arguments->save || job->arguments->load_count ? name_classes(job) : 0;
    for (int64_t done = 0; !status && done < rows; done += batch) {
        status = lm_read_batch(job, lm_min(batch, rows - done));
        status = status ? status
                        : lm_check_status(
                              job, lumet_metric_update(job->metric, job->inputs, job->input_count));
    }
    return status;
}

int lm_run_command(lm_job *job) {
    const lm_arguments *arguments = job->arguments;
    int status = 0;
    for (size_t i = 0; !status && i < arguments->load_count; i++)
        status = lm_check_status(job, lumet_metric_load_state(job->metric, arguments->loads[i],
                                                              i ? LUMET_MERGE : LUMET_REPLACE));
    status = status || !job->data ? status : update_with_all_rows(job);
    if (!status && arguments->save) /* first, since one part may have no result of its own */
        status = lm_check_status(job, lumet_metric_save_state(job->metric, arguments->save));
    const lumet_value *results;
    status = status ? status : lm_check_status(job, lumet_metric_result(job->metric, &results));
    if (!status)
        (arguments->json ? lm_print_json : lm_print_table)(results);
    return status;
}
