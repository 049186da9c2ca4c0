/* What every command that reads data starts with. */
#include "cli/commands.h"

#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

const char lm_data_help[] =
    "Data (.npy, .npz, safetensors, CSV, TSV or JSON Lines, perhaps gzipped):\n"
    "  --true X, --pred X, --weight X   files; with --data, its columns or arrays\n"
    "  --input NAME=X                   the same, for extra.NAME\n"
    "  --data FILE                      repeatable; - is standard input. The columns default to\n"
    "                                   y_true, y_pred and sample_weight, and others go to extra.\n"
    "                                   A comma list or a glob stacks columns: --pred 'p*'\n"
    "  --classes A,B,...                the order of labels that are text (default: sorted)\n"
    "  --skip-missing                   drop and count rows with a missing or unclear cell\n"
    "\n"
    "Other flags:\n"
    "  --json                           one JSON object, with every digit\n"
    "  --threads N                      default: one for each processor\n"
    "  --time-limit SECONDS             stop a hook that runs for longer\n"
    "  --memory-limit MB                stop a script that holds more, tensors included\n"
    "  --trusted                        let scripts use io, os and any module\n";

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
    free(members);
    return lm_check_status(job, status);
}

static int open_data(lm_job *job) {
    const lumet_description *about;
    const int status = lm_check_status(job, lumet_metric_describe(job->metric, &about));
    if (status)
        return status;
    job->arguments->data.others = about->reads_extra;
    job->data = lm_dataset_open(&job->arguments->data, lm_choose_kernels(), &job->error);
    return job->data ? 0 : lm_report_error(job);
}

int lm_read_batch(lm_job *job, int64_t rows) {
    const lm_field *fields;
    if (!lm_dataset_read(job->data, rows, &fields, &job->input_count) ||
        !lm_resize(&job->error, &job->inputs, job->input_count, sizeof *job->inputs))
        return lm_report_error(job);
    for (size_t i = 0; i < job->input_count; i++)
        job->inputs[i] = (lumet_input){fields[i].name, fields[i].view, fields[i].texts};
    return 0;
}

int lm_with_job(lm_arguments *arguments, int (*command)(lm_job *job)) {
    const lumet_config config = {sizeof config,
                                 arguments->threads,
                                 arguments->trusted,
                                 lm_show_message,
                                 .time_limit = arguments->time_limit,
                                 .memory_limit = arguments->memory_limit};
    lm_job job = {.arguments = arguments, .engine = lumet_open(&config)};
    int status = job.engine ? load_metrics(&job) : fail("out of memory", LUMET_ENOMEM);
    status = status || !arguments->has_data ? status : open_data(&job);
    status = status ? status : command(&job);
    free(job.inputs);
    lm_dataset_close(job.data);
    lumet_close(job.engine);
    return status;
}
