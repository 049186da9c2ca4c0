/* The header of a .npy file: a Python dict of `descr`, `fortran_order` and `shape`. */
#ifndef LM_NPY_HEADER_H
#define LM_NPY_HEADER_H

#include "tensor/shape.h"

typedef struct lm_npy_header {
    lumet_dtype dtype;
    lm_shape shape;
    bool swapped; /* whether the byte order is not this machine's */
    bool fortran_order;
} lm_npy_header;

/* Gives NULL, or what is wrong and how to mend it. */
const char *lm_parse_npy_header(const char *text, lm_npy_header *header);

#endif
