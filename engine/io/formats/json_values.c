#include "io/formats/json_values.h"

#include <inttypes.h>
#include <stdio.h>

bool lm_must_nest(const json_t *value) {
    const json_t *first = json_array_get(value, 0);
    return json_is_object(value) ||
           (first && (json_is_string(first) ? !lm_is_bare_number(first) : lm_must_nest(first)));
}

static bool has_null(const json_t *value, bool skips_items) {
    bool found = json_is_null(value);
    for (size_t i = 0; !found && i < json_array_size(value); i++)
        found = !(skips_items && json_is_null(json_array_get(value, i))) &&
                has_null(json_array_get(value, i), skips_items);
    for (void *at = json_object_iter((json_t *)value); at && !found;
         at = json_object_iter_next((json_t *)value, at))
        found = has_null(json_object_iter_value(at), skips_items);
    return found;
}

static bool add_string(lm_nested *column, const json_t *value, lm_error *error) {
    const char *text = json_string_value(value);
    if (strstr(text, LM_BAD_ESCAPE))
        return LM_FAIL(error, LUMET_EFILE,
                       "its text holds \\u0000 or half a surrogate pair; remove it");
    if (!lm_is_bare_number(value))
        return lm_nested_add_text(column, text, json_string_length(value), error);
    const lm_cell cell = lm_parse_cell(text + strlen(LM_BARE));
    if (cell.kind == LM_CELL_MISSING)
        return lm_nested_refuse_null(column, error);
    if (cell.kind == LM_CELL_LONG_INTEGER)
        return LM_FAIL(error, LUMET_EFILE,
                       "its list holds a number past 2^63; save such ids as text");
    return lm_holds_integer(cell) ? lm_nested_add_integer(column, cell.integer, error)
                                  : lm_nested_add_real(column, cell.real, error);
}

static bool add(lm_nested *column, const json_t *value, lm_error *error) {
    lm_nested *part;
    switch (json_typeof(value)) {
    case JSON_ARRAY:
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!(column->skips_nulls && json_is_null(json_array_get(value, i))) &&
                !((part = lm_nested_items(column, error)) &&
                  add(part, json_array_get(value, i), error)))
                return false;
        return lm_nested_end_list(column, error);
    case JSON_OBJECT:
        for (void *at = json_object_iter((json_t *)value); at;
             at = json_object_iter_next((json_t *)value, at))
            if (!(part = lm_nested_field(column, json_object_iter_key(at), error)) ||
                !add(part, json_object_iter_value(at), error))
                return false;
        return lm_nested_end_record(column, error);
    case JSON_STRING: return add_string(column, value, error);
    case JSON_REAL: return lm_nested_add_real(column, json_real_value(value), error);
    case JSON_NULL: return lm_nested_refuse_null(column, error);
    default:
        return lm_nested_add_integer(column, json_integer_value(value) + json_is_true(value),
                                     error);
    }
}

/* One reference may stand without its brackets. */
static bool add_row(lm_column *column, const json_t *value, lm_error *error) {
    if (column->kind != LM_REFERENCES || !json_is_string(value))
        return add(&column->nested, value, error);
    lm_nested *items = lm_nested_items(&column->nested, error);
    return items && add(items, value, error) && lm_nested_end_list(&column->nested, error);
}

bool lm_add_json_value(lm_table *table, lm_column_types *seen, const json_t *value) {
    lm_reader *reader = table->reader;
    lm_column *column = seen->column;
    const bool is_spare = column->use == LM_IF_USABLE || column->use == LM_UNUSED_COLUMN;
    lm_nested_clear(&column->nested);
    if (value && column->use != LM_UNUSED_COLUMN &&
        !(reader->reading->skip_missing && has_null(value, column->nested.skips_nulls))) {
        if (add_row(column, value, reader->error) && lm_check_kind(column, reader->error))
            return lm_table_add_nested(table, seen);
        char place[32];
        snprintf(place, sizeof place, "line %" PRId64 ", ", table->line);
        if (!is_spare)
            return lm_place_fault(reader, place, column);
    }
    column->use = is_spare ? LM_UNUSED_COLUMN : column->use;
    return lm_table_add_absent(table, seen);
}
