/* Element types, and the rules that say which type an operation works in. */
#ifndef LM_DTYPE_H
#define LM_DTYPE_H

#include "base/compiler.h"
#include "lumet_types.h"

enum { LM_DTYPE_COUNT = LUMET_FLOAT64 + 1 };

typedef struct lm_dtype_info {
    const char *name;
    uint8_t size;
    /* The type that kernels hold its values in, exactly: float32, float64, int64 or uint64. */
    lumet_dtype lane;
    /* For integers and bool: the least value, and the first one that is too great. */
    double lowest, past_highest;
} lm_dtype_info;

extern const lm_dtype_info lm_dtypes[LM_DTYPE_COUNT];

static inline int64_t lm_dtype_size(lumet_dtype dtype) {
    return lm_dtypes[dtype].size;
}
static inline lumet_dtype lm_lane(lumet_dtype dtype) {
    return lm_dtypes[dtype].lane;
}
static inline bool lm_is_float(lumet_dtype dtype) {
    return dtype >= LUMET_FLOAT16;
}

/* The type of arithmetic on `dtype` alone: float32 if that holds it exactly. A mask has no
 * precision of its own, and gets float64. */
static inline lumet_dtype lm_real_dtype(lumet_dtype dtype) {
    return dtype != LUMET_BOOL && lm_lane(dtype) == LUMET_FLOAT32 ? LUMET_FLOAT32 : LUMET_FLOAT64;
}

/* A type for the values of both. It is exact, but for 64-bit integers beside floats, and uint64
 * beside signed integers, which meet in float64. */
lumet_dtype lm_common_dtype(lumet_dtype a, lumet_dtype b);

bool lm_dtype_named(const char *name, lumet_dtype *dtype);

#endif
