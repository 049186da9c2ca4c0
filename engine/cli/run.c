#include "cli/commands.h"

#include "cli/report.h"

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
    "\n"
    "  -e EXPRESSION                    the mean of an expression in y_true, y_pred and extra\n"
    "  --batch N                        rows in each update (default: about 2 MB of them)\n";

int lm_run_command(lm_job *job) {
    const int64_t rows = lm_dataset_rows(job->data), given = job->arguments->batch;
    const int64_t batch =
        given ? given : lm_max(1, BATCH_BYTES / lm_max(1, lm_dataset_row_bytes(job->data)));
    int status = 0;
    for (int64_t done = 0; !status && done < rows; done += batch) {
        status = lm_read_batch(job, lm_min(batch, rows - done));
        status = status ? status
                        : lm_check_status(
                              job, lumet_metric_update(job->metric, job->inputs, job->input_count));
    }
    const lumet_value *results;
    status = status ? status : lm_check_status(job, lumet_metric_result(job->metric, &results));
    if (!status)
        (job->arguments->json ? lm_print_json : lm_print_table)(results);
    return status;
}
