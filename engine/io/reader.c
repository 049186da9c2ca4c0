#include "io/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool lm_resize(lm_error *error, void *block_address, size_t count, size_t size) {
    void *block;
    size_t bytes;
    memcpy(&block, block_address, sizeof block);
    block = __builtin_mul_overflow(count, size, &bytes) || bytes >> 40
                ? NULL
                : realloc(block, bytes ? bytes : 1);
    if (!block)
        return LM_FAIL(error, LUMET_ENOMEM, "out of memory while reading; try a smaller --batch");
    memcpy(block_address, &block, sizeof block);
    return true;
}

bool lm_allocate_zeros(lm_error *error, void *block_address, size_t count, size_t size) {
    void *block = calloc(count ? count : 1, size);
    memcpy(block_address, &block, sizeof block);
    return block || LM_FAIL(error, LUMET_ENOMEM, "out of memory while opening the data");
}

bool lm_reader_start(lm_reader *reader, const lm_format *format, size_t state_size) {
    if (!lm_allocate_zeros(reader->error, &reader->state, 1, state_size))
        return false;
    reader->format = format;
    return true;
}

bool lm_reader_add_column(lm_reader *reader, const char *name, size_t length) {
    if (reader->count == LM_MOST_COLUMNS)
        return LM_BAD_FILE(
            reader, "there are more than %d columns; save so many as one array in a .npy file",
            LM_MOST_COLUMNS);
    char *copy = NULL;
    if (!lm_make_room(reader->error, &reader->columns, &reader->capacity, reader->count + 1,
                      sizeof *reader->columns) ||
        !lm_allocate_zeros(reader->error, &copy, length + 1, 1))
        return false;
    reader->columns[reader->count++] =
        (lm_column){.name = memcpy(copy, name, length),
                    .shape.rank = 1,
                    .nested.skips_nulls = reader->reading->skip_missing_items};
    return true;
}

static int folded(char c) {
    return c == ' ' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

int lm_compare_loosely(const char *a, const char *b) {
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return folded(*a) - folded(*b);
}

int lm_compare_naturally(const char *a, const char *b) {
    for (bool in_number = false; *a || *b; a++, b++) {
        if (!in_number && strspn(a, LM_DIGITS) && strspn(b, LM_DIGITS)) {
            const char *x = a + strspn(a, "0"), *y = b + strspn(b, "0");
            const size_t x_length = strspn(x, LM_DIGITS), y_length = strspn(y, LM_DIGITS);
            const int order = x_length == y_length ? strncmp(x, y, x_length)
                                                   : (x_length > y_length) - (x_length < y_length);
            if (order)
                return order;
            a = x + x_length - 1, b = y + y_length - 1;
            in_number = true;
        } else if (*a != *b) {
            return (unsigned char)*a - (unsigned char)*b;
        } else {
            in_number &= *a == '.' || strspn(a, LM_DIGITS);
        }
    }
    return 0;
}

bool lm_has_ending(const char *path, const char *endings) {
    size_t length = strlen(path);
    length -= length > 3 && strcasecmp(path + length - 3, ".gz") == 0 ? 3 : 0;
    for (size_t size; (size = strcspn(endings, " ")) > 0; endings += size + (endings[size] == ' '))
        if (length >= size && strncasecmp(path + length - size, endings, size) == 0)
            return true;
    return false;
}

bool lm_may_nest(const lm_reader *reader, const lm_column *column) {
    return column->use == LM_ANYTHING ||
           (reader->reading->takes_nested &&
            (column->use == LM_LABELS || column->use == LM_IF_USABLE));
}

bool lm_refuse_kind(const lm_column *column, const char *found, lm_error *error) {
    static const char *const kinds[] = {"", "text", "a text or a list of them", "lists", "records"};
    return LM_FAIL(error, LUMET_EFILE, "it holds %s, but the script takes %s; correct it", found,
                   kinds[column->kind]);
}

bool lm_check_kind(const lm_column *column, lm_error *error) {
    const lm_nested *value = &column->nested,
                    *items = value->form == LM_OF_LISTS && value->part_count ? *value->parts : NULL;
    const lm_form form = value->form, inside = items ? items->form : LM_NO_FORM;
    const bool fits[] = {
        true, form == LM_OF_TEXT,
        form == LM_OF_TEXT || (form == LM_OF_LISTS && (!inside || inside == LM_OF_TEXT)),
        form == LM_OF_LISTS,
        form == LM_OF_RECORDS || (form == LM_OF_LISTS && (!inside || inside == LM_OF_RECORDS))};
    return fits[column->kind] || lm_refuse_kind(column, lm_form_names[form], error);
}

bool lm_place_fault(const lm_reader *reader, const char *place, const lm_column *column) {
    const lm_error fault = *reader->error;
    return fault.status == LUMET_EFILE &&
           LM_BAD_FILE(reader, "%scolumn '%.100s': %.700s", place, column->name, fault.message);
}

void lm_reader_release(lm_reader *reader) {
    if (reader->format)
        reader->format->close(reader);
    reader->format = NULL;
    for (size_t i = 0; i < reader->count; i++) {
        free(reader->columns[i].data);
        reader->columns[i].data = NULL;
        lm_nested_free(&reader->columns[i].nested);
    }
    lm_stream_close(&reader->stream);
}

void lm_reader_close(lm_reader *reader) {
    lm_reader_release(reader);
    for (size_t i = 0; i < reader->count; i++)
        free(reader->columns[i].name);
    free(reader->columns);
    free(reader->by_name);
    free(reader->incomplete.rows);
    free(reader->state);
}
