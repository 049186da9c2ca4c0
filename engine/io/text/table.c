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
    free(table->strings);
}

/* Takes one column's cells of a row, and says whether all can be used. */
static bool take_complete(lm_table *table, const lm_column_types *seen) {
    bool complete = true;
    for (int64_t i = 0; i < seen->width; i++) {
        const lm_spooled_kind kind = lm_spool_take(&table->spool).kind;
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

/* The strings may move as they grow, so a cell first records where its own starts. */
static bool store_text(lm_table *table, lm_spooled cell, void *slot) {
    lm_number_text number = {""};
    if (cell.kind == LM_SPOOLED_INTEGER)
        snprintf(number.text, sizeof number.text, "%" PRId64, cell.integer);
    else if (cell.kind == LM_SPOOLED_REAL)
        number = lm_shortest(cell.real, false);
    const char *text = cell.kind == LM_SPOOLED_TEXT ? cell.text : number.text;
    const size_t start = table->strings_length, size = strlen(text) + 1;
    if (!lm_make_room(table->reader->error, &table->strings, &table->strings_capacity, start + size,
                      1))
        return false;
    memcpy(table->strings + start, text, size);
    memcpy(slot, &start, sizeof start);
    table->strings_length += size;
    return true;
}

static void point_at_strings(const lm_table *table, char **slots, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        size_t start;
        memcpy(&start, &slots[row], sizeof start);
        slots[row] = table->strings + start;
    }
}

static lm_spooled number_in(const lm_table *table, const lm_column *column, const char *text) {
    if (column->has_names)
        return (lm_spooled){LM_SPOOLED_INTEGER, .integer = lm_classes_find(table->classes, text)};
    return lm_spooled_number(lm_parse_cell(text));
}

static bool store_row(lm_table *table, const lm_column_types *seen, int64_t row) {
    const lm_column *column = seen->column;
    if (column->is_text)
        return store_text(table, lm_spool_take(&table->spool), (char **)column->data + row);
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
    table->strings_length = 0;
    for (const lm_column_types *seen = table->used; seen < past; seen++)
        if (!lm_resize(reader->error, &seen->column->data, (size_t)rows,
                       (size_t)seen->width * sizeof(double)))
            return false;
    for (int64_t row = 0; row < rows; row++) {
        if (!lm_spool_start_row(&table->spool))
            return false;
        for (const lm_column_types *seen = table->used; seen < past; seen++)
            if (!store_row(table, seen, row))
                return false;
    }
    for (const lm_column_types *seen = table->used; seen < past; seen++)
        if (seen->column->is_text)
            point_at_strings(table, seen->column->data, rows);
    return true;
}
