/* What the parts of a dataset share: column_selection.c finds its inputs' columns, dataset.c checks
 * that they fit together, and batching.c reads them. */
#ifndef LM_DATASET_PARTS_H
#define LM_DATASET_PARTS_H

#include "io/dataset/dataset.h"
#include "io/dataset/patterns.h"

/* The files of one input, or of all that come from the data files. */
typedef struct lm_file_list {
    lm_reader *readers;
    int64_t *rows; /* of each; -1 until an input with rows is found in it */
    size_t count;
    size_t current;
    int64_t rows_read; /* of the current one */
    int64_t position;  /* rows read of them all */
    size_t gaps_passed;
} lm_file_list;

typedef struct lm_input {
    const char *name;
    lm_use use;
    lm_file_list *list;
    lm_selection *selections; /* in each file of the list */
    lumet_dtype dtype;
    lm_kind kind;
    bool is_text, is_nested, has_names, is_spare;
    int64_t nested_bytes; /* in a row of either, on average */
    const char **columns; /* see lm_field */
    lm_shape shape;       /* of the latest batch */
    void *buffer;         /* for a batch that is not simply one column's */
    lm_nested nested;     /* the same for text, lists or records */
} lm_input;

struct lm_dataset {
    const lm_data_request *request;
    const lm_kernels *kernels;
    lm_error *error;
    lm_reading reading;
    lm_shared_reading shared;
    lm_classes classes;
    lm_file_list *lists; /* the first is the data files */
    size_t list_count;
    lm_input *inputs;
    lm_field *fields;
    size_t input_count;
    bool lacks_spare; /* whether a script names a column that is not there; its error lists the rest
                       */
    int64_t rows;     /* not counting the gaps */
    lm_row_list gaps; /* the rows that are dropped from every input */
};

/* Opens the files, and makes the inputs. */
bool lm_choose_columns(lm_dataset *data);

void lm_free_input(lm_input *input);

#endif
