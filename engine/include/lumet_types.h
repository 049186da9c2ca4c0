/* The plain types that lumet's core and its hosts share. */
#ifndef LUMET_TYPES_H
#define LUMET_TYPES_H

#include <stdint.h>

#define LUMET_MAX_RANK 8

typedef enum lumet_status {
    LUMET_OK,
    LUMET_ESHAPE,  /* shapes or axes do not fit together */
    LUMET_EVALUE,  /* a value is out of range, or a tensor has outlived its batch */
    LUMET_ESCRIPT, /* a script failed to load, or one of its hooks raised */
    LUMET_ENOMEM,
    LUMET_EFILE,       /* a file is missing, unreadable or malformed */
    LUMET_EUSAGE,      /* the call is wrong: an unknown metric or option, a bad argument */
    LUMET_ETIME,       /* a hook ran past the time limit */
    LUMET_EINTERRUPTED /* the host's should_stop said so */
} lumet_status;

typedef enum lumet_dtype {
    LUMET_BOOL, /* one byte; anything but 0 is true */
    LUMET_INT8,
    LUMET_INT16,
    LUMET_INT32,
    LUMET_INT64,
    LUMET_UINT8,
    LUMET_UINT16,
    LUMET_UINT32,
    LUMET_UINT64,
    LUMET_FLOAT16,
    LUMET_BFLOAT16,
    LUMET_FLOAT32,
    LUMET_FLOAT64
} lumet_dtype;

/* An array in someone else's memory. `data` is aligned for `dtype`. Strides count elements and
 * may be zero or negative; NULL strides mean C order. */
typedef struct lumet_view {
    void *data;
    lumet_dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides;
} lumet_view;

#endif
