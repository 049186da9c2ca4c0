#include "io/arrow/values.h"

#include "base/utf8.h"
#include "io/reader.h"
#include "tensor/dtype.h"
#include "tensor/half.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SECONDS_PER_DAY = 86400, LONGEST_INLINE_TEXT = 12 };

static double ticks_per_second(char unit) {
    return unit == 's' ? 1 : unit == 'm' ? 1e3 : unit == 'u' ? 1e6 : 1e9;
}

static lm_arrow_type decimal_type(const char *format) {
    char *end;
    strtol(format + 2, &end, 10); /* the precision */
    const long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0,
               bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    return (lm_arrow_type){NULL, LM_ARROW_DECIMAL, LUMET_INT32, bits / 8, pow(10, (double)scale)};
}

static lm_arrow_type type_of(const char *format) {
    static const char numbers[] = "csilCSILe.fg"; /* in the order of lumet_dtype */
    static const struct {
        const char *format;
        lm_arrow_type type;
    } plain[] = {{"n", {NULL, LM_ARROW_NULL}},
                 {"b", {NULL, LM_ARROW_BIT}},
                 {"u", {NULL, LM_ARROW_TEXT, LUMET_INT32}},
                 {"z", {NULL, LM_ARROW_TEXT, LUMET_INT32}},
                 {"U", {NULL, LM_ARROW_TEXT, LUMET_INT64}},
                 {"Z", {NULL, LM_ARROW_TEXT, LUMET_INT64}},
                 {"vu", {NULL, LM_ARROW_TEXT_VIEW}},
                 {"vz", {NULL, LM_ARROW_TEXT_VIEW}},
                 {"tdD", {NULL, LM_ARROW_DATE, LUMET_INT32, .unit = 1}},
                 {"tdm", {NULL, LM_ARROW_DATE, LUMET_INT64, .unit = SECONDS_PER_DAY * 1e3}},
                 {"+l", {NULL, LM_ARROW_LIST, LUMET_INT32}},
                 {"+m", {NULL, LM_ARROW_LIST, LUMET_INT32}},
                 {"+L", {NULL, LM_ARROW_LIST, LUMET_INT64}},
                 {"+s", {NULL, LM_ARROW_STRUCT}}};
    for (size_t i = 0; i < LM_LENGTH(plain); i++)
        if (strcmp(format, plain[i].format) == 0)
            return plain[i].type;
    const char *number = format[0] && !format[1] ? strchr(numbers, format[0]) : NULL;
    if (number)
        return (lm_arrow_type){NULL, LM_ARROW_NUMBER, (lumet_dtype)(LUMET_INT8 + number - numbers)};
    if (strncmp(format, "ts", 2) == 0 || strncmp(format, "tD", 2) == 0)
        return (lm_arrow_type){NULL, format[1] == 's' ? LM_ARROW_TIMESTAMP : LM_ARROW_DURATION,
                               LUMET_INT64, .unit = ticks_per_second(format[2])};
    if (strncmp(format, "+w:", 3) == 0)
        return (lm_arrow_type){NULL, LM_ARROW_FIXED_LIST, .size = strtol(format + 3, NULL, 10)};
    return strncmp(format, "d:", 2) == 0 ? decimal_type(format) : (lm_arrow_type){0};
}

static bool read_type(const lm_arrow_schema *schema, lm_arrow_type *type, int depth,
                      lm_error *error) {
    *type = type_of(schema->format);
    type->schema = schema;
    if (type->layout == LM_ARROW_UNKNOWN)
        return LM_FAIL(error, LUMET_EFILE,
                       "lumet does not read its Arrow type, '%.40s'; make it numbers or text",
                       schema->format);
    if (depth > LM_DEEPEST_NESTING)
        return LM_FAIL(error, LUMET_EFILE, "it nests more than %d deep; flatten it",
                       LM_DEEPEST_NESTING);
    type->layout = schema->dictionary ? LM_ARROW_DICTIONARY : type->layout;
    const int64_t count = schema->dictionary ? 1 : schema->child_count;
    if (!lm_allocate_zeros(error, &type->parts, (size_t)count, sizeof *type->parts))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!read_type(schema->dictionary ? schema->dictionary : schema->children[i],
                       &type->parts[type->part_count++], depth + 1, error))
            return false;
    return true;
}

bool lm_arrow_read_type(const lm_arrow_schema *schema, lm_arrow_type *type, lm_error *error) {
    return read_type(schema, type, 0, error);
}

void lm_arrow_free_type(lm_arrow_type *type) {
    while (type->part_count > 0)
        lm_arrow_free_type(&type->parts[--type->part_count]);
    free(type->parts);
    type->parts = NULL;
}

static bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

/* Buffers need not be aligned. */
static int64_t integer_at(lumet_dtype dtype, const void *buffer, int64_t at) {
    const int bits = 8 * (int)lm_dtype_size(dtype);
    uint64_t word = 0;
    memcpy(&word, (const char *)buffer + at * bits / 8, (size_t)bits / 8);
    return dtype >= LUMET_UINT8 ? (int64_t)word : (int64_t)(word << (64 - bits)) >> (64 - bits);
}

static bool may_have_nulls(const lm_arrow_array *array) {
    return array->null_count != 0 && array->buffers[0];
}

lm_arrow_value lm_arrow_find(const lm_arrow_type *type, const lm_arrow_array *array, int64_t row) {
    const int64_t at = array->offset + row;
    if (type->layout == LM_ARROW_NULL || (may_have_nulls(array) && !bit_at(array->buffers[0], at)))
        return (lm_arrow_value){0};
    if (type->layout == LM_ARROW_DICTIONARY)
        return lm_arrow_find(type->parts, array->dictionary,
                             integer_at(type->dtype, array->buffers[1], at));
    return (lm_arrow_value){type, array, at};
}

int64_t lm_arrow_items(lm_arrow_value list, int64_t *count) {
    if (list.type->layout == LM_ARROW_FIXED_LIST)
        return list.at * (*count = list.type->size);
    const int64_t first = integer_at(list.type->dtype, list.array->buffers[1], list.at);
    *count = integer_at(list.type->dtype, list.array->buffers[1], list.at + 1) - first;
    return first;
}

bool lm_arrow_has_null(lm_arrow_value value, bool skips_items) {
    if (!value.type || value.type->part_count == 0)
        return !value.type;
    int64_t count = 1;
    const int64_t first =
        value.type->layout == LM_ARROW_STRUCT ? value.at : lm_arrow_items(value, &count);
    for (int64_t part = 0; part < value.type->part_count; part++) {
        const lm_arrow_type *type = &value.type->parts[part];
        const lm_arrow_array *child = value.array->children[part];
        const bool is_whole =
            type->layout != LM_ARROW_NULL && type->part_count == 0 && !may_have_nulls(child);
        for (int64_t i = first; !is_whole && i < first + count; i++) {
            const lm_arrow_value item = lm_arrow_find(type, child, i);
            if ((item.type || !skips_items || value.type->layout == LM_ARROW_STRUCT) &&
                lm_arrow_has_null(item, skips_items))
                return true;
        }
    }
    return false;
}

lumet_dtype lm_arrow_dtype(const lm_arrow_type *type) {
    type = lm_arrow_value_type(type);
    return type->layout == LM_ARROW_NUMBER ? type->dtype
           : type->layout == LM_ARROW_BIT  ? LUMET_BOOL
                                           : LUMET_FLOAT64;
}

/* Two's complement, with the least significant word first. */
static double decimal_at(const lm_arrow_type *type, const void *buffer, int64_t at) {
    const int64_t words = type->size / 4, first = at * words;
    long double value = (long double)integer_at(LUMET_INT32, buffer, first + words - 1);
    for (int64_t i = words - 1; i-- > 0;)
        value = value * 0x1p32L + (long double)integer_at(LUMET_UINT32, buffer, first + i);
    return (double)value / type->unit;
}

double lm_arrow_real(lm_arrow_value number) {
    if (!number.type)
        return NAN;
    const lm_arrow_type *type = number.type;
    const void *buffer = number.array->buffers[1];
    if (type->layout == LM_ARROW_BIT || type->layout == LM_ARROW_DECIMAL)
        return type->layout == LM_ARROW_BIT ? bit_at(buffer, number.at)
                                            : decimal_at(type, buffer, number.at);
    const int64_t bits = integer_at(type->dtype, buffer, number.at);
    double real;
    float single;
    switch (type->dtype) {
    case LUMET_FLOAT64: memcpy(&real, &bits, sizeof real); return real;
    case LUMET_FLOAT32: memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single); return single;
    case LUMET_FLOAT16: return lm_widen_float16((uint16_t)bits);
    case LUMET_UINT64: return (double)(uint64_t)bits;
    default: return (double)bits / (type->layout == LM_ARROW_DURATION ? type->unit : 1);
    }
}

bool lm_arrow_copy_numbers(const lm_arrow_type *type, const lm_arrow_array *array, int64_t first,
                           int64_t count, void *into) {
    const lumet_dtype dtype = lm_arrow_dtype(type);
    const size_t size = (size_t)lm_dtype_size(dtype);
    if (type->layout == LM_ARROW_NUMBER && !may_have_nulls(array) && count > 0) {
        memcpy(into, (const char *)array->buffers[1] + (size_t)(array->offset + first) * size,
               (size_t)count * size);
        return true;
    }
    bool are_there = true;
    for (int64_t i = 0; i < count; i++) {
        const lm_arrow_value value = lm_arrow_find(type, array, first + i);
        char *slot = (char *)into + (size_t)i * size;
        are_there &= value.type != NULL;
        if (!value.type)
            memset(slot, lm_is_float(dtype) ? 0xff : 0, size);
        else if (value.type->layout == LM_ARROW_NUMBER)
            memcpy(slot, (const char *)value.array->buffers[1] + (size_t)value.at * size, size);
        else if (dtype == LUMET_BOOL)
            *slot = (char)bit_at(value.array->buffers[1], value.at);
        else
            memcpy(slot, &(double){lm_arrow_real(value)}, size);
    }
    return are_there;
}

/* As ISO 8601 has it, and in UTC if there is a time zone. */
static bool append_time(lm_nested *column, lm_arrow_value value, lm_error *error) {
    const bool is_date = value.type->layout == LM_ARROW_DATE;
    const int64_t ticks = integer_at(value.type->dtype, value.array->buffers[1], value.at),
                  unit = (int64_t)value.type->unit, rest = (ticks % unit + unit) % unit;
    const time_t seconds = (ticks / unit - (ticks % unit < 0)) * (is_date ? SECONDS_PER_DAY : 1);
    struct tm time;
    char text[64];
    if (!gmtime_r(&seconds, &time))
        return LM_FAIL(error, LUMET_EFILE, "it holds a time that no calendar has; correct it");
    int size = (int)strftime(text, sizeof text, is_date ? "%F" : "%F %T", &time);
    if (rest > 0 && !is_date)
        size += snprintf(text + size, sizeof text - (size_t)size, ".%09" PRId64,
                         rest * (1000000000 / unit));
    while (rest > 0 && !is_date && text[size - 1] == '0')
        size--;
    return lm_nested_add_text(column, text, (size_t)size, error);
}

static bool append_text(lm_nested *column, lm_arrow_value value, lm_error *error) {
    const void **buffers = value.array->buffers;
    const char *text = "";
    int64_t size;
    if (value.type->layout == LM_ARROW_TEXT) {
        const int64_t first = lm_arrow_items(value, &size);
        text = size > 0 ? (const char *)buffers[2] + first : text;
    } else { /* its size, then the text itself, or its start, its buffer and its place there */
        const char *view = (const char *)buffers[1] + 16 * value.at;
        size = integer_at(LUMET_INT32, view, 0);
        text = size <= LONGEST_INLINE_TEXT
                   ? view + 4
                   : (const char *)buffers[2 + integer_at(LUMET_INT32, view, 2)] +
                         integer_at(LUMET_INT32, view, 3);
    }
    if (!lm_is_utf8(text, (size_t)size) || memchr(text, '\0', (size_t)size))
        return LM_FAIL(error, LUMET_EFILE, "its text is not UTF-8, or holds a NUL; decode it");
    return lm_nested_add_text(column, text, (size_t)size, error);
}

static bool append_parts(lm_nested *column, lm_arrow_value value, lm_error *error) {
    const bool is_record = value.type->layout == LM_ARROW_STRUCT;
    int64_t count = 1;
    const int64_t first = is_record ? value.at : lm_arrow_items(value, &count);
    for (int64_t index = 0; index < value.type->part_count; index++) {
        const lm_arrow_type *type = &value.type->parts[index];
        const char *name = type->schema->name ? type->schema->name : "";
        lm_nested *part =
            is_record ? lm_nested_field(column, name, error) : lm_nested_items(column, error);
        for (int64_t i = first; part && i < first + count; i++) {
            const lm_arrow_value item = lm_arrow_find(type, value.array->children[index], i);
            if ((item.type || is_record || !column->skips_nulls) &&
                !lm_arrow_append(part, item, error))
                return false;
        }
        if (!part)
            return false;
    }
    return (is_record ? lm_nested_end_record : lm_nested_end_list)(column, error);
}

bool lm_arrow_append(lm_nested *column, lm_arrow_value value, lm_error *error) {
    if (!value.type)
        return lm_nested_refuse_null(column, error);
    if (value.type->layout >= LM_ARROW_LIST)
        return append_parts(column, value, error);
    if (lm_arrow_is_text(value.type))
        return (value.type->layout < LM_ARROW_TEXT ? append_time : append_text)(column, value,
                                                                                error);
    const lumet_dtype dtype = lm_arrow_dtype(value.type);
    const int64_t whole = dtype == LUMET_BOOL ? bit_at(value.array->buffers[1], value.at)
                          : !lm_is_float(dtype)
                              ? integer_at(dtype, value.array->buffers[1], value.at)
                              : 0;
    if (dtype == LUMET_UINT64 && whole < 0)
        return LM_FAIL(error, LUMET_EFILE,
                       "its list holds a number past 2^63; save such ids as text");
    return lm_is_float(dtype) ? lm_nested_add_real(column, lm_arrow_real(value), error)
                              : lm_nested_add_integer(column, whole, error);
}
