/* Reads a dataset's batches. One column of one file is handed on as it was read; stacked columns,
 * and a batch that spans files or gaps, are put together in the input's own buffer. */
#include "io/dataset/dataset_parts.h"

#include "tensor/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const lm_classes *lm_dataset_classes(const lm_dataset *data) {
    return &data->classes;
}

int64_t lm_dataset_rows(const lm_dataset *data) {
    return data->rows;
}

const lm_row_list *lm_dataset_dropped(const lm_dataset *data) {
    return &data->gaps;
}

static int64_t row_bytes(const lm_input *input) {
    return input->is_text || input->is_nested
               ? (int64_t)sizeof(char *) + input->nested_bytes
               : lm_product(input->shape.sizes, 1, input->shape.rank) * lm_dtype_size(input->dtype);
}

int64_t lm_dataset_row_bytes(const lm_dataset *data) {
    int64_t bytes = 0;
    for (size_t i = 0; i < data->input_count; i++)
        bytes += row_bytes(&data->inputs[i]);
    return bytes;
}

void lm_free_input(lm_input *input) {
    lm_nested_free(&input->nested);
    for (size_t i = 0; input->selections && i < input->list->count; i++)
        free(input->selections[i].columns);
    free(input->selections);
    free(input->buffer);
    free((void *)input->columns);
}

/* Stacked columns of text make a list in each row. */
static bool append_nested(lm_nested *to, const lm_selection *selection, int64_t rows,
                          lm_error *error) {
    const bool stacks = selection->count > 1;
    for (int64_t row = 0; row < rows; row++) {
        lm_nested *part = stacks ? lm_nested_items(to, error) : to;
        for (size_t i = 0; i < selection->count; i++)
            if (!part || !lm_nested_add_from(part, &selection->columns[i]->nested, row, error))
                return false;
        if (stacks && !lm_nested_end_list(to, error))
            return false;
    }
    return true;
}

/* Writes `count` elements of a column to every `stride`th place from `out`. */
static void interleave(const lm_dataset *data, const lm_column *column, int64_t count,
                       lumet_dtype dtype, int64_t stride, char *out) {
    lm_layout layout;
    lm_layout_init(&layout, 1, &count, &stride);
    uint64_t converted[512];
    for (int64_t done = 0, step; done < count; done += step) {
        step = lm_min(count - done, LM_LENGTH(converted));
        data->kernels->convert[column->dtype][dtype](
            step, (char *)column->data + done * lm_dtype_size(column->dtype), converted);
        lm_move(LM_SCATTER, &layout, lm_dtype_size(dtype), out, done, step, converted);
    }
}

static lm_field *set_field(lm_dataset *data, size_t index, void *batch, int64_t rows) {
    lm_input *input = &data->inputs[index];
    input->shape.sizes[0] = rows;
    data->fields[index] = (lm_field){
        input->name,
        {batch, input->dtype, input->shape.rank, input->shape.sizes, NULL},
        .has_names = input->has_names,
        input->is_spare,
        input->columns,
        input->columns ? input->selections->count : 0,
        input->selections->is_sorted,
    };
    return &data->fields[index];
}

const lm_field *lm_dataset_preview(lm_dataset *data, const char *name, double extremes[3]) {
    size_t index = 0;
    while (index < data->input_count && strcmp(data->inputs[index].name, name) != 0)
        index++;
    if (index == data->input_count)
        return NULL;
    const lm_input *input = &data->inputs[index];
    extremes[0] = extremes[1] = extremes[2] = NAN;
    for (size_t file = 0; file < input->list->count; file++) {
        const lm_column *column = input->selections[file].columns[0];
        for (int i = 0; column->has_extremes && i < 3; i++)
            extremes[i] = (i < 2 ? fmin : fmax)(extremes[i], column->extremes[i]);
    }
    return set_field(data, index, NULL, 1);
}

static bool take_nested(lm_dataset *data, size_t index, int64_t first, int64_t rows,
                        int64_t total) {
    lm_input *input = &data->inputs[index];
    const lm_selection *selection = &input->selections[input->list->current];
    lm_column *column = selection->columns[0];
    lm_nested *batch = rows < total || selection->count > 1 ? &input->nested : &column->nested;
    if (first == 0)
        lm_nested_clear(&input->nested);
    if (batch == &input->nested && !append_nested(batch, selection, rows, data->error))
        return lm_place_fault(&input->list->readers[input->list->current], "", column);
    lumet_input view = {0};
    if (first + rows == total && !lm_nested_view(batch, &view, data->error))
        return false;
    lm_field *field = set_field(data, index, NULL, total);
    field->texts = view.texts, field->nesting = view.nesting;
    field->columns = column->order, field->column_count = column->order_count;
    return true;
}

/* Takes `rows` that were just read, as those from `first` of a batch of `total`. */
static bool take_rows(lm_dataset *data, size_t index, int64_t first, int64_t rows, int64_t total) {
    lm_input *input = &data->inputs[index];
    const lm_selection *selection = &input->selections[input->list->current];
    const lm_column *only = selection->columns[0];
    void *batch = only->data;
    if (input->shape.rank == 0) {
        input->dtype = only->dtype;
    } else if (input->is_text || input->is_nested) {
        return take_nested(data, index, first, rows, total);
    } else if (rows < total || selection->count > 1 || only->dtype != input->dtype) {
        if (first == 0 &&
            !lm_resize(data->error, &input->buffer, (size_t)total, (size_t)row_bytes(input)))
            return false;
        batch = input->buffer;
        for (size_t i = 0; i < selection->count; i++)
            interleave(data, selection->columns[i],
                       rows * lm_product(only->shape.sizes, 1, only->shape.rank), input->dtype,
                       (int64_t)selection->count,
                       (char *)batch + first * row_bytes(input) +
                           (int64_t)i * lm_dtype_size(input->dtype));
    }
    set_field(data, index, batch, total);
    return true;
}

/* How many of the next `most` rows are all kept, or all dropped. */
static int64_t next_run(const lm_dataset *data, lm_file_list *list, int64_t most, bool *dropped) {
    const lm_row_list *gaps = &data->gaps;
    int64_t run = 0;
    for (; run < most && list->gaps_passed < gaps->count &&
           gaps->rows[list->gaps_passed] == list->position + run;
         run++)
        list->gaps_passed++;
    *dropped = run > 0;
    if (*dropped)
        return run;
    return list->gaps_passed < gaps->count
               ? lm_min(most, gaps->rows[list->gaps_passed] - list->position)
               : most;
}

static bool read_files(lm_dataset *data, lm_file_list *list, int64_t total) {
    int64_t done = 0;
    do {
        for (; list->rows_read == list->rows[list->current] && list->current + 1 < list->count;
             list->current++) {
            lm_reader_release(&list->readers[list->current]);
            list->rows_read = 0;
        }
        lm_reader *reader = &list->readers[list->current];
        const int64_t available = list->rows[list->current],
                      most = lm_min(total - done, available - list->rows_read);
        bool dropped = false;
        const int64_t rows = available < 0 ? total : next_run(data, list, most, &dropped);
        if (!reader->format->read(reader, rows))
            return false;
        for (size_t i = 0; !dropped && i < data->input_count; i++)
            if (data->inputs[i].list == list && !take_rows(data, i, done, rows, total))
                return false;
        list->rows_read += rows;
        list->position += rows;
        done += dropped ? 0 : rows;
    } while (done < total);
    return true;
}

bool lm_dataset_read(lm_dataset *data, int64_t rows, const lm_field **fields, size_t *count) {
    for (size_t i = 0; i < data->list_count; i++)
        if (data->lists[i].count > 0 && !read_files(data, &data->lists[i], rows))
            return false;
    *fields = data->fields;
    *count = data->input_count;
    return true;
}
