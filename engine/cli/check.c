#include "cli/commands.h"

#include "cli/json.h"
#include "cli/terminal.h"

enum { MOST_BYTES = 64 << 20, FEWEST_ROWS = 8 };

const char lm_check_help[] =
    "usage: lumet check SCRIPT [DATA] [FLAGS]\n"
    "\n"
    "Looks for the faults that make a metric silently wrong: a result that is NaN, a mask used as\n"
    "a Lua condition, a value that depends on the batch size or the order of ties, state that\n"
    "outlives a reset, a bad merge, ignored weights, a wrong gradient or hessian. It uses up to\n"
    "200 rows of your data, or makes some up. If a law is broken, the exit status is 1.\n"
    "\n"
    "  lumet check my_metric.lua\n"
    "  lumet check 'psnr.lua(max_value=255)' --true clean.npy --pred denoised.npy\n";

static void print_findings(const lumet_report *report) {
    putchar('{');
    for (size_t i = 0; i < report->count; i++) {
        fputs(i ? ", " : "", stdout);
        lm_print_json_text(report->findings[i].law);
        printf(": {\"verdict\": \"%s\", \"detail\": ", report->findings[i].verdict);
        lm_print_json_text(report->findings[i].detail);
        putchar('}');
    }
    putchar('}');
}

int lm_check_command(lm_job *job) {
    int status = 0;
    if (job->data) {
        const int64_t fitting = MOST_BYTES / lm_max(1, lm_dataset_row_bytes(job->data));
        status =
            lm_read_batch(job, lm_min(lm_dataset_rows(job->data), lm_max(fitting, FEWEST_ROWS)));
    }
    const lumet_report *report;
    status = status ? status
                    : lm_check_status(job, lumet_metric_check(job->metric, job->inputs,
                                                              job->input_count, &report));
    if (status)
        return status;
    if (job->arguments->json)
        print_findings(report);
    else
        lm_write_plainly(stdout, report->text);
    putchar('\n');
    return report->passed ? 0 : LM_EXIT_FAULT;
}
