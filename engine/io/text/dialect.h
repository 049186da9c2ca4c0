/* Finds the delimiter and the header of a table, from its first lines. */
#ifndef LM_DIALECT_H
#define LM_DIALECT_H

#include "io/text/records.h"

typedef struct lm_dialect {
    char delimiter;
    int64_t lines_before_data;
    size_t least_cells; /* a shorter row has lost some */
    bool has_comments;  /* as from np.savetxt */
} lm_dialect;

/* Also lists the reader's columns. Without a header, they are named 0, 1, and so on. */
bool lm_find_dialect(lm_reader *reader, lm_records *records, lm_dialect *dialect);

/* Is false, with a message about a first line of 0,1,2... */
bool lm_refuse_unclear_header(const lm_reader *reader);

/* Goes back to just after a line. */
bool lm_go_past_line(lm_records *records, int64_t line);

/* Whether the record starts with "# ". */
bool lm_is_comment(const lm_records *records);

#endif
