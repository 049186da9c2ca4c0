/* Finds the columns that a name, a comma list or a glob means. */
#ifndef LM_SELECT_H
#define LM_SELECT_H

#include "io/reader.h"

typedef struct lm_selection {
    lm_column **columns; /* the caller frees this */
    size_t count;
} lm_selection;

bool lm_is_glob(const char *pattern);

/* Selects in the file's order, and for arrays with p2 before p10. A glob leaves out columns that
 * are in use. A name matches in any letter case, unless one matches exactly. If one is missing,
 * that is an error that names `flag`, or with `flag` NULL an empty selection. */
bool lm_select_columns(lm_reader *reader, const char *pattern, const char *flag,
                       lm_selection *selection);

#endif
