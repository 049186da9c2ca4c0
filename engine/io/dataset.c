#include "io/dataset_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool allocate_zeros(lm_dataset *data, void *block_address, size_t count, size_t size) {
    void *block = calloc(count ? count : 1, size);
    memcpy(block_address, &block, sizeof block);
    return block || LM_FAIL(data->error, LUMET_ENOMEM, "out of memory while opening the data");
}

static void tell(const lm_dataset *data, const char *subject, const char *news) {
    char message[1400];
    snprintf(message, sizeof message, "%s: %s", subject, news);
    if (data->request->tell)
        data->request->tell(message);
}

static lm_chain *open_chain(lm_dataset *data, const char *const *paths, size_t count) {
    lm_chain *chain = &data->chains[data->chain_count++];
    if (!allocate_zeros(data, &chain->readers, count, sizeof *chain->readers) ||
        !allocate_zeros(data, &chain->rows, count, sizeof *chain->rows))
        return NULL;
    while (chain->count < count) {
        lm_reader *reader = &chain->readers[chain->count];
        chain->rows[chain->count] = -1;
        if (!lm_reader_open(reader, paths[chain->count++], data->error))
            return NULL;
        if (reader->warning)
            tell(data, reader->path, reader->warning);
    }
    return chain;
}

static lm_input *add_input(lm_dataset *data, const char *name, lm_use use, lm_chain *chain) {
    lm_input *input = &data->inputs[data->input_count++];
    *input = (lm_input){.name = name, .use = use, .chain = chain};
    return allocate_zeros(data, &input->selections, chain->count, sizeof *input->selections) ? input
                                                                                             : NULL;
}

static void free_input(lm_input *input) {
    lm_free_texts(input);
    for (size_t i = 0; input->selections && i < input->chain->count; i++)
        free(input->selections[i].columns);
    free(input->selections);
    free(input->buffer);
}

static void drop_input(lm_dataset *data, lm_input *input) {
    free_input(input);
    memmove(input, input + 1, (size_t)(data->inputs + --data->input_count - input) * sizeof *input);
}

/* A column that two inputs share is read as the stricter wants it. Stacked columns hold numbers. */
static void claim(const lm_input *input, const lm_selection *selection) {
    const lm_use use = selection->count > 1 ? LM_NUMBERS : input->use;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->columns[i]->use == LM_UNUSED_COLUMN || use < selection->columns[i]->use)
            selection->columns[i]->use = use;
}

static bool select_one(lm_dataset *data, lm_selection *selection, lm_column *column) {
    if (!lm_resize(data->error, &selection->columns, 1, sizeof(lm_column *)))
        return false;
    selection->columns[selection->count++] = column;
    return true;
}

/* A file of its own gives its only column, the one with the input's name, or all of a table's. */
static bool want_file(lm_dataset *data, const lm_wanted *wanted) {
    lm_chain *chain = open_chain(data, &wanted->file, 1);
    lm_input *input = chain ? add_input(data, wanted->name, wanted->use, chain) : NULL;
    if (!input)
        return false;
    lm_reader *reader = chain->readers;
    lm_selection *selection = input->selections;
    if (!(reader->count == 1 ? select_one(data, selection, reader->columns)
                             : lm_select_columns(reader, wanted->name, NULL, selection)))
        return false;
    if (selection->count == 0 &&
        !lm_select_columns(reader, reader->keeps_order ? "*" : wanted->name, wanted->flag,
                           selection))
        return false;
    claim(input, selection);
    return true;
}

static bool want_columns(lm_dataset *data, const lm_wanted *wanted) {
    lm_chain *chain = data->chains;
    lm_input *input = add_input(data, wanted->name, wanted->use, chain);
    size_t files_with_it = 0;
    for (size_t i = 0; input && i < chain->count; i++) {
        if (!lm_select_columns(&chain->readers[i], wanted->columns,
                               wanted->optional ? NULL : wanted->flag, &input->selections[i]))
            return false;
        files_with_it += input->selections[i].count > 0;
    }
    if (input && files_with_it < chain->count) {
        for (size_t i = 0; files_with_it > 0 && wanted->use != LM_IF_USABLE && i < chain->count;
             i++)
            if (input->selections[i].count == 0)
                return LM_BAD_FILE(
                    &chain->readers[i],
                    "there is no '%s', as there is in another file; all need the same columns",
                    wanted->columns);
        drop_input(data, input);
        return true;
    }
    for (size_t i = 0; input && i < chain->count; i++)
        claim(input, &input->selections[i]);
    return input != NULL;
}

static bool is_reserved(const lm_data_request *request, const char *name) {
    for (size_t i = 0; i < request->wanted_count; i++)
        if (strcmp(request->wanted[i].name, name) == 0)
            return true;
    return !name[0];
}

static bool want_others(lm_dataset *data) {
    const lm_reader *first = data->chains->readers;
    for (size_t i = 0; data->chains->count > 0 && i < first->count; i++) {
        lm_column *column = &first->columns[i];
        if (column->use != LM_UNUSED_COLUMN || is_reserved(data->request, column->name))
            continue;
        if (!want_columns(data, &(lm_wanted){column->name, .columns = column->name,
                                             .use = LM_IF_USABLE, .optional = true}))
            return false;
    }
    return true;
}

static bool choose_columns(lm_dataset *data) {
    const lm_data_request *request = data->request;
    if (!open_chain(data, request->files, request->file_count))
        return false;
    const size_t most =
        request->wanted_count + (request->file_count ? data->chains->readers->count : 0);
    if (!allocate_zeros(data, &data->inputs, most, sizeof *data->inputs) ||
        !allocate_zeros(data, &data->fields, most, sizeof *data->fields))
        return false;
    for (int globs = 0; globs < 2; globs++) { /* names first, so that globs can leave them out */
        for (const lm_wanted *wanted = request->wanted;
             wanted < request->wanted + request->wanted_count; wanted++) {
            const bool now = (wanted->file || wanted->columns) &&
                             (wanted->columns && lm_is_glob(wanted->columns)) == globs;
            if (now && !(wanted->file ? want_file : want_columns)(data, wanted))
                return false;
        }
    }
    return !request->others || want_others(data);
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

static bool check_column(lm_input *input, size_t file, size_t index) {
    const lm_reader *reader = &input->chain->readers[file];
    const lm_selection *selection = &input->selections[file];
    const lm_column *column = selection->columns[index], *first = input->selections[0].columns[0];
    int64_t *rows = &input->chain->rows[file];
    if (column->use == LM_UNUSED_COLUMN)
        return false;
    if (selection->count > 1 && (column->shape.rank == 0 || column->shape.rank == LUMET_MAX_RANK))
        return LM_BAD_FILE(reader, "'%s' has %d axes, so it cannot be stacked with others",
                           column->name, column->shape.rank);
    if (!same_rows(column->shape, first->shape) || selection->count != input->selections[0].count ||
        column->is_text != first->is_text || column->has_names != first->has_names ||
        (selection->count > 1 &&
         strcasecmp(column->name, input->selections[0].columns[index]->name) != 0))
        return LM_BAD_FILE(reader,
                           "'%s' differs from the rest of %s in its shape, its place or its kind "
                           "of values; make them alike",
                           column->name, input->name);
    if (column->shape.rank > 0 && *rows >= 0 && column->shape.sizes[0] != *rows)
        return LM_BAD_FILE(reader,
                           "'%s' has %" PRId64 " rows, but the other inputs have %" PRId64
                           "; each needs one for every sample",
                           column->name, column->shape.sizes[0], *rows);
    if (column->shape.rank > 0)
        *rows = column->shape.sizes[0];
    input->dtype = lm_common_dtype(input->dtype, column->dtype);
    return true;
}

static bool check_input(lm_input *input) {
    for (size_t file = 0; file < input->chain->count; file++)
        for (size_t i = 0; i < input->selections[file].count; i++)
            if (!check_column(input, file, i))
                return false;
    input->shape = stacked_shape(input->selections);
    input->is_text = input->selections->columns[0]->is_text;
    input->has_names = input->selections->columns[0]->has_names;
    return true;
}

static bool check_inputs(lm_dataset *data) {
    for (size_t i = 0; i < data->input_count; i++) {
        lm_input *input = &data->inputs[i];
        if (check_input(input))
            continue;
        if (input->use != LM_IF_USABLE)
            return false;
        for (size_t file = 0; file < input->chain->count; file++)
            if (!input->chain->readers[file].keeps_order)
                input->selections[file].columns[0]->use = LM_UNUSED_COLUMN;
        tell(data, input->name,
             "left out of extra, since it is not plain data with a row for each sample");
        drop_input(data, input);
        i--;
    }
    return true;
}

static bool count_rows(lm_dataset *data) {
    const lm_reader *counted = NULL;
    for (const lm_chain *chain = data->chains; chain < data->chains + data->chain_count; chain++) {
        if (chain->count == 0 || chain->rows[0] < 0)
            continue;
        int64_t rows = 0;
        for (size_t i = 0; i < chain->count; i++)
            rows += chain->rows[i];
        if (counted && rows != data->rows)
            return LM_BAD_FILE(counted,
                               "it has %" PRId64 " rows, but %s has %" PRId64
                               "; each input needs one for every sample",
                               data->rows, chain->readers->path, rows);
        counted = chain->readers;
        data->rows = rows;
    }
    return true;
}

static bool check_labels(const lm_dataset *data) {
    const lm_input *named = NULL, *ids = NULL;
    for (const lm_input *input = data->inputs; input < data->inputs + data->input_count; input++) {
        named = input->has_names ? input : named;
        ids = input->use == LM_LABELS && !input->has_names && !lm_is_float(input->dtype) &&
                      input->shape.rank == 1
                  ? input
                  : ids;
    }
    if (named && ids && !data->classes.given)
        return LM_FAIL(data->error, LUMET_EFILE,
                       "%s has labels as text, but %s has class ids; say which id each label has, "
                       "with --classes first,second,...",
                       named->name, ids->name);
    char numbering[1200];
    lm_classes_describe(&data->classes, numbering, sizeof numbering);
    if (named)
        tell(data, "classes", numbering);
    return true;
}

static bool prepare(lm_dataset *data) {
    if ((data->request->classes &&
         !lm_classes_give(&data->classes, data->request->classes, data->error)) ||
        !choose_columns(data))
        return false;
    for (const lm_chain *chain = data->chains; chain < data->chains + data->chain_count; chain++)
        for (lm_reader *reader = chain->readers; reader < chain->readers + chain->count; reader++)
            if (!reader->format->prepare(reader, &data->classes))
                return false;
    return check_inputs(data) && count_rows(data) && check_labels(data);
}

lm_dataset *lm_dataset_open(const lm_data_request *request, const lm_kernels *kernels,
                            lm_error *error) {
    lm_dataset *data = NULL;
    if (!lm_resize(error, &data, 1, sizeof *data))
        return NULL;
    *data = (lm_dataset){.request = request, .kernels = kernels, .error = error};
    if (allocate_zeros(data, &data->chains, request->wanted_count + 1, sizeof *data->chains) &&
        prepare(data))
        return data;
    lm_dataset_close(data);
    return NULL;
}

void lm_dataset_close(lm_dataset *data) {
    if (!data)
        return;
    for (size_t i = 0; i < data->input_count; i++)
        free_input(&data->inputs[i]);
    for (size_t i = 0; i < data->chain_count; i++) {
        for (size_t file = 0; file < data->chains[i].count; file++)
            lm_reader_close(&data->chains[i].readers[file]);
        free(data->chains[i].readers);
        free(data->chains[i].rows);
    }
    lm_classes_free(&data->classes);
    free(data->chains);
    free(data->inputs);
    free(data->fields);
    free(data);
}
