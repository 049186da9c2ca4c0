/* A metric's inputs, gathered from files and read in step, a batch at a time. */
#ifndef LM_DATASET_H
#define LM_DATASET_H

#include "io/reader.h"
#include "kernels/kernels.h"

/* One input. It comes from `columns` of the data files, or else from a file of its own. */
typedef struct lm_wanted {
    const char *name;
    const char *flag; /* that names it, for messages */
    const char *columns, *file;
    lm_use use;
    bool optional; /* whether the data files may lack it */
    lm_kind kind;
} lm_wanted;

typedef struct lm_data_request {
    const char *const *files; /* read one after another */
    size_t file_count;
    struct lm_arrow_stream *table; /* in place of the one file, which is then only its name */
    const lm_wanted *wanted;
    size_t wanted_count;
    /* Says whether a remaining column is an input too. If NULL, none is. */
    bool (*is_offered)(void *user, const char *name);
    void *user;
    const char *classes;  /* the text labels in order, or NULL to sort them */
    const char *encoding; /* of text files; NULL for UTF-8 */
    lm_header header;
    bool takes_nested, keeps_codes;    /* see lm_reading, */
    const char *duckdb_path;           /* for all three */
    void (*tell)(const char *message); /* of things that the user should know; may be NULL */
    bool skip_missing; /* whether rows with a missing or unclear cell are dropped, and counted */
    bool skip_missing_items;                          /* see lm_reading */
    void (*progress)(const char *what, double share); /* may be NULL */
} lm_data_request;

bool lm_is_wanted(const lm_data_request *request, const char *name);

/* One input's rows. */
typedef struct lm_field {
    const char *name;
    lumet_view view;
    const char *const *texts;     /* if not NULL, the rows, of which `view` has only the number */
    const lumet_nesting *nesting; /* likewise */
    bool has_names;               /* whether it holds the ids of lm_dataset_classes */
    bool is_spare;                /* whether nobody asked for it by a flag */
    const char *const
        *columns; /* the names of those that it stacks, or of one score; or its labels in order */
    size_t column_count;
    bool is_sorted; /* see lm_selection */
} lm_field;

typedef struct lm_dataset lm_dataset;

/* Every fault but damage inside an array is found here. `request` and `error` must outlive it. */
lm_dataset *lm_dataset_open(const lm_data_request *request, const lm_kernels *kernels,
                            lm_error *error);
void lm_dataset_close(lm_dataset *data);

const lm_classes *lm_dataset_classes(const lm_dataset *data);
/* An input's field before any row is read: one row with no data. NULL if there is no such input.
 * `extremes` gets those of lm_column over all its files, or a NaN first if they are not known. */
const lm_field *lm_dataset_preview(lm_dataset *data, const char *name, double extremes[3]);
int64_t lm_dataset_rows(const lm_dataset *data);
const lm_row_list *lm_dataset_dropped(const lm_dataset *data);
int64_t lm_dataset_row_bytes(const lm_dataset *data);

/* Reads the next `rows`, which must be there. The fields last until the next call. */
bool lm_dataset_read(lm_dataset *data, int64_t rows, const lm_field **fields, size_t *count);

#endif
