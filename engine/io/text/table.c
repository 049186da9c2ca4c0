/* A table's life, and its batches, which are made from the spooled cells. */
#include "io/text/table.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool lm_table_start(lm_table *table, lm_reader *reader, lm_classes *classes) {
    *table = (lm_table){reader, .classes = classes, .spool = {reader, .file = -1}};
    if (!lm_allocate_zeros(reader->error, &table->used, reader->count, sizeof *table->used))
        return false;
    for (lm_column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->use == LM_UNUSED_COLUMN)
            continue;
        lm_column_types *seen = &table->used[table->used_count++];
        *seen = (lm_column_types){column, (size_t)(column - reader->columns),
                                  .width = lm_product(column->shape.sizes, 1, column->shape.rank)};
        if (column->use == LM_LABELS && column->shape.rank == 1 &&
            !lm_allocate_zeros(reader->error, &seen->labels, 1, sizeof *seen->labels))
            return false;
    }
    return true;
}

void lm_table_free(lm_table *table) {
    for (size_t i = 0; i < table->used_count; i++) {
        if (table->used[i].labels)
            lm_classes_free(&table->used[i].labels->names);
        free(table->used[i].labels);
    }
    lm_spool_free(&table->spool);
    free(table->used);
}

/* Takes one column's cells of a row, and says whether all can be used. */
static bool take_complete(lm_table *table, const lm_column_types *seen) {
    bool complete = true;
    for (int64_t i = 0; i < seen->width; i++) {
        const lm_spooled cell = lm_spool_take(&table->spool);
        const lm_spooled_kind kind = cell.kind;
        if (kind == LM_SPOOLED_TEXT && seen->drops_missing_words)
            complete &= lm_parse_cell(cell.text).kind != LM_CELL_MISSING;
        if (kind == LM_SPOOLED_ABSENT)
            return seen->column->use == LM_IF_USABLE || seen->column->use == LM_UNUSED_COLUMN;
        complete &= kind != LM_SPOOLED_MISSING && !(kind == LM_SPOOLED_TEXT && seen->drops_text) &&
                    !(kind == LM_SPOOLED_DOUBTFUL && table->drops_doubtful);
    }
    return complete;
}

bool lm_table_list_incomplete(lm_table *table) {
    lm_row_list *list = &table->reader->incomplete;
    for (int64_t row = 0; row < table->rows; row++) {
        if (!lm_spool_start_row(&table->spool))
            return false;
        bool complete = true;
        for (size_t i = 0; i < table->used_count; i++)
            complete &= take_complete(table, &table->used[i]);
        if (complete)
            continue;
        if (!lm_make_room(table->reader->error, &list->rows, &list->capacity, list->count + 1,
                          sizeof *list->rows))
            return false;
        list->rows[list->count++] = row;
    }
    lm_spool_rewind(&table->spool);
    return true;
}

static bool spool_value(lm_spool *spool, const lm_nested *column, int64_t at) {
    const int64_t *cell = column->cells + at;
    bool ok;
    switch (column->form) {
    case LM_OF_TEXT:
        return lm_spool_put(spool, (lm_spooled){LM_SPOOLED_TEXT, .text = column->bytes + *cell});
    case LM_OF_LISTS:
        ok = lm_spool_put(spool, (lm_spooled){LM_SPOOLED_LIST, .integer = cell[1] - cell[0]});
        for (int64_t i = cell[0]; ok && i < cell[1]; i++)
            ok = spool_value(spool, column->parts[0], i);
        return ok;
    case LM_OF_RECORDS:
        ok = lm_spool_put(spool,
                          (lm_spooled){LM_SPOOLED_RECORD, .integer = (int64_t)column->part_count});
        for (size_t i = 0; ok && i < column->part_count; i++)
            ok = spool_value(spool, column->parts[i], at);
        return ok;
    default:
        return lm_spool_put(
            spool,
            (lm_spooled){column->is_real ? LM_SPOOLED_REAL : LM_SPOOLED_INTEGER, .integer = *cell});
    }
}

bool lm_table_add_nested(lm_table *table, lm_column_types *seen) {
    lm_spool *spool = &table->spool;
    if (!lm_spool_put(spool, (lm_spooled){LM_SPOOLED_NESTED}))
        return false;
    const size_t start = spool->length;
    if (!spool_value(spool, &seen->column->nested, 0))
        return false;
    const int64_t size = (int64_t)(spool->length - start);
    memcpy(spool->block + start - sizeof size, &size, sizeof size);
    seen->bytes += size;
    return true;
}

static bool take_value(lm_spool *spool, lm_nested *column, lm_error *error) {
    const lm_spooled cell = lm_spool_take(spool);
    const bool is_list = cell.kind == LM_SPOOLED_LIST;
    if (cell.kind == LM_SPOOLED_TEXT)
        return lm_nested_add_text(column, cell.text, strlen(cell.text), error);
    if (cell.kind < LM_SPOOLED_TEXT)
        return cell.kind == LM_SPOOLED_REAL ? lm_nested_add_real(column, cell.real, error)
                                            : lm_nested_add_integer(column, cell.integer, error);
    for (int64_t i = 0; i < cell.integer; i++)
        if (!take_value(spool, column->parts[is_list ? 0 : i], error))
            return false;
    return (is_list ? lm_nested_end_list : lm_nested_end_record)(column, error);
}

/* A row that is absent will be dropped. */
static bool store_nested(lm_table *table, lm_column *column) {
    const lm_spooled cell = lm_spool_take(&table->spool);
    if (cell.kind != LM_SPOOLED_NESTED || column->use == LM_UNUSED_COLUMN)
        return true;
    table->spool.taken -= (size_t)cell.integer;
    return take_value(&table->spool, &column->nested, table->reader->error) ||
           lm_place_fault(table->reader, "", column);
}

static bool store_text(lm_table *table, lm_spooled cell, lm_use use, lm_nested *texts) {
    lm_number_text number =
        use == LM_SEGMENTS ? (lm_number_text){LM_MISSING_KEY} : (lm_number_text){""};
    if (cell.kind == LM_SPOOLED_INTEGER)
        snprintf(number.text, sizeof number.text, "%" PRId64, cell.integer);
    else if (cell.kind == LM_SPOOLED_REAL)
        number = lm_shortest(cell.real, false);
    const char *text = cell.kind == LM_SPOOLED_TEXT ? cell.text : number.text;
    return lm_nested_add_text(texts, text, strlen(text), table->reader->error);
}

static lm_spooled number_in(const lm_table *table, const lm_column *column, const char *text) {
    if (column->has_names)
        return (lm_spooled){LM_SPOOLED_INTEGER, .integer = lm_classes_find(table->classes, text)};
    return lm_spooled_number(lm_parse_cell(text));
}

static bool store_row(lm_table *table, const lm_column_types *seen, int64_t row) {
    lm_column *column = seen->column;
    if (column->is_text)
        return store_text(table, lm_spool_take(&table->spool), column->use, &column->nested);
    if (column->is_nested)
        return store_nested(table, column);
    lm_spooled cell = {0};
    for (int64_t at = row * seen->width; at < (row + 1) * seen->width; at++) {
        if (cell.kind != LM_SPOOLED_ABSENT)
            cell = lm_spool_take(&table->spool);
        if (cell.kind == LM_SPOOLED_TEXT)
            cell = number_in(table, column, cell.text);
        if (column->dtype == LUMET_FLOAT64)
            ((double *)column->data)[at] =
                cell.kind == LM_SPOOLED_INTEGER ? (double)cell.integer : cell.real;
        else if (column->dtype == LUMET_INT64)
            ((int64_t *)column->data)[at] = cell.integer;
        else
            ((uint8_t *)column->data)[at] = cell.integer != 0;
    }
    return true;
}

bool lm_table_read(lm_reader *reader, int64_t rows) {
    lm_table *table = reader->state;
    const lm_column_types *past = table->used + table->used_count;
    for (const lm_column_types *seen = table->used; seen < past; seen++) {
        lm_nested_clear(&seen->column->nested);
        if (!lm_resize(reader->error, &seen->column->data, (size_t)rows,
                       (size_t)seen->width * sizeof(double)))
            return false;
    }
    for (int64_t row = 0; row < rows; row++) {
        if (!lm_spool_start_row(&table->spool))
            return false;
        for (const lm_column_types *seen = table->used; seen < past; seen++)
            if (!store_row(table, seen, row))
                return false;
    }
    return true;
}
