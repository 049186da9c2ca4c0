/* Results as JSON. */
#include "host/engine.h"

#include "base/number.h"
#include "base/utf8.h"
#include "host/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void write_real(FILE *out, double real) {
    if (isfinite(real))
        fputs(lm_shortest(real + 0.0, false).text, out); /* the sum turns -0 into 0 */
    else
        fputs(isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"", out);
}

static void write_number(FILE *out, const lumet_view *array, int64_t position) {
    if (array->dtype == LUMET_INT64)
        fprintf(out, "%" PRId64, ((const int64_t *)array->data)[position]);
    else if (array->dtype == LUMET_UINT64)
        fprintf(out, "%" PRIu64, ((const uint64_t *)array->data)[position]);
    else
        write_real(out, array->dtype == LUMET_FLOAT32 ? ((const float *)array->data)[position]
                                                      : ((const double *)array->data)[position]);
}

/* Written as it is read, since a gradient may have millions of elements. */
static void write_array(FILE *out, const lumet_view *array, int axis, int64_t *position) {
    if (axis == array->rank) {
        write_number(out, array, (*position)++);
        return;
    }
    fputc('[', out);
    for (int64_t i = 0; i < array->shape[axis]; i++) {
        fputs(i ? ", " : "", out);
        write_array(out, array, axis + 1, position);
    }
    fputc(']', out);
}

void lm_write_json_text(FILE *out, const char *text) {
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    /* JSON must be UTF-8. In other text, each byte becomes the character of that number. */
    const unsigned char highest = lm_is_utf8(text, strlen(text)) ? UINT8_MAX : '~';
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const char *special = strchr(escaped, *at);
        if (special)
            fprintf(out, "\\%c", letters[special - escaped]);
        else if (*at < ' ' || *at > highest)
            fprintf(out, "\\u%04x", *at);
        else
            fputc(*at, out);
    }
    fputc('"', out);
}

void lm_write_json(FILE *out, const lumet_value *value) {
    if (!value->is_table) {
        value->text ? lm_write_json_text(out, value->text)
                    : write_array(out, &value->array, 0, &(int64_t){0});
        return;
    }
    const bool is_list = value->field_count > 0 && !value->fields->name;
    fputc(is_list ? '[' : '{', out);
    for (size_t i = 0; i < value->field_count; i++) {
        fputs(i ? ", " : "", out);
        if (!is_list) {
            lm_write_json_text(out, value->fields[i].name);
            fputs(": ", out);
        }
        lm_write_json(out, &value->fields[i]);
    }
    fputc(is_list ? ']' : '}', out);
}

typedef struct request {
    lumet_metric *metric;
    const lumet_value *result;
    char *written;
    const char *json;
} request;

static void run_write(lm_call *call, void *argument) {
    request *task = argument;
    size_t size = 0;
    FILE *out = open_memstream(&task->written, &size);
    if (out)
        lm_write_json(out, task->result);
    const bool is_whole = out && !ferror(out);
    if (!out || fclose(out) != 0 || !is_whole || !task->written)
        lm_raise(call, LUMET_ENOMEM, "out of memory");
    const char *json = lua_pushlstring(call->L, task->written, size);
    lm_keep_latest(call->L, &task->metric->result);
    task->json = json;
}

lumet_status lumet_metric_result_json(lumet_metric *metric, const char **json) {
    request task = {metric};
    lumet_status status = lumet_metric_result(metric, &task.result);
    if (status == LUMET_OK)
        status = lm_protect(metric->engine, run_write, &task);
    free(task.written);
    *json = task.json;
    return status;
}
