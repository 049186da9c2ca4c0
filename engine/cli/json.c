#include "cli/json.h"

#include "base/number.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

static void print_real(double real) {
    if (isfinite(real))
        fputs(lm_shortest(real + 0.0, false).text, stdout); /* the sum turns -0 into 0 */
    else
        fputs(isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"", stdout);
}

static void print_number(const lumet_view *array, int64_t position) {
    if (array->dtype == LUMET_INT64)
        printf("%" PRId64, ((const int64_t *)array->data)[position]);
    else if (array->dtype == LUMET_UINT64)
        printf("%" PRIu64, ((const uint64_t *)array->data)[position]);
    else
        print_real(array->dtype == LUMET_FLOAT32 ? ((const float *)array->data)[position]
                                                 : ((const double *)array->data)[position]);
}

/* Written as it is read, since a gradient may have millions of elements. */
static void print_array(const lumet_view *array, int axis, int64_t *position) {
    if (axis == array->rank) {
        print_number(array, (*position)++);
        return;
    }
    putchar('[');
    for (int64_t i = 0; i < array->shape[axis]; i++) {
        fputs(i ? ", " : "", stdout);
        print_array(array, axis + 1, position);
    }
    putchar(']');
}

void lm_print_json_text(const char *name) {
    json_t *string = json_string(name);
    if (string) {
        json_dumpf(string, stdout, JSON_ENCODE_ANY);
        json_decref(string);
        return;
    }
    putchar(
        '"'); /* not UTF-8, which JSON must be: each byte becomes the character of that number */
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        printf(*at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

static void print_value(const lumet_value *value) {
    if (!value->is_table) {
        value->text ? lm_print_json_text(value->text)
                    : print_array(&value->array, 0, &(int64_t){0});
        return;
    }
    const bool is_list = value->field_count > 0 && !value->fields->name;
    putchar(is_list ? '[' : '{');
    for (size_t i = 0; i < value->field_count; i++) {
        fputs(i ? ", " : "", stdout);
        if (!is_list) {
            lm_print_json_text(value->fields[i].name);
            fputs(": ", stdout);
        }
        print_value(&value->fields[i]);
    }
    putchar(is_list ? ']' : '}');
}

void lm_print_json(const lumet_value *value) {
    print_value(value);
    putchar('\n');
}
