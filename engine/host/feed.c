/* Labels go to the metric as text, for the engine to number. */
#include "host/feed.h"

#include "host/engine.h"
#include "host/terminal.h"

#include <math.h>
#include <stdlib.h>

static void raise_error(lm_call *call, void *error) {
    lm_raise(call, ((const lm_error *)error)->status, "%s", ((const lm_error *)error)->message);
}

static lumet_status fail(lm_feed *feed) {
    return lm_protect(feed->engine, raise_error, &feed->error);
}

static lumet_traits traits_of(const lm_field *field) {
    return (lumet_traits){sizeof(lumet_traits), field->is_spare, field->columns,
                          field->column_count, field->is_sorted};
}

lumet_status lm_feed_read(lm_feed *feed, int64_t rows) {
    const lm_field *fields;
    size_t labelled = 0;
    if (!lm_dataset_read(feed->data, rows, &fields, &feed->input_count))
        return fail(feed);
    for (size_t i = 0; i < feed->input_count; i++)
        labelled += fields[i].has_names;
    if (!lm_resize(&feed->error, &feed->inputs, feed->input_count + feed->spare_inputs,
                   sizeof *feed->inputs) ||
        !lm_resize(&feed->error, &feed->traits, feed->input_count, sizeof *feed->traits) ||
        !lm_resize(&feed->error, &feed->labels, labelled * (size_t)rows, sizeof *feed->labels))
        return fail(feed);
    const char **labels = feed->labels;
    for (size_t i = 0; i < feed->input_count; i++) {
        const lm_field *field = &fields[i];
        feed->traits[i] = traits_of(field);
        feed->inputs[i] =
            (lumet_input){field->name, field->view, field->has_names ? labels : field->texts,
                          feed->traits[i].is_spare || field->column_count ? &feed->traits[i] : NULL,
                          field->nesting};
        for (int64_t row = 0; field->has_names && row < rows; row++)
            *labels++ = feed->classes[((const int64_t *)field->view.data)[row]];
    }
    return LUMET_OK;
}

static bool list_classes(lm_feed *feed) {
    const lm_classes *classes = lm_dataset_classes(feed->data);
    if (!lm_resize(&feed->error, &feed->classes, classes->count, sizeof *feed->classes))
        return false;
    for (feed->class_count = 0; feed->class_count < classes->count; feed->class_count++) {
        const char *name = classes->sorted[feed->class_count].name;
        feed->classes[lm_classes_find(classes, name)] = name;
    }
    return true;
}

/* A table's y_pred that has fractions holds probabilities, even where one is the class 1. */
static lumet_status preview_probability(const lm_feed *feed) {
    const lumet_input half = {"y_pred", {&(double){0.5}, LUMET_FLOAT64, 1, &(int64_t){1}}};
    return lumet_metric_preview(feed->metric, &half, 1);
}

/* The whole of the data has been seen, so no batch's labels need decide anything. */
lumet_status lm_feed_preview(lm_feed *feed) {
    if (!list_classes(feed))
        return fail(feed);
    double extremes[3], predicted[3], zero = 0;
    const lm_field *y_true = lm_dataset_preview(feed->data, "y_true", extremes),
                   *y_pred = lm_dataset_preview(feed->data, "y_pred", predicted);
    if (!feed->metric)
        return LUMET_OK;
    if (feed->request.classes)
        return y_pred && !y_pred->has_names && !isnan(predicted[0]) &&
                       y_pred->view.dtype == LUMET_FLOAT64
                   ? preview_probability(feed)
                   : LUMET_OK;
    const bool has_columns = y_true && y_pred && y_pred->column_count > 1 && !y_true->columns;
    const bool has_numbers =
        has_columns && !y_true->has_names && isfinite(extremes[0] + extremes[1] + extremes[2]);
    if (feed->class_count == 0 && !has_numbers)
        return LUMET_OK;
    const int64_t count = has_numbers ? 3 : (int64_t)feed->class_count;
    const lumet_traits traits = has_columns ? traits_of(y_pred) : (lumet_traits){0};
    const lumet_input inputs[] = {
        {"y_true", {extremes, LUMET_FLOAT64, 1, &count}, has_numbers ? NULL : feed->classes},
        {"y_pred",
         {&zero, LUMET_FLOAT64, 2, has_columns ? y_pred->view.shape : NULL, (int64_t[]){0, 0}},
         .traits = &traits}};
    return lumet_metric_preview(feed->metric, inputs, 1 + has_columns);
}

int64_t lm_feed_batch_rows(const lm_feed *feed) {
    enum { BATCH_BYTES = 2 << 20 };
    return lm_max(1, BATCH_BYTES / lm_max(1, lm_dataset_row_bytes(feed->data)));
}

/* A column that a script spells out, as extra.NAME, is read as strictly as one that a flag names.
 */
static lumet_status want_what_scripts_name(lm_feed *feed, bool reads_extra) {
    lm_data_request *request = &feed->request;
    const char *names = "";
    const lumet_status status =
        reads_extra && request->file_count > 0
            ? lm_ask_terminal(feed->engine, (lm_question){"extra_names", feed->metric}, &names)
            : LUMET_OK;
    if (status != LUMET_OK)
        return status;
    const size_t size = strlen(names) + 1;
    if (!lm_resize(&feed->error, &feed->extra_names, size, 1) ||
        !lm_resize(&feed->error, &feed->wanted, request->wanted_count + size, sizeof *feed->wanted))
        return fail(feed);
    request->wanted =
        memcpy(feed->wanted, request->wanted, request->wanted_count * sizeof *feed->wanted);
    char *rest = NULL;
    for (const char *name = strtok_r(memcpy(feed->extra_names, names, size), "\n", &rest); name;
         name = strtok_r(NULL, "\n", &rest))
        if (!lm_is_wanted(request, name))
            feed->wanted[request->wanted_count++] =
                (lm_wanted){name, "--input", name, .use = LM_ANYTHING, .optional = true};
    return LUMET_OK;
}

/* Any other input that holds labels is a second model's predictions. */
static lm_kind declared_kind(const lumet_description *about, const lm_wanted *wanted) {
    static const char *const kinds[] = {"", "text", "references", "lists", "records"};
    const char *name =
        wanted->use == LM_LABELS && strcmp(wanted->name, "y_true") != 0 ? "y_pred" : wanted->name;
    for (size_t i = 0; i < about->input_count; i++)
        for (lm_kind kind = LM_FREE_TEXT; kind <= LM_ANY_RECORDS; kind++)
            if (strcmp(about->inputs[2 * i], name) == 0 &&
                strcmp(about->inputs[2 * i + 1], kinds[kind]) == 0)
                return kind;
    return LM_UNSAID;
}

static bool may_be_read(void *user, const char *name) {
    const lm_feed *feed = user;
    int reads = 1;
    return !feed->metric || feed->offers_all ||
           lumet_metric_reads(feed->metric, name, &reads) != LUMET_OK || reads;
}

static lumet_status tell_of_dropped_rows(const lm_feed *feed) {
    const lm_row_list *dropped = lm_dataset_dropped(feed->data);
    const int64_t count = (int64_t)dropped->count;
    const lumet_input rows = {"y_true", {dropped->rows, LUMET_INT64, 1, &count}};
    const lm_question question = {"note_dropped", feed->metric, .has_batch = true, &rows, 1};
    return feed->metric && count > 0 ? lm_ask_terminal(feed->engine, question, NULL) : LUMET_OK;
}

lumet_status lm_feed_open(lm_feed *feed) {
    const lumet_description *about = &(lumet_description){0};
    lumet_status status = feed->metric ? lumet_metric_describe(feed->metric, &about) : LUMET_OK;
    if (status != LUMET_OK ||
        (status = want_what_scripts_name(feed, about->reads_extra)) != LUMET_OK)
        return status;
    for (size_t i = 0; i < feed->request.wanted_count; i++)
        feed->wanted[i].kind = declared_kind(about, &feed->wanted[i]);
    feed->request.takes_nested = !feed->metric || feed->offers_all;
    feed->request.keeps_codes = !about->reads_extra;
    feed->request.is_offered = may_be_read;
    feed->request.user = feed;
    feed->data = lm_dataset_open(&feed->request, lm_choose_kernels(), &feed->error);
    status = feed->data ? tell_of_dropped_rows(feed) : fail(feed);
    return status == LUMET_OK ? lm_feed_preview(feed) : status;
}

void lm_feed_close(lm_feed *feed) {
    free((void *)feed->classes);
    free(feed->inputs);
    free(feed->traits);
    free((void *)feed->labels);
    lm_dataset_close(feed->data);
    free(feed->wanted);
    free(feed->extra_names);
}
