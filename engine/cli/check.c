#include "cli/commands.h"

#include "cli/terminal.h"

enum { MOST_BYTES = 64 << 20, FEWEST_ROWS = 8 };

static void print_findings(const lumet_report *report) {
    putchar('{');
    for (size_t i = 0; i < report->count; i++) {
        fputs(i ? ", " : "", stdout);
        lm_write_json_text(stdout, report->findings[i].law);
        printf(": {\"verdict\": \"%s\", \"detail\": ", report->findings[i].verdict);
        lm_write_json_text(stdout, report->findings[i].detail);
        putchar('}');
    }
    putchar('}');
}

int lm_check_command(lm_job *job) {
    int status = 0;
    if (job->feed.data) {
        const int64_t fitting = MOST_BYTES / lm_max(1, lm_dataset_row_bytes(job->feed.data));
        status = lm_read_batch(
            job, lm_min(lm_dataset_rows(job->feed.data), lm_max(fitting, FEWEST_ROWS)));
    }
    const lumet_report *report;
    status = status ? status
                    : lm_check_status(job, lumet_metric_check(job->metric, job->feed.inputs,
                                                              job->feed.input_count, &report));
    if (status)
        return status;
    if (job->arguments->json)
        print_findings(report);
    else
        lm_write_plainly(stdout, report->text);
    putchar('\n');
    return report->passed ? 0 : LM_EXIT_FAULT;
}
