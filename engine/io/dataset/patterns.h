/* Finds the columns that a name, a comma list or a glob means. */
#ifndef LM_PATTERNS_H
#define LM_PATTERNS_H

#include "io/reader.h"

typedef struct lm_selection {
    lm_column **columns; /* the caller frees this */
    size_t count, capacity;
    bool is_sorted; /* whether a glob has changed the order of a table's columns that have no
                       numbers */
} lm_selection;

bool lm_is_glob(const char *pattern);

bool lm_select_column(lm_reader *reader, lm_column *column, lm_selection *selection);

/* Adds the columns of exactly this name, or if there are none, those that match it loosely. */
bool lm_select_named(lm_reader *reader, const char *name, lm_selection *selection);

/* A comma list keeps its order, and a glob takes p2 before p10 and leaves out columns that are in
 * use. If one is missing, that is an error that names `flag`, or with `flag` NULL an empty
 * selection. */
bool lm_select_columns(lm_reader *reader, const char *pattern, const char *flag,
                       lm_selection *selection);

/* All that have names, in the file's order. */
bool lm_select_all(lm_reader *reader, lm_selection *selection);

/* Is false, with a message that lists the columns that there are. */
bool lm_refuse_missing_column(const lm_reader *reader, const char *pattern, const char *flag);

#endif
