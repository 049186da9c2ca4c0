/* Delimited text as records of cells, with the lines that they came from. libcsv tokenises. */
#ifndef LM_RECORDS_H
#define LM_RECORDS_H

#include "io/reader.h"

#include <csv.h>

typedef struct lm_records {
    lm_reader *reader;
    struct csv_parser parser;
    char delimiter, line_end;
    bool ended; /* the parser has finished the record */
    bool failed;
    int64_t line, lines_read; /* where the record starts, from 1; and where it ends */

    char *input;
    size_t input_size, input_start, input_end;

    char *text; /* the cells, without quotes or outer spaces, each ending in NUL */
    size_t text_size, text_length;
    size_t *starts;
    size_t starts_size, count;
} lm_records;

/* Starts, or starts again, from the top of the reader's file. `records` is zero at first. A space
 * as the delimiter stands for any run of them. */
bool lm_records_start(lm_records *records, lm_reader *reader, char delimiter);

/* False at the end of the file, and after a fault, which sets `failed`. A blank line has no cells.
 */
bool lm_records_next(lm_records *records);

void lm_records_free(lm_records *records);

/* "" past the last cell. */
static inline const char *lm_cell_text(const lm_records *records, size_t index) {
    return index < records->count ? records->text + records->starts[index] : "";
}

/* How many cells there are, up to the last that is not empty. */
size_t lm_records_filled(const lm_records *records);

#endif
