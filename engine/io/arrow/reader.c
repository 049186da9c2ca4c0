/* The schema tells most of what a column holds. Labels, nulls and the shapes of lists take a first
 * pass over just the columns that may have them, so that nothing depends on the batch size. */
#include "io/arrow/reader.h"

#include "io/arrow/values.h"
#include "tensor/dtype.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct arrow_column {
    lm_column *column;
    lm_arrow_type type;
    int64_t child;  /* its place in a batch */
    bool has_shape; /* whether a first list has given the column its axes */
    bool has_nulls; /* in a spare column or a key of numbers, which is then read as float64 */
    int64_t bytes;
    lm_nested order; /* of an ordered dictionary's texts */
} arrow_column;

typedef struct arrow_table {
    lm_arrow_source *source;
    lm_classes *classes;
    arrow_column *columns; /* as the reader's */
    bool *wanted;
    const lm_arrow_array *batch;
    int64_t taken, row; /* of the batch, and of the table */
    bool is_reading;
    size_t gaps_passed;
} arrow_table;

static bool is_list(const lm_arrow_type *type) {
    return type->layout == LM_ARROW_LIST || type->layout == LM_ARROW_FIXED_LIST;
}

static const lm_arrow_type *innermost(const lm_arrow_type *type, int *depth) {
    for (*depth = 0; is_list(type = lm_arrow_value_type(type)); type = type->parts)
        ++*depth;
    return type;
}

/* Puts the place before a message. A spare column is only left out. */
static bool refuse(lm_reader *reader, arrow_column *own, int64_t row) {
    char place[48] = "";
    if (own->column->use == LM_IF_USABLE && reader->error->status != LUMET_ENOMEM) {
        own->column->use = LM_UNUSED_COLUMN;
        return true;
    }
    if (row >= 0)
        snprintf(place, sizeof place, "row %" PRId64 " (counting from 0), ", row);
    return lm_place_fault(reader, place, own->column);
}

static bool choose_reading(lm_reader *reader, const arrow_table *table, arrow_column *own) {
    lm_column *column = own->column;
    if (!lm_arrow_read_type(table->source->schema.children[column - reader->columns], &own->type,
                            reader->error))
        return false;
    int depth;
    const lm_arrow_type *items = innermost(&own->type, &depth);
    const bool is_text = lm_arrow_is_text(items), is_record = items->layout == LM_ARROW_STRUCT;
    column->shape = (lm_shape){1, {table->source->rows}};
    column->is_text = is_text && depth == 0;
    column->is_nested =
        is_record ||
        (depth > 0 && (is_text || depth >= LUMET_MAX_RANK || column->kind != LM_UNSAID));
    column->dtype = is_text ? LUMET_INT64 : lm_arrow_dtype(items);
    if (column->is_nested && column->use == LM_IF_USABLE && !lm_may_nest(reader, column))
        column->use = LM_UNUSED_COLUMN;
    if (column->kind != LM_UNSAID && !column->is_text && !column->is_nested)
        return lm_refuse_kind(column, "numbers", reader->error);
    if (column->is_text && column->use == LM_NUMBERS && column->kind == LM_UNSAID)
        return LM_FAIL(reader->error, LUMET_EFILE, "it holds text, and numbers are needed");
    if (column->is_text && column->use == LM_LABELS && !table->classes->given &&
        !(own->type.schema->dictionary && own->type.schema->flags & LM_ARROW_IS_ORDERED))
        column->is_text = false, column->has_names = true;
    return true;
}

static bool start_pass(arrow_table *table, const lm_reader *reader) {
    int64_t child = 0;
    for (size_t i = 0; i < reader->count; i++) {
        table->columns[i].child = table->source->omits_unwanted ? child : (int64_t)i;
        child += table->wanted[i];
    }
    table->batch = NULL, table->taken = table->row = 0;
    return table->source->start(table->source, table->wanted);
}

/* Gives how many of `most` rows the batch in hand still has, having moved on if none; or -1. */
static int64_t rows_in_hand(arrow_table *table, int64_t most) {
    while (!table->batch || table->taken == table->batch->length) {
        table->taken = 0;
        if (!table->source->next(table->source, &table->batch) ||
            (!table->batch && !LM_BAD_FILE(table->source->reader, "%s",
                                           "it has fewer rows than it says; save it again")))
            return -1;
    }
    return lm_min(most, table->batch->length - table->taken);
}

static lm_arrow_value value_at(const arrow_table *table, const arrow_column *own, int64_t i) {
    return lm_arrow_find(&own->type, table->batch->children[own->child],
                         table->batch->offset + table->taken + i);
}

/* Whether the lists have the column's shape from `axis` on. `into`, unless NULL, gets the numbers.
 */
static bool copy_lists(lm_arrow_value value, const lm_column *column, int axis, char *into) {
    int64_t count;
    const int64_t first = lm_arrow_items(value, &count),
                  step = lm_product(column->shape.sizes, axis + 1, column->shape.rank) *
                         lm_dtype_size(column->dtype);
    const lm_arrow_array *child = value.array->children[0];
    if (count != column->shape.sizes[axis])
        return false;
    if (axis + 1 == column->shape.rank)
        return !into || lm_arrow_copy_numbers(value.type->parts, child, first, count, into);
    for (int64_t i = 0; i < count; i++)
        if (!copy_lists(lm_arrow_find(value.type->parts, child, first + i), column, axis + 1,
                        into ? into + i * step : NULL))
            return false;
    return true;
}

static void take_shape(arrow_column *own, lm_arrow_value value) {
    int depth;
    innermost(&own->type, &depth);
    lm_shape *shape = &own->column->shape;
    for (int64_t count = 1; shape->rank <= depth; shape->sizes[shape->rank++] = count) {
        const int64_t first = count > 0 ? lm_arrow_items(value, &count) : 0;
        if (count > 0)
            value = lm_arrow_find(value.type->parts, value.array->children[0], first);
    }
    own->has_shape = true;
}

static bool examine_lists(const lm_reader *reader, arrow_column *own, lm_arrow_value value) {
    lm_column *column = own->column;
    int64_t count;
    lm_arrow_items(value, &count);
    own->bytes += count * (int64_t)sizeof(double);
    if (!own->has_shape)
        take_shape(own, value);
    if (copy_lists(value, column, 1, NULL))
        return true;
    column->shape.rank = 1;
    return (column->is_nested = lm_may_nest(reader, column)) ||
           LM_FAIL(reader->error, LUMET_EFILE, LM_UNEVEN_LISTS);
}

static bool note_order(arrow_column *own, const lm_arrow_array *array, lm_error *error) {
    for (int64_t i = own->order.count; i < array->dictionary->length; i++)
        if (!lm_arrow_append(&own->order, lm_arrow_find(own->type.parts, array->dictionary, i),
                             error))
            return false;
    return true;
}

static bool examine(lm_reader *reader, arrow_table *table, arrow_column *own,
                    lm_arrow_value value) {
    lm_column *column = own->column;
    lm_nested *built = &column->nested;
    if (column->is_text || column->has_names || column->is_nested) {
        lm_nested_clear(built);
        if (!lm_arrow_append(built, value, reader->error) || !lm_check_kind(column, reader->error))
            return false;
        own->bytes += lm_nested_size(built);
        if (!column->has_names || lm_classes_find(table->classes, built->bytes) >= 0)
            return true;
        return table->classes->count < LM_MOST_CLASSES
                   ? lm_classes_add(table->classes, built->bytes, strlen(built->bytes),
                                    reader->error)
                   : LM_FAIL(reader->error, LUMET_EFILE,
                             "it has more than the 65,536 labels that may be text; check the "
                             "column, or save class ids");
    }
    if (is_list(value.type))
        return examine_lists(reader, own, value);
    const double real = lm_arrow_real(value);
    column->extremes[0] = fmin(column->extremes[0], real);
    column->extremes[1] = real >= 0 ? fmin(column->extremes[1], real) : column->extremes[1];
    column->extremes[2] = fmax(column->extremes[2], real);
    return true;
}

/* Gives false, with a message, unless the null has been dealt with. */
static bool take_null(lm_reader *reader, arrow_column *own, lm_arrow_value value, int64_t row) {
    lm_column *column = own->column;
    lm_row_list *gaps = &reader->incomplete;
    int depth;
    innermost(&own->type, &depth);
    const bool is_key = column->use == LM_SEGMENTS && !reader->reading->skip_missing;
    if ((column->use == LM_IF_USABLE || is_key) && !column->is_nested && depth == 0)
        return own->has_nulls = true;
    if (column->use == LM_IF_USABLE || !reader->reading->skip_missing) {
        lm_nested_clear(&column->nested);
        if (value.type && !column->is_nested)
            return LM_FAIL(
                reader->error, LUMET_EFILE,
                "its list holds a null; fill it in, or drop such rows with --skip-missing");
        return lm_arrow_append(&column->nested, value, reader->error); /* which names the field */
    }
    if (!lm_make_room(reader->error, &gaps->rows, &gaps->capacity, gaps->count + 1, sizeof row))
        return false;
    if (gaps->count == 0 || gaps->rows[gaps->count - 1] != row)
        gaps->rows[gaps->count++] = row;
    return true;
}

static bool examine_row(lm_reader *reader, arrow_table *table) {
    for (size_t i = 0; i < reader->count; i++) {
        arrow_column *own = &table->columns[i];
        if (!table->wanted[i] || own->column->use == LM_UNUSED_COLUMN)
            continue;
        const lm_arrow_value value = value_at(table, own, 0);
        const bool is_ordered = own->column->is_text && own->column->use == LM_LABELS &&
                                own->type.schema->dictionary &&
                                own->type.schema->flags & LM_ARROW_IS_ORDERED && table->taken == 0;
        const bool ok =
            (!is_ordered || note_order(own, table->batch->children[own->child], reader->error)) &&
            (lm_arrow_has_null(value, own->column->is_nested && own->column->nested.skips_nulls)
                 ? take_null(reader, own, value, table->row)
                 : examine(reader, table, own, value));
        if (!ok && !refuse(reader, own, table->row))
            return false;
    }
    return true;
}

/* Keys that are numbers are examined only for nulls, which most batches say that they lack. */
static bool can_pass_over(const lm_reader *reader, const arrow_table *table) {
    for (size_t i = 0; i < reader->count; i++) {
        const arrow_column *own = &table->columns[i];
        if (table->wanted[i] &&
            (own->column->use != LM_SEGMENTS || own->type.layout != LM_ARROW_NUMBER ||
             table->batch->children[own->child]->null_count != 0))
            return false;
    }
    return true;
}

static bool examine_rows(lm_reader *reader, arrow_table *table) {
    while (table->row < table->source->rows) {
        const int64_t count = rows_in_hand(table, table->source->rows - table->row);
        if (count < 0)
            return false;
        const int64_t step = can_pass_over(reader, table) ? count : 1;
        for (int64_t done = 0; done < count; done += step, table->row += step, table->taken += step)
            if (step == 1 && !examine_row(reader, table))
                return false;
    }
    return true;
}

static bool settle(lm_reader *reader, arrow_column *own) {
    lm_column *column = own->column;
    lumet_input order;
    column->dtype = own->has_nulls ? LUMET_FLOAT64 : column->dtype;
    column->row_bytes = own->bytes / lm_max(1, column->shape.sizes[0]);
    if (!lm_nested_view(&own->order, &order, reader->error))
        return false;
    column->order = order.texts, column->order_count = (size_t)own->order.count;
    return true;
}

static bool prepare(lm_reader *reader, lm_classes *classes) {
    arrow_table *table = reader->state;
    size_t used = 0, examined = 0;
    table->classes = classes;
    for (size_t i = 0; i < reader->count; i++)
        used += reader->columns[i].use != LM_UNUSED_COLUMN;
    for (size_t i = 0; i < reader->count; i++) {
        arrow_column *own = &table->columns[i];
        lm_column *column = own->column = &reader->columns[i];
        if (column->use != LM_UNUSED_COLUMN && !choose_reading(reader, table, own) &&
            !refuse(reader, own, -1))
            return false;
        const lm_arrow_layout layout = own->type.layout;
        const bool is_plain = layout >= LM_ARROW_NUMBER && layout < LM_ARROW_DATE;
        /* Beside score columns, the range of the labels says which column is which class. */
        column->has_extremes =
            is_plain && column->use == LM_LABELS && used > 2 && !lm_is_float(column->dtype);
        memcpy(column->extremes, (double[]){INFINITY, INFINITY, -INFINITY},
               sizeof column->extremes);
        examined += table->wanted[i] =
            column->use != LM_UNUSED_COLUMN &&
            (!is_plain || column->has_extremes || column->use >= LM_SEGMENTS ||
             reader->reading->skip_missing);
    }
    if (examined > 0 && !(start_pass(table, reader) && examine_rows(reader, table)))
        return false;
    if (table->source->finish)
        table->source->finish(table->source);
    for (size_t i = 0; i < reader->count; i++)
        if (!settle(reader, &table->columns[i]))
            return false;
    return true;
}

static int64_t row_size(const lm_column *column) {
    return lm_product(column->shape.sizes, 1, column->shape.rank) * lm_dtype_size(column->dtype);
}

static bool read_value(const arrow_table *table, arrow_column *own, lm_arrow_value value,
                       char *into, lm_error *error) {
    lm_column *column = own->column;
    lm_nested *built = &column->nested;
    const char *absent = column->use == LM_SEGMENTS ? LM_MISSING_KEY : "";
    if (column->is_text && !value.type)
        return lm_nested_add_text(built, absent, strlen(absent), error);
    if (column->is_text || column->is_nested)
        return lm_arrow_append(built, value, error);
    if (column->shape.rank > 1)
        return copy_lists(value, column, 1, into);
    if (!column->has_names) {
        *(double *)into = lm_arrow_real(value);
        return column->use != LM_SEGMENTS || !(fabs(*(double *)into) >= 0x1p53) ||
               lm_is_float(lm_arrow_dtype(value.type)) ||
               LM_FAIL(error, LUMET_EFILE,
                       "it has nulls beside ids too long for a float; save it as text, or drop "
                       "such rows with --skip-missing");
    }
    lm_nested_clear(built);
    if (!lm_arrow_append(built, value, error))
        return false;
    *(int64_t *)into = lm_classes_find(table->classes, built->bytes);
    return *(int64_t *)into >= 0 || LM_FAIL(error, LUMET_EFILE, "it changed while it was read");
}

static bool read_run(lm_reader *reader, const arrow_table *table, arrow_column *own, int64_t first,
                     int64_t count) {
    lm_column *column = own->column;
    char *into = (char *)column->data + first * row_size(column);
    const bool is_plain = !(column->is_text || column->is_nested || column->has_names ||
                            column->shape.rank > 1 || own->has_nulls);
    if (is_plain && lm_arrow_copy_numbers(&own->type, table->batch->children[own->child],
                                          table->batch->offset + table->taken, count, into))
        return true;
    for (int64_t i = 0; i < count; i++) {
        const lm_arrow_value value = value_at(table, own, i);
        if (is_plain ? !value.type && !lm_nested_refuse_null(&column->nested, reader->error)
                     : !read_value(table, own, value, into + i * row_size(column), reader->error))
            return column->use = LM_ANYTHING, refuse(reader, own, table->row + i);
    }
    return true;
}

static bool start_columns(lm_reader *reader, arrow_table *table, int64_t rows) {
    for (size_t i = 0; i < reader->count; i++) {
        lm_column *column = &reader->columns[i];
        table->wanted[i] = table->is_reading ? table->wanted[i] : column->use != LM_UNUSED_COLUMN;
        lm_nested_clear(&column->nested);
        if (table->wanted[i] && !lm_resize(reader->error, &column->data, (size_t)rows,
                                           (size_t)lm_max(row_size(column), 8)))
            return false;
    }
    return table->is_reading || (table->is_reading = start_pass(table, reader));
}

/* The dataset reads rows that it will drop apart from those that it keeps, so such rows are only
 * passed over. */
static bool read_rows(lm_reader *reader, int64_t rows) {
    arrow_table *table = reader->state;
    const lm_row_list *gaps = &reader->incomplete;
    if (!start_columns(reader, table, rows))
        return false;
    bool are_dropped = false;
    for (; table->gaps_passed < gaps->count && gaps->rows[table->gaps_passed] < table->row + rows;
         table->gaps_passed++)
        are_dropped = true;
    for (int64_t done = 0, count; done < rows; done += count) {
        if ((count = rows_in_hand(table, rows - done)) < 0)
            return false;
        for (size_t i = 0; !are_dropped && i < reader->count; i++)
            if (table->wanted[i] && !read_run(reader, table, &table->columns[i], done, count))
                return false;
        table->taken += count, table->row += count;
    }
    return true;
}

static void close_table(lm_reader *reader) {
    arrow_table *table = reader->state;
    for (size_t i = 0; table->columns && i < reader->count; i++) {
        lm_arrow_free_type(&table->columns[i].type);
        lm_nested_free(&table->columns[i].order);
    }
    free(table->columns);
    free(table->wanted);
    table->source->close(table->source);
}

bool lm_open_arrow(lm_reader *reader, lm_arrow_source *source) {
    static const lm_format format = {prepare, read_rows, close_table};
    if (!lm_reader_start(reader, &format, sizeof(arrow_table))) {
        source->close(source);
        return false;
    }
    arrow_table *table = reader->state;
    const lm_arrow_schema *schema = &source->schema;
    table->source = source;
    reader->keeps_order = true;
    if (strcmp(schema->format, "+s") != 0)
        return LM_BAD_FILE(reader, "%s", "it is one column, and a table is needed");
    for (int64_t i = 0; i < schema->child_count; i++) {
        const char *name = schema->children[i]->name ? schema->children[i]->name : "";
        name = strncmp(name, "__index_level_", 14) == 0 ? "" : name; /* pandas' own */
        if (!lm_reader_add_column(reader, name, strlen(name)))
            return false;
    }
    return lm_allocate_zeros(reader->error, &table->wanted, reader->count, sizeof(bool)) &&
           lm_allocate_zeros(reader->error, &table->columns, reader->count, sizeof *table->columns);
}
