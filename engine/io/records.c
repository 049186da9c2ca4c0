/* libcsv tokenises records with escaped quotes, or with cells that span lines. Any other line only
 * needs cutting up, which is several times faster. */
#include "io/records.h"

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
LM_INLINE bool add_cell(lm_records *records, char *start, char *end) {
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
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

/* False if the line needs the parser, or after a fault. */
static bool cut_line(lm_records *records, const char *line, size_t length) {
    if (!make_text_room(records, length + 1))
        return false;
    const char delimiter = records->delimiter;
    char *cell = memcpy(records->text, line, length), *line_end = cell + length;
    *line_end = '\0';
    for (char *end; cell <= line_end; cell = end + 1) {
        while (is_space(*cell) && (*cell != delimiter || delimiter == ' '))
            cell++;
        if (*cell == '"') {
            end = cell + lm_plainly_quoted(cell, line_end, delimiter);
            if (end == cell || !add_cell(records, cell + 1, end - 1))
                return false;
            continue;
        }
        end = memchr(cell, delimiter, (size_t)(line_end - cell));
        end = end ? end : line_end;
        if (end == cell && (delimiter == ' ' || (end == line_end && records->count == 0)))
            break; /* nothing but spaces was left */
        if (!add_cell(records, cell, end))
            return false;
    }
    return true;
}

static void on_cell(void *bytes, size_t length, void *user) {
    lm_records *records = user;
    if ((length == 0 && records->delimiter == ' ') || !make_text_room(records, length + 1))
        return;
    char *cell = records->text + records->text_length;
    if (length > 0)
        memcpy(cell, bytes, length);
    records->text_length += length + 1;
    add_cell(records, cell, cell + length);
}

static void on_record_end(int terminator LM_UNUSED, void *user) {
    ((lm_records *)user)->ended = true;
}

static int is_line_feed(unsigned char c) {
    return c == '\n';
}

static bool parse(lm_records *records, const char *bytes, size_t length) {
    return csv_parse(&records->parser, bytes, length, on_cell, on_record_end, records) == length;
}

static bool parse_quoted(lm_records *records, const char *line, size_t length) {
    records->count = 0;
    records->ended = false;
    for (size_t total = 0; line && total <= LM_LONGEST_LINE; total += length + 1) {
        if (memchr(line, '\r', length)) /* which the parser would take for the record's end */
            csv_set_term_func(&records->parser, is_line_feed);
        if (!parse(records, line, length) || !parse(records, "\n", 1))
            return refuse(records, "a quote is out of place; put the whole cell in quotes, and "
                                   "write any inside it twice");
        if (records->ended || records->failed)
            return !records->failed;
        line = lm_lines_next(&records->lines, &length);
    }
    records->failed = records->lines.failed;
    return !records->failed &&
           refuse(records,
                  "a quote is opened and never closed; close it, or write it twice inside quotes");
}

void lm_records_start(lm_records *records, char delimiter) {
    enum { CELL_GROWTH = 1 << 16 };
    csv_free(&records->parser);
    csv_init(&records->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&records->parser, (unsigned char)delimiter);
    csv_set_blk_size(&records->parser, CELL_GROWTH);
    records->delimiter = delimiter;
    records->failed = false;
    lm_lines_rewind(&records->lines);
}

bool lm_records_split(lm_records *records, const char *line, size_t length) {
    records->count = records->text_length = 0;
    records->line = records->lines.number;
    records->starts_quoted = line[0] == '"';
    return cut_line(records, line, length) ||
           (!records->failed && parse_quoted(records, line, length));
}

bool lm_records_next(lm_records *records) {
    size_t length;
    const char *line = lm_lines_next(&records->lines, &length);
    records->failed |= records->lines.failed;
    return line && lm_records_split(records, line, length);
}

void lm_records_free(lm_records *records) {
    csv_free(&records->parser);
    lm_lines_free(&records->lines);
    free(records->text);
    free(records->starts);
    *records = (lm_records){0};
}
