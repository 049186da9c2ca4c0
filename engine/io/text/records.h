/* Delimited text as records of cells, with the lines that they came from. */
#ifndef LM_RECORDS_H
#define LM_RECORDS_H

#include "io/text/lines.h"

#include <string.h>

typedef struct lm_records {
    lm_lines lines;
    char delimiter;
    bool failed;
    bool starts_quoted;
    int64_t line; /* where the record starts */

    char *text; /* the cells, without quotes or outer spaces, each ending in NUL */
    size_t text_capacity, text_length;
    size_t *starts;
    size_t starts_capacity, count;
} lm_records;

/* Starts, or starts again, from the top of its lines, which are open. A space as the delimiter
 * stands for any run of them. */
void lm_records_start(lm_records *records, char delimiter);

/* False at the end of the file, and after a fault, which sets `failed`. A blank line has no cells.
 */
bool lm_records_next(lm_records *records);

/* The same, for the record that starts with the line just taken from `lines`. */
bool lm_records_split(lm_records *records, const char *line, size_t length);

/* Where the cell that starts at `cell` ends: at its delimiter, or just past its closing quote. NULL
 * if the line does not close that quote. */
static inline const char *lm_cell_end(const char *cell, const char *line_end, char delimiter) {
    const bool is_quoted = *cell == '"';
    const char *end = memchr(cell + is_quoted, is_quoted ? '"' : delimiter,
                             (size_t)(line_end - cell - is_quoted));
    while (is_quoted && end && end + 1 < line_end &&
           end[1] == '"') /* a quote in quotes is doubled */
        end = memchr(end + 2, '"', (size_t)(line_end - end - 2));
    return !is_quoted ? (end ? end : line_end) : end ? end + 1 : NULL;
}

/* It may be freed twice. */
void lm_records_free(lm_records *records);

/* "" past the last cell. */
static inline const char *lm_cell_text(const lm_records *records, size_t index) {
    return index < records->count ? records->text + records->starts[index] : "";
}

/* How many cells there are, up to the last that is not empty. */
static inline size_t lm_records_filled(const lm_records *records) {
    size_t filled = records->count;
    while (filled > 0 && !lm_cell_text(records, filled - 1)[0])
        filled--;
    return filled;
}

#endif
