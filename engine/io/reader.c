#include "io/reader.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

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
        (lm_column){.name = memcpy(copy, name, length), .shape.rank = 1};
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

bool lm_is_utf8(const char *text) {
    utf8proc_int32_t point;
    for (utf8proc_ssize_t size; *text; text += size)
        if ((size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &point)) < 0)
            return false;
    return true;
}

void lm_reader_release(lm_reader *reader) {
    if (reader->format)
        reader->format->close(reader);
    reader->format = NULL;
    for (size_t i = 0; i < reader->count; i++) {
        free(reader->columns[i].data);
        reader->columns[i].data = NULL;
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
