#include "io/records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_INPUT = 1 << 16, LONGEST_RECORD = 1 << 26 };

static bool refuse(lm_records *records, const char *fault) {
    records->failed = true;
    return LM_BAD_FILE(records->reader, "line %" PRId64 ": %s", records->line, fault);
}

static bool make_room(lm_records *records, void *block_address, size_t *capacity, size_t needed,
                      size_t size) {
    if (needed > *capacity && !records->failed) {
        records->failed = !lm_resize(records->reader->error, block_address, 2 * needed, size);
        *capacity = records->failed ? *capacity : 2 * needed;
    }
    return !records->failed;
}

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static void on_cell(void *bytes, size_t length, void *user) {
    lm_records *records = user;
    const char *cell = bytes;
    for (; length > 0 && is_space(cell[0]); length--) /* the parser leaves spaces inside quotes */
        cell++;
    while (length > 0 && is_space(cell[length - 1]))
        length--;
    if ((length == 0 && records->delimiter == ' ') ||
        !make_room(records, &records->text, &records->text_size, records->text_length + length + 1,
                   1) ||
        !make_room(records, &records->starts, &records->starts_size, records->count + 1,
                   sizeof *records->starts))
        return;
    records->starts[records->count++] = records->text_length;
    if (length > 0)
        memcpy(records->text + records->text_length, cell, length);
    records->text_length += length;
    records->text[records->text_length++] = '\0';
}

static void on_record_end(int terminator LM_UNUSED, void *user) {
    ((lm_records *)user)->ended = true;
}

static int is_line_feed(unsigned char c) {
    return c == '\n';
}

/* Reads on, keeping what is unread and one spare byte. False if there is no more. */
static bool fill(lm_records *records) {
    const size_t kept = records->input_end - records->input_start;
    if (kept > LONGEST_RECORD)
        return refuse(records,
                      "it is longer than 64 MB; save so many columns as one array in a .npy file");
    if (kept > 0)
        memmove(records->input, records->input + records->input_start, kept);
    if (!make_room(records, &records->input, &records->input_size, kept + FIRST_INPUT, 1))
        return false;
    const size_t got =
        fread(records->input + kept, 1, records->input_size - kept - 1, records->reader->file);
    records->input_start = 0;
    records->input_end = kept + got;
    if (ferror(records->reader->file))
        return refuse(records, strerror(errno));
    if (memchr(records->input + kept, '\0', got))
        return refuse(records,
                      "this is not UTF-8 text, nor a .npy or .npz file; save it as one of those");
    return got > 0;
}

bool lm_records_start(lm_records *records, lm_reader *reader, char delimiter) {
    if (records->reader)
        csv_free(&records->parser);
    csv_init(&records->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&records->parser, (unsigned char)delimiter);
    csv_set_blk_size(&records->parser, FIRST_INPUT); /* it grows a cell by this much at a time */
    records->reader = reader;
    records->delimiter = delimiter;
    records->failed = false;
    records->line = 1;
    records->lines_read = 0;
    records->input_start = records->input_end = 0;
    rewind(reader->file);
    if (!fill(records))
        return !records->failed;
    if (records->input_end >= 3 && memcmp(records->input, "\xef\xbb\xbf", 3) == 0)
        records->input_start = 3;
    const bool old_mac = memchr(records->input, '\r', records->input_end - 1) &&
                         !memchr(records->input, '\n', records->input_end);
    records->line_end = old_mac ? '\r' : '\n';
    return true;
}

/* The next line, ending in one line feed. */
static char *next_line(lm_records *records, size_t *length) {
    char *end;
    while (!(end = memchr(records->input + records->input_start, records->line_end,
                          records->input_end - records->input_start))) {
        if (fill(records))
            continue;
        if (records->failed || records->input_start == records->input_end)
            return NULL;
        records->input[records->input_end++] = records->line_end;
    }
    char *line = records->input + records->input_start;
    records->input_start = (size_t)(end + 1 - records->input);
    while (end > line && end[-1] == '\r')
        end--;
    *end = '\n';
    *length = (size_t)(end + 1 - line);
    records->lines_read++;
    return line;
}

bool lm_records_next(lm_records *records) {
    records->count = records->text_length = 0;
    records->line = records->lines_read + 1;
    records->ended = false;
    for (size_t length, total = 0; !records->ended && !records->failed; total += length) {
        const char *line = next_line(records, &length);
        if (!line && (records->failed || total == 0))
            return false;
        if (!line || total > LONGEST_RECORD)
            return refuse(
                records,
                "a quote is opened and never closed; close it, or write it twice inside quotes");
        if (memchr(line, '\r', length)) /* only the line feed may end this line's record */
            csv_set_term_func(&records->parser, is_line_feed);
        if (csv_parse(&records->parser, line, length, on_cell, on_record_end, records) != length)
            return refuse(records, "a quote is out of place; put the whole cell in quotes, and "
                                   "write any inside it twice");
    }
    return !records->failed;
}

size_t lm_records_filled(const lm_records *records) {
    size_t filled = records->count;
    while (filled > 0 && !lm_cell_text(records, filled - 1)[0])
        filled--;
    return filled;
}

void lm_records_free(lm_records *records) {
    if (records->reader)
        csv_free(&records->parser);
    free(records->input);
    free(records->text);
    free(records->starts);
}
