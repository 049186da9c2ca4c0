/* What .npy, .npz and safetensors share: arrays of raw elements, read a batch of rows at a time. */
#ifndef LM_ARRAYS_H
#define LM_ARRAYS_H

#include "io/reader.h"

typedef struct lm_array {
    struct zip_file *member; /* where its bytes come from, if not from the reader's stream */
    uint64_t entry;          /* its place in an archive */
    uint64_t offset, end;    /* of its next byte, and past its last; `end` may not be known */
    const char *fault;       /* why it cannot be used, if that was found on opening the file */
    bool swapped;            /* whether the byte order is not this machine's */
    bool fortran_order;
    int64_t next_row;
    char *slab; /* some rows of an array in Fortran order, as they lie there */
    int64_t slab_first, slab_rows;
} lm_array;

typedef struct lm_arrays {
    struct zip *archive; /* of a .npz */
    /* Sets a used column's dtype and shape, and leaves its array at the first element. */
    bool (*describe)(lm_reader *reader, lm_column *column);
    lm_array items[]; /* one for each column */
} lm_arrays;

/* Makes the reader's state an lm_arrays. */
bool lm_arrays_start(lm_reader *reader, size_t most_arrays,
                     bool (*describe)(lm_reader *reader, lm_column *column));

lm_array *lm_array_of(const lm_reader *reader, const lm_column *column);
bool lm_read_array_bytes(lm_reader *reader, const lm_column *column, void *into, size_t size);

/* Is false. */
bool lm_refuse_array(const lm_reader *reader, const lm_column *column, const char *fault);

#endif
