/* A dataset's fields as a metric's inputs. Labels go as text, for the engine to number. */
#include "cli/commands.h"

#include <math.h>

static lumet_traits traits_of(const lm_field *field) {
    return (lumet_traits){sizeof(lumet_traits), field->is_spare, field->columns,
                          field->column_count, field->is_sorted};
}

int lm_read_batch(lm_job *job, int64_t rows) {
    const lm_field *fields;
    size_t labelled = 0;
    if (!lm_dataset_read(job->data, rows, &fields, &job->input_count))
        return lm_report_error(job);
    for (size_t i = 0; i < job->input_count; i++)
        labelled += fields[i].has_names;
    if (!lm_resize(&job->error, &job->inputs, job->input_count, sizeof *job->inputs) ||
        !lm_resize(&job->error, &job->traits, job->input_count, sizeof *job->traits) ||
        !lm_resize(&job->error, &job->labels, labelled * (size_t)rows, sizeof *job->labels))
        return lm_report_error(job);
    const char **labels = job->labels;
    for (size_t i = 0; i < job->input_count; i++) {
        const lm_field *field = &fields[i];
        job->traits[i] = traits_of(field);
        job->inputs[i] =
            (lumet_input){field->name, field->view, field->has_names ? labels : field->texts,
                          job->traits[i].is_spare || field->columns ? &job->traits[i] : NULL};
        for (int64_t row = 0; field->has_names && row < rows; row++)
            *labels++ = job->classes[((const int64_t *)field->view.data)[row]];
    }
    return 0;
}

static bool list_classes(lm_job *job) {
    const lm_classes *classes = lm_dataset_classes(job->data);
    if (!lm_resize(&job->error, &job->classes, classes->count, sizeof *job->classes))
        return false;
    for (job->class_count = 0; job->class_count < classes->count; job->class_count++) {
        const char *name = classes->sorted[job->class_count].name;
        job->classes[lm_classes_find(classes, name)] = name;
    }
    return true;
}

/* A table's y_pred that has fractions holds probabilities, even where one is the class 1. */
static int preview_probability(const lm_job *job) {
    const lumet_input half = {"y_pred", {&(double){0.5}, LUMET_FLOAT64, 1, &(int64_t){1}}};
    return lm_check_status(job, lumet_metric_preview(job->metric, &half, 1));
}

/* The whole of the data has been seen, so no batch's labels need decide anything. */
int lm_preview_labels(lm_job *job) {
    if (!list_classes(job))
        return lm_report_error(job);
    double extremes[3], predicted[3], zero = 0;
    const lm_field *y_true = lm_dataset_preview(job->data, "y_true", extremes),
                   *y_pred = lm_dataset_preview(job->data, "y_pred", predicted);
    if (!job->metric)
        return 0;
    if (job->arguments->data.classes)
        return y_pred && !y_pred->has_names && !isnan(predicted[0]) &&
                       y_pred->view.dtype == LUMET_FLOAT64
                   ? preview_probability(job)
                   : 0;
    const bool has_columns = y_true && y_pred && y_pred->column_count > 1 && !y_true->columns;
    const bool has_numbers =
        has_columns && !y_true->has_names && isfinite(extremes[0] + extremes[1] + extremes[2]);
    if (job->class_count == 0 && !has_numbers)
        return 0;
    const int64_t count = has_numbers ? 3 : (int64_t)job->class_count;
    const lumet_traits traits = has_columns ? traits_of(y_pred) : (lumet_traits){0};
    const lumet_input inputs[] = {
        {"y_true", {extremes, LUMET_FLOAT64, 1, &count}, has_numbers ? NULL : job->classes},
        {"y_pred",
         {&zero, LUMET_FLOAT64, 2, has_columns ? y_pred->view.shape : NULL, (int64_t[]){0, 0}},
         .traits = &traits}};
    return lm_check_status(job, lumet_metric_preview(job->metric, inputs, 1 + has_columns));
}
