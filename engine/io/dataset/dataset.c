#include "io/dataset/dataset_parts.h"

#include "io/arrow/reader.h"
#include "io/text/dialect.h"
#include "io/text/screening.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void tell(const lm_dataset *data, const char *subject, const char *news) {
    char message[1400];
    snprintf(message, sizeof message, "%s: %s", subject, news);
    if (data->request->tell)
        data->request->tell(message);
}

/* A stack of columns has one more axis than they have. */
static lm_shape stacked_shape(const lm_selection *selection) {
    lm_shape shape = selection->columns[0]->shape;
    if (selection->count > 1 && shape.rank < LUMET_MAX_RANK)
        shape.sizes[shape.rank++] = (int64_t)selection->count;
    return shape;
}

static bool same_rows(lm_shape a, lm_shape b) {
    return a.rank == b.rank && (a.rank == 0 || memcmp(a.sizes + 1, b.sizes + 1,
                                                      (size_t)(a.rank - 1) * sizeof *a.sizes) == 0);
}

static bool has_no_rows(const lm_column *column) {
    return column->shape.rank > 0 && column->shape.sizes[0] == 0;
}

/* The columns that those of other files must be like. One with no rows shows nothing. */
static const lm_selection *model_of(const lm_input *input) {
    size_t file = input->list->count - 1;
    for (size_t i = file; i-- > 0;)
        file = has_no_rows(input->selections[i].columns[0]) ? file : i;
    return &input->selections[file];
}

/* NULL if a column can join the model's in one input, or else how it differs. */
static const char *difference(const lm_selection *selection, size_t index,
                              const lm_selection *model) {
    const lm_column *column = selection->columns[index], *first = model->columns[0];
    if (selection->count != model->count ||
        (model->count > 1 && lm_compare_loosely(column->name, model->columns[index]->name) != 0))
        return "they stack other columns";
    if (!same_rows(column->shape, first->shape))
        return "their rows have another shape";
    if (column->is_nested != first->is_nested)
        return "only some hold lists of unequal length, or objects";
    if (column->is_nested && selection->count > 1)
        return "lists and objects cannot be stacked";
    if (column->is_text != first->is_text || column->has_names != first->has_names)
        return "some are text and some are numbers";
    return NULL;
}

static bool check_column(lm_input *input, const lm_selection *model, size_t file, size_t index) {
    const lm_reader *reader = &input->list->readers[file];
    const lm_selection *selection = &input->selections[file];
    const lm_column *column = selection->columns[index];
    int64_t *rows = &input->list->rows[file];
    if (column->use == LM_UNUSED_COLUMN)
        return false;
    if (selection->count > 1 && (column->shape.rank == 0 || column->shape.rank == LUMET_MAX_RANK))
        return LM_BAD_FILE(reader, "'%s' has %d axes, so it cannot be stacked with others",
                           column->name, column->shape.rank);
    if (column->shape.rank > 0 && *rows >= 0 && column->shape.sizes[0] != *rows)
        return LM_BAD_FILE(reader,
                           "'%s' has %" PRId64 " rows, but the other inputs have %" PRId64
                           "; each needs one for every sample",
                           column->name, column->shape.sizes[0], *rows);
    if (column->shape.rank > 0)
        *rows = column->shape.sizes[0];
    if (has_no_rows(column) && selection != model && model->columns[0]->shape.rank > 0)
        return true;
    const char *how = difference(selection, index, model);
    if (how)
        return LM_BAD_FILE(reader, "'%s' does not fit the other parts of %s: %s; make them alike",
                           column->name, input->name, how);
    input->nested_bytes =
        lm_max(input->nested_bytes, column->row_bytes * (int64_t)selection->count);
    input->dtype = lm_common_dtype(input->dtype, column->dtype);
    return true;
}

static bool check_input(lm_input *input) {
    const lm_selection *model = model_of(input);
    for (size_t file = 0; file < input->list->count; file++)
        for (size_t i = 0; i < input->selections[file].count; i++)
            if (!check_column(input, model, file, i))
                return false;
    input->shape = stacked_shape(model);
    input->is_text = model->columns[0]->is_text;
    input->is_nested = model->columns[0]->is_nested;
    input->has_names = model->columns[0]->has_names;
    if (input->is_text || input->is_nested) {
        input->shape.rank = 1;
        return true;
    }
    const lm_reader *reader = &input->list->readers[model - input->selections];
    const bool are_numbered = reader->stacks_all && strcmp(model->columns[0]->name, "0") == 0;
    const bool is_one_score = model->count == 1 && input->shape.rank == 1 &&
                              lm_is_float(input->dtype) && input->use == LM_LABELS &&
                              strcmp(model->columns[0]->name, "y_true") != 0 &&
                              strcmp(model->columns[0]->name, "y_pred") != 0;
    if (are_numbered || !(is_one_score || (model->count > 1 && input->shape.rank == 2)))
        return true;
    if (!lm_resize(reader->error, &input->columns, model->count, sizeof *input->columns))
        return false;
    for (size_t i = 0; i < model->count; i++)
        input->columns[i] = model->columns[i]->name;
    return true;
}

static void leave_out(const lm_dataset *data, lm_input *input) {
    for (size_t file = 0; file < input->list->count; file++)
        input->selections[file].columns[0]->use = LM_UNUSED_COLUMN;
    tell(data, input->name,
         "left out of extra, since it is not plain data with a row for each sample");
    lm_free_input(input);
}

/* Those that were asked for come first, so a failure leaves none half moved. */
static bool check_inputs(lm_dataset *data) {
    size_t kept = 0;
    for (lm_input *input = data->inputs; input < data->inputs + data->input_count; input++) {
        if (check_input(input))
            data->inputs[kept++] = *input;
        else if (input->use == LM_IF_USABLE)
            leave_out(data, input);
        else
            return false;
    }
    data->input_count = kept;
    return true;
}

static bool count_rows(lm_dataset *data) {
    const lm_reader *counted = NULL;
    for (const lm_file_list *list = data->lists; list < data->lists + data->list_count; list++) {
        if (list->count == 0 || list->rows[0] < 0)
            continue;
        int64_t rows = 0;
        for (size_t i = 0; i < list->count; i++)
            rows += list->rows[i];
        if (counted && rows != data->rows)
            return LM_BAD_FILE(counted,
                               "it has %" PRId64 " rows, but %s has %" PRId64
                               "; each input needs one for every sample%s",
                               data->rows, list->readers->path, rows,
                               counted->may_have_header || list->readers->may_have_header
                                   ? ". If a first line of 0 or 0,1,... is a header, give --header"
                                   : "");
        counted = list->readers;
        data->rows = rows;
    }
    return !counted || data->rows == 0 || lm_dataset_row_bytes(data) > 0 ||
           LM_BAD_FILE(counted, "%s", "its rows hold no values; check the step that wrote it");
}

/* A file that surely has no header would show, by its number of rows, that the others have none. */
static bool check_headers(const lm_dataset *data) {
    const lm_reader *unclear = NULL;
    for (const lm_file_list *list = data->lists; list < data->lists + data->list_count; list++) {
        const lm_reader *found = NULL;
        for (size_t i = 0; i < list->count; i++)
            found = list->readers[i].may_have_header ? &list->readers[i] : found;
        if (!found && list->count > 0 && list->rows[0] >= 0)
            return true;
        unclear = unclear ? unclear : found;
    }
    return !unclear || lm_refuse_unclear_header(unclear);
}

/* A first column that two files have alike, beside others that differ, says which row is which. */
static bool check_shared_keys(const lm_dataset *data) {
    for (size_t i = 1; i < data->list_count; i++) {
        for (size_t k = 1; k < i; k++) {
            const lm_reader *a = data->lists[i].readers, *b = data->lists[k].readers;
            const lm_column *key = lm_first_used(a), *other = lm_first_used(b);
            if (key->key_hash && key->key_hash == other->key_hash &&
                lm_last_used(a)->key_hash != lm_last_used(b)->key_hash)
                return lm_refuse_key(b, other);
        }
    }
    return true;
}

/* Any two first columns that are one another's shuffle show it. So do ids of one name that differ.
 */
static bool check_rows_pair(const lm_reader *a, const lm_reader *b) {
    if (!a->ids_in_order || !b->ids_in_order || a->ids_in_order == b->ids_in_order)
        return true;
    const bool is_shuffled = a->ids_in_any_order == b->ids_in_any_order,
               is_named_alike = lm_compare_loosely(a->columns->name, b->columns->name) == 0,
               is_key = lm_is_named_like_a_key(a->columns->name);
    if (is_shuffled && (is_named_alike || (is_key && lm_is_named_like_a_key(b->columns->name))))
        return LM_BAD_FILE(a,
                           "its '%.100s' has the values of %s in another order, but rows are "
                           "paired by position; sort both by it, or join them",
                           a->columns->name, b->path);
    return !(is_named_alike && lm_is_named_id(a->columns->name)) ||
           LM_BAD_FILE(a,
                       "its '%.100s' has other values than in %s, but rows are paired by position; "
                       "join the files by it, or if they do pair, delete or rename it",
                       a->columns->name, b->path);
}

static bool check_order_of_ids(const lm_dataset *data) {
    for (const lm_file_list *a = data->lists; a < data->lists + data->list_count; a++)
        for (const lm_file_list *b = data->lists; a->count == 1 && b < a; b++)
            if (b->count == 1 && !check_rows_pair(a->readers, b->readers))
                return false;
    return true;
}

static int ascending(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static bool add_gaps(lm_dataset *data, const lm_file_list *list) {
    lm_row_list *gaps = &data->gaps;
    int64_t rows_before = 0;
    for (size_t file = 0; file < list->count; rows_before += list->rows[file++]) {
        const lm_row_list *incomplete = &list->readers[file].incomplete;
        if (!lm_make_room(data->error, &gaps->rows, &gaps->capacity,
                          gaps->count + incomplete->count, sizeof *gaps->rows))
            return false;
        for (size_t i = 0; i < incomplete->count; i++)
            gaps->rows[gaps->count++] = rows_before + incomplete->rows[i];
    }
    return true;
}

/* A row that is incomplete in one input's file is dropped from them all. */
static bool drop_incomplete_rows(lm_dataset *data) {
    lm_row_list *gaps = &data->gaps;
    for (size_t i = 0; i < data->list_count; i++)
        if (!add_gaps(data, &data->lists[i]))
            return false;
    if (gaps->count == 0)
        return true;
    qsort(gaps->rows, gaps->count, sizeof *gaps->rows, ascending);
    size_t distinct = 1;
    for (size_t i = 1; i < gaps->count; i++)
        if (gaps->rows[i] != gaps->rows[distinct - 1])
            gaps->rows[distinct++] = gaps->rows[i];
    gaps->count = distinct;
    if ((int64_t)distinct == data->rows)
        return LM_FAIL(data->error, LUMET_EFILE,
                       "every row has a missing or unclear cell; to see the first, run without "
                       "--skip-missing");
    char news[80];
    snprintf(news, sizeof news, "dropped %zu of %" PRId64 " rows", distinct, data->rows);
    tell(data, "--skip-missing", news);
    data->rows -= (int64_t)distinct;
    return true;
}

/* A file that is just a list of labels would lose its first, as the header. */
static bool check_label_header(const lm_dataset *data, const lm_input *input) {
    const char *header = input->selections->columns[0]->name;
    return input->list == data->lists || lm_classes_find(&data->classes, header) < 0 ||
           LM_BAD_FILE(input->list->readers,
                       "its header '%.100s' is also a label, so it could be a sample; start the "
                       "file with the line %s",
                       header, input->name);
}

static bool check_label_headers(const lm_dataset *data) {
    for (const lm_input *input = data->inputs; input < data->inputs + data->input_count; input++)
        if (input->has_names && !check_label_header(data, input))
            return false;
    return true;
}

static bool prepare_files(lm_dataset *data, const lm_file_list *list) {
    for (lm_reader *reader = list->readers; reader < list->readers + list->count; reader++)
        if (!reader->format->prepare(reader, &data->classes))
            return false;
    return true;
}

static bool prepare(lm_dataset *data) {
    const lm_data_request *request = data->request;
    if ((request->classes && !lm_classes_give(&data->classes, request->classes, data->error)) ||
        !lm_choose_columns(data))
        return false;
    if (data->input_count == 0 && request->file_count > 0 && request->wanted_count > 0)
        return lm_refuse_missing_column(data->lists->readers, request->wanted->name,
                                        request->wanted->flag);
    data->reading.pairs_files = data->list_count > 1;
    for (size_t i = 0; i < data->list_count; i++)
        if (!prepare_files(data, &data->lists[i]))
            return false;
    return check_inputs(data) && count_rows(data) && check_headers(data) &&
           check_shared_keys(data) && check_order_of_ids(data) && drop_incomplete_rows(data) &&
           check_label_headers(data);
}

lm_dataset *lm_dataset_open(const lm_data_request *request, const lm_kernels *kernels,
                            lm_error *error) {
    lm_dataset *data = NULL;
    if (!lm_resize(error, &data, 1, sizeof *data))
        return NULL;
    *data = (lm_dataset){.request = request, .kernels = kernels, .error = error};
    if (lm_allocate_zeros(error, &data->lists, request->wanted_count + 1, sizeof *data->lists) &&
        prepare(data))
        return data;
    lm_dataset_close(data);
    return NULL;
}

void lm_dataset_close(lm_dataset *data) {
    if (!data)
        return;
    for (size_t i = 0; i < data->input_count; i++)
        lm_free_input(&data->inputs[i]);
    for (size_t i = 0; i < data->list_count; i++) {
        for (size_t file = 0; file < data->lists[i].count; file++)
            lm_reader_close(&data->lists[i].readers[file]);
        free(data->lists[i].readers);
        free(data->lists[i].rows);
    }
    lm_close_duckdb(data->shared.duckdb);
    free((void *)data->shared.image_ids);
    lm_classes_free(&data->classes);
    free((void *)data->reading.names);
    free(data->gaps.rows);
    free(data->lists);
    free(data->inputs);
    free(data->fields);
    free(data);
}
