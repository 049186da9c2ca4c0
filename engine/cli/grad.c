#include "cli/commands.h"

#include <stdlib.h>
#include <string.h>

static lumet_view shape_of_predictions(const lm_job *job) {
    for (const lumet_input *input = job->feed.inputs;
         input < job->feed.inputs + job->feed.input_count; input++)
        if (strcmp(input->name, "y_pred") == 0)
            return (lumet_view){NULL, LUMET_FLOAT64, input->view.rank, input->view.shape, NULL};
    return (lumet_view){.dtype = LUMET_FLOAT64};
}

int lm_grad_command(lm_job *job) {
    int status = lm_read_batch(job, lm_dataset_rows(job->feed.data));
    if (status)
        return status;
    const lumet_view shape = shape_of_predictions(job);
    const size_t orders = job->arguments->hessian ? 2 : 1,
                 count = (size_t)lm_product(shape.shape, 0, shape.rank);
    double loss, *buffer = NULL;
    if (!lm_resize(&job->error, &buffer, orders * count, sizeof *buffer))
        return lm_report_error(job);
    lumet_derivative wanted[] = {{"y_pred", 1, shape}, {"y_pred", 2, shape}};
    for (size_t i = 0; i < orders; i++)
        wanted[i].into.data = buffer + i * count;
    status = lm_check_status(job, lumet_loss_derive(job->metric, job->feed.inputs,
                                                    job->feed.input_count, wanted, orders, &loss));
    const lumet_value fields[] = {{"loss", {&loss, LUMET_FLOAT64}},
                                  {"gradient", wanted[0].into},
                                  {"hessian", wanted[1].into}};
    const lumet_input shown[] = {
        {"loss", fields[0].array}, {"gradient", fields[1].array}, {"hessian", fields[2].array}};
    if (!status && job->arguments->json)
        lm_print_json(
            &(lumet_value){.is_table = true, .fields = fields, .field_count = 1 + orders});
    else if (!status)
        status = lm_ask(job, (lm_question){"derivatives", .has_batch = true, shown, 1 + orders});
    free(buffer);
    return status;
}
