#include "io/text/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool refuse(lm_records *records, const char *fault) {
    records->failed = true;
    return LM_BAD_FILE(records->lines.reader, "line %" PRId64 ": %s", records->line, fault);
}

LM_INLINE bool make_text_room(lm_records *records, size_t more) {
    records->failed |= !lm_make_room(records->lines.reader->error, &records->text,
                                     &records->text_capacity, records->text_length + more, 1);
    return !records->failed;
}

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

/* Makes a cell of part of `text`. */
LM_INLINE bool add_cell(lm_records *records, char *start, char *end, bool trims) {
    while (trims && start < end && is_space(*start))
        start++;
    while (trims && start < end && is_space(end[-1]))
        end--;
    *end = '\0';
    if (records->count == LM_MOST_COLUMNS)
        return refuse(records, "it has more than 1,048,576 cells; save so many in a .npy file");
    if (!lm_make_room(records->lines.reader->error, &records->starts, &records->starts_capacity,
                      records->count + 1, sizeof *records->starts))
        return !(records->failed = true);
    records->starts[records->count++] = (size_t)(start - records->text);
    return true;
}

/* Adds a line to the text, after a line break if `goes_on`. */
static bool add_line(lm_records *records, const char *line, size_t length, bool goes_on) {
    if (!make_text_room(records, length + 2))
        return false;
    if (goes_on)
        records->text[records->text_length++] = '\n';
    memcpy(records->text + records->text_length, line, length);
    records->text[records->text_length += length] = '\0';
    return true;
}

/* Reads more lines until the quote at `start` is closed. Gives the place past that, or 0. */
static size_t close_quote(lm_records *records, size_t start) {
    for (size_t from = start;;) {
        const char held = records->text[from];
        records->text[from] = '"'; /* so that each line is searched just once */
        const char *end =
            lm_cell_end(records->text + from, records->text + records->text_length, '"');
        records->text[from] = held;
        if (end)
            return (size_t)(end - records->text);
        size_t length;
        const char *line = lm_lines_next(&records->lines, &length);
        if ((records->failed = records->lines.failed))
            return 0;
        from = records->text_length;
        if (!line || from > LM_LONGEST_LINE)
            return refuse(records,
                          "a quote is opened and never closed; close it, or write it twice "
                          "inside quotes");
        if (!add_line(records, line, length, true))
            return 0;
    }
}

static size_t skip_spaces(const lm_records *records, size_t at) {
    const char delimiter = records->delimiter;
    while (is_space(records->text[at]) && (records->text[at] != delimiter || delimiter == ' '))
        at++;
    return at;
}

/* Takes the cell in quotes at `start`, and gives the place of what follows its delimiter, or 0. */
static size_t add_quoted_cell(lm_records *records, size_t start) {
    const size_t past = close_quote(records, start);
    if (!past)
        return 0;
    const size_t next = records->delimiter == ' ' ? past : skip_spaces(records, past);
    if (next < records->text_length && records->text[next] != records->delimiter)
        return refuse(records,
                      "a quote is out of place; put the whole cell in quotes, and write any "
                      "inside it twice");
    char *const cell = records->text + start + 1, *const end = records->text + past - 1;
    char *kept = memchr(cell, '"', (size_t)(end + 1 - cell));
    for (const char *from = kept; from < end; from += 1 + (*from == '"'))
        *kept++ = *from;
    const lm_reader *reader = records->lines.reader;
    const bool is_text =
        records->count < reader->count && lm_is_free_text(&reader->columns[records->count]);
    return add_cell(records, cell, kept, !is_text) ? next + 1 : 0;
}

void lm_records_start(lm_records *records, char delimiter) {
    records->delimiter = delimiter;
    records->failed = false;
    lm_lines_rewind(&records->lines);
}

bool lm_records_split(lm_records *records, const char *line, size_t length) {
    const char delimiter = records->delimiter;
    records->count = records->text_length = 0;
    records->line = records->lines.number;
    records->starts_quoted = line[0] == '"';
    if (!add_line(records, line, length, false))
        return false;
    for (size_t at = 0; at <= records->text_length;) {
        at = skip_spaces(records, at);
        char *const cell = records->text + at, *const line_end =
                                                   records->text + records->text_length;
        if (*cell == '"') {
            if (!(at = add_quoted_cell(records, at)))
                return false;
            continue;
        }
        const size_t size = (size_t)(lm_cell_end(cell, line_end, delimiter) - cell);
        if (size == 0 && (delimiter == ' ' || (cell == line_end && records->count == 0)))
            break; /* nothing but spaces was left */
        if (!add_cell(records, cell, cell + size, true))
            return false;
        at += size + 1;
    }
    return true;
}

bool lm_records_next(lm_records *records) {
    size_t length;
    const char *line = lm_lines_next(&records->lines, &length);
    records->failed |= records->lines.failed;
    return line && lm_records_split(records, line, length);
}

void lm_records_free(lm_records *records) {
    lm_lines_free(&records->lines);
    free(records->text);
    free(records->starts);
    *records = (lm_records){0};
}
