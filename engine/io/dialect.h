/* Finds the delimiter and the header of a table, from its first lines. */
#ifndef LM_DIALECT_H
#define LM_DIALECT_H

#include "io/records.h"

typedef struct lm_dialect {
    char delimiter;
    int64_t lines_before_data;
    size_t least_cells; /* a shorter row has lost some */
} lm_dialect;

/* Also lists the reader's columns. Without a header, they are named 0, 1, and so on. */
bool lm_find_dialect(lm_reader *reader, lm_records *records, lm_dialect *dialect);

#endif
