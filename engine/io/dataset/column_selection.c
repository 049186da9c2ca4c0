/* Opens a dataset's files, and finds the columns of each input. */
#include "io/dataset/dataset_parts.h"
#include "io/formats/formats.h"

#include <string.h>

enum { FEW_FILES = 16 };

static lm_file_list *open_files(lm_dataset *data, const char *const *paths, size_t count,
                                lm_kind kind) {
    lm_file_list *list = &data->lists[data->list_count++];
    if (!lm_allocate_zeros(data->error, &list->readers, count, sizeof *list->readers) ||
        !lm_allocate_zeros(data->error, &list->rows, count, sizeof *list->rows))
        return NULL;
    while (list->count < count) {
        const size_t file = list->count++;
        list->rows[file] = -1;
        lm_reader *reader = &list->readers[file];
        const bool is_table = list == data->lists && data->request->table;
        if (!(is_table ? lm_reader_open_table(reader, paths[file], data->request->table,
                                              &data->reading, data->error)
                       : lm_reader_open(reader, paths[file], kind, &data->reading, data->error)))
            return NULL;
    }
    return list;
}

static lm_input *add_input(lm_dataset *data, const char *name, lm_use use, lm_file_list *list) {
    lm_input *input = &data->inputs[data->input_count++];
    *input = (lm_input){.name = name, .use = use, .list = list, .is_spare = use == LM_IF_USABLE};
    return lm_allocate_zeros(data->error, &input->selections, list->count,
                             sizeof *input->selections)
               ? input
               : NULL;
}

static void drop_last_input(lm_dataset *data) {
    lm_free_input(&data->inputs[--data->input_count]);
}

/* A column that two inputs share is read as the stricter wants it. Stacked columns hold numbers, or
 * else references. */
static void claim(const lm_input *input, const lm_selection *selection) {
    const bool stacks = selection->count > 1;
    const lm_kind kind = !stacks                        ? input->kind
                         : input->kind == LM_REFERENCES ? LM_FREE_TEXT
                                                        : LM_UNSAID;
    const lm_use use = kind == LM_FREE_TEXT || kind == LM_REFERENCES ? LM_ANYTHING
                       : stacks || kind != LM_UNSAID                 ? LM_NUMBERS
                                                                     : input->use;
    for (size_t i = 0; i < selection->count; i++) {
        lm_column *column = selection->columns[i];
        if (column->use == LM_UNUSED_COLUMN || (use < column->use && column->kind == LM_UNSAID) ||
            kind > column->kind)
            column->use = use;
        column->kind = kind > column->kind ? kind : column->kind;
    }
}

/* A file of its own gives its only column, the one with the input's name, or all of a table's. */
static bool want_file(lm_dataset *data, const lm_wanted *wanted) {
    lm_file_list *list = open_files(data, &wanted->file, 1, wanted->kind);
    lm_input *input = list ? add_input(data, wanted->name, wanted->use, list) : NULL;
    if (!input)
        return false;
    input->kind = wanted->kind;
    lm_reader *reader = list->readers;
    lm_selection *selection = input->selections;
    if (!(reader->count == 1 ? lm_select_column(reader, reader->columns, selection)
                             : lm_select_columns(reader, wanted->name, NULL, selection)))
        return false;
    reader->stacks_all = selection->count == 0 && reader->keeps_order;
    if ((reader->stacks_all && !lm_select_all(reader, selection)) ||
        (selection->count == 0 && !lm_refuse_missing_column(reader, wanted->name, wanted->flag)))
        return false;
    claim(input, selection);
    return true;
}

static bool want_columns(lm_dataset *data, const lm_wanted *wanted) {
    lm_file_list *list = data->lists;
    lm_input *input = add_input(data, wanted->name, wanted->use, list);
    if (!input)
        return false;
    input->kind = wanted->kind;
    input->is_spare = wanted->optional && wanted->use == LM_ANYTHING;
    const lm_reader *with = NULL, *without = NULL;
    for (size_t i = 0; i < list->count; i++) {
        if (!lm_select_columns(&list->readers[i], wanted->columns,
                               wanted->optional ? NULL : wanted->flag, &input->selections[i]))
            return false;
        if (input->selections[i].count > 1 && wanted->use == LM_SEGMENTS)
            return LM_BAD_FILE(&list->readers[i],
                               "'%.100s' is several columns, and a key is one; give each by itself",
                               wanted->columns);
        *(input->selections[i].count > 0 ? &with : &without) = &list->readers[i];
        claim(input, &input->selections[i]);
    }
    if (with && without)
        return LM_BAD_FILE(without,
                           "there is no '%s', as there is in %s; all need the same columns",
                           wanted->columns, with->path);
    data->lacks_spare |= !with && input->is_spare;
    if (!with)
        drop_last_input(data);
    return true;
}

bool lm_is_wanted(const lm_data_request *request, const char *name) {
    for (size_t i = 0; i < request->wanted_count; i++)
        if (strcmp(request->wanted[i].name, name) == 0)
            return true;
    return false;
}

/* It is an input only if every file has just one column of that name. */
static bool want_other(lm_dataset *data, const char *name) {
    lm_file_list *list = data->lists;
    lm_input *input = add_input(data, name, LM_IF_USABLE, list);
    if (!input)
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const lm_selection *selection = &input->selections[i];
        if (!lm_select_named(&list->readers[i], name, &input->selections[i]))
            return false;
        if (selection->count != 1 || selection->columns[0]->use != LM_UNUSED_COLUMN) {
            drop_last_input(data);
            return true;
        }
    }
    for (size_t i = 0; i < list->count; i++)
        claim(input, &input->selections[i]);
    return true;
}

static bool want_others(lm_dataset *data) {
    const lm_data_request *request = data->request;
    const lm_reader *first = data->lists->readers;
    for (size_t i = 0; data->lists->count > 0 && i < first->count; i++) {
        const lm_column *column = &first->columns[i];
        if (column->use == LM_UNUSED_COLUMN && column->name[0] &&
            !lm_is_wanted(request, column->name) &&
            (data->lacks_spare || request->is_offered(request->user, column->name)) &&
            !want_other(data, column->name))
            return false;
    }
    return true;
}

static bool check_standard_input(const lm_dataset *data) {
    const lm_data_request *request = data->request;
    int uses = 0;
    for (size_t i = 0; i < request->file_count; i++)
        uses += strcmp(request->files[i], "-") == 0;
    for (size_t i = 0; i < request->wanted_count; i++)
        uses += request->wanted[i].file && strcmp(request->wanted[i].file, "-") == 0;
    return uses <= 1 || LM_FAIL(data->error, LUMET_EUSAGE,
                                "standard input can be read only once; give --data - and name its "
                                "columns");
}

static bool plan_reading(lm_dataset *data) {
    const lm_data_request *request = data->request;
    lm_reading *reading = &data->reading;
    reading->encoding = request->encoding;
    reading->header = request->header;
    reading->skip_missing = request->skip_missing;
    reading->takes_nested = request->takes_nested;
    reading->keeps_codes = request->keeps_codes;
    reading->duckdb_path = request->duckdb_path;
    reading->shared = &data->shared;
    reading->skip_missing_items = request->skip_missing_items;
    reading->progress = request->progress;
    reading->many_files = request->file_count > FEW_FILES;
    if (!lm_allocate_zeros(data->error, &reading->names, request->wanted_count, sizeof(char *)))
        return false;
    for (size_t i = 0; i < request->wanted_count; i++) {
        const lm_wanted *wanted = &request->wanted[i];
        if (wanted->columns || wanted->file)
            reading->names[reading->name_count++] = wanted->file ? wanted->name : wanted->columns;
    }
    return true;
}

bool lm_choose_columns(lm_dataset *data) {
    const lm_data_request *request = data->request;
    if (!check_standard_input(data) || !plan_reading(data) ||
        !open_files(data, request->files, request->file_count, LM_UNSAID))
        return false;
    const size_t most =
        request->wanted_count + (request->file_count ? data->lists->readers->count : 0);
    if (!lm_allocate_zeros(data->error, &data->inputs, most, sizeof *data->inputs) ||
        !lm_allocate_zeros(data->error, &data->fields, most, sizeof *data->fields))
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
    return !request->is_offered || want_others(data);
}
