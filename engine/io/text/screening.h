/* Finds rows and columns of a table that are not data: totals, and ids among stacked values. */
#ifndef LM_SCREENING_H
#define LM_SCREENING_H

#include "io/reader.h"

struct lm_table;

typedef enum lm_heading {
    LM_ORDINARY,
    LM_TOTAL,
    LM_MEAN,
    LM_ODD_ONE_OUT, /* the last row's first cell is blank or text, and no other row's is */
    LM_UNHEADED     /* the last row of a table that has no column for a heading */
} lm_heading;

enum { LM_MOST_SUSPECTS = 16, LM_HEADING_CELLS = 3 };

/* Rows that are headed like a summary. Their numbers decide whether they are one. */
typedef struct lm_summaries {
    struct {
        int64_t row, line;
        lm_heading heading;
    } suspects[LM_MOST_SUSPECTS];
    int64_t count; /* of all, including those for which there was no room */
} lm_summaries;

/* What a cell says of its row. Only the first LM_HEADING_CELLS are worth asking about. */
lm_heading lm_heading_of(const char *cell, size_t length);

/* Notes the heading of a row, which is at the table's `line`. */
void lm_note_heading(struct lm_table *table, int64_t row, lm_heading heading);

/* These three go over the spooled cells again, once all are there. */
bool lm_check_summaries(struct lm_table *table);

typedef struct lm_column_totals {
    double sum, least, greatest, largest; /* the last is in magnitude */
    int64_t count, nonzero;
    int64_t rises, steps; /* how often a whole number is above the one before it, and by just 1 */
    double last;
    uint64_t hash;
    bool has_fractions;
} lm_column_totals;

/* For each used column, of its numbers in some rows. The caller frees it. */
lm_column_totals *lm_add_up(struct lm_table *table, int64_t first, int64_t past);

/* Refuses a column that counts the rows or is named like an id. Sets each column's `key_hash`,
 * which is 0 for a first column that could not be a key. */
bool lm_find_keys(struct lm_table *table);
bool lm_is_named_like_a_key(const char *name);
bool lm_is_named_id(const char *name); /* as an index or a time, which may be respelled, is not */

/* Whether an unread first column may show that the rows of two files do not pair. If so, each of
 * its cells is to be noted. */
bool lm_may_have_ids(const lm_reader *reader);
void lm_note_id(lm_reader *reader, const char *id, char delimiter);

bool lm_refuse_key(const lm_reader *reader, const lm_column *column);

const lm_column *lm_first_used(const lm_reader *reader);
const lm_column *lm_last_used(const lm_reader *reader);

#endif
