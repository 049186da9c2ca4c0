/* The header of a safetensors file. The file is 8 bytes that give the header's length, the header
 * in JSON, and then the tensors' data: little-endian, in C order, and not always aligned. */
#ifndef LM_SAFETENSORS_H
#define LM_SAFETENSORS_H

#include "base/error.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

enum { LM_SAFETENSORS_PREFIX = 8 };

/* Each dtype's name in a header. */
extern const char *const lm_safetensors_dtypes[LM_DTYPE_COUNT];

typedef struct lm_safetensor {
    const char *name;
    const char *fault; /* NULL, or why lumet cannot use it; only its offsets are then known */
    lumet_dtype dtype;
    lm_shape shape;
    uint64_t begin, end; /* of its data, counted from the start of the file */
} lm_safetensor;

typedef struct lm_safetensors {
    lm_safetensor *tensors; /* in the order of their data */
    size_t count;
    struct json_t *header; /* owns the strings */
} lm_safetensors;

/* Where the data starts, given the file's first 8 bytes. False if the header would be too long for
 * the file or for lumet. Messages from here and below do not name the file. */
bool lm_safetensors_data_start(const void *prefix, uint64_t file_size, size_t *start,
                               lm_error *error);

/* `bytes` is the file, or at least all that comes before its data, and is not kept. On success the
 * tensors fill the rest of the file exactly. Free `parsed` in either case. */
bool lm_safetensors_parse(const void *bytes, uint64_t file_size, lm_safetensors *parsed,
                          lm_error *error);

/* A string of `__metadata__`, or NULL. */
const char *lm_safetensors_metadata(const lm_safetensors *parsed, const char *key);

void lm_safetensors_free(lm_safetensors *parsed);

#endif
