#include "tensor/dtype.h"

#include <string.h>

const lm_dtype_info lm_dtypes[LM_DTYPE_COUNT] = {
    [LUMET_BOOL] = {"bool", 1, LUMET_FLOAT32, 0, 2},
    [LUMET_INT8] = {"int8", 1, LUMET_FLOAT32, -0x1p7, 0x1p7},
    [LUMET_INT16] = {"int16", 2, LUMET_FLOAT32, -0x1p15, 0x1p15},
    [LUMET_INT32] = {"int32", 4, LUMET_FLOAT64, -0x1p31, 0x1p31},
    [LUMET_INT64] = {"int64", 8, LUMET_INT64, -0x1p63, 0x1p63},
    [LUMET_UINT8] = {"uint8", 1, LUMET_FLOAT32, 0, 0x1p8},
    [LUMET_UINT16] = {"uint16", 2, LUMET_FLOAT32, 0, 0x1p16},
    [LUMET_UINT32] = {"uint32", 4, LUMET_FLOAT64, 0, 0x1p32},
    [LUMET_UINT64] = {"uint64", 8, LUMET_UINT64, 0, 0x1p64},
    [LUMET_FLOAT16] = {"float16", 2, LUMET_FLOAT32, 0, 0},
    [LUMET_BFLOAT16] = {"bfloat16", 2, LUMET_FLOAT32, 0, 0},
    [LUMET_FLOAT32] = {"float32", 4, LUMET_FLOAT32, 0, 0},
    [LUMET_FLOAT64] = {"float64", 8, LUMET_FLOAT64, 0, 0},
};

static bool spans(lumet_dtype wide, lumet_dtype narrow) {
    return lm_dtypes[wide].lowest <= lm_dtypes[narrow].lowest &&
           lm_dtypes[wide].past_highest >= lm_dtypes[narrow].past_highest;
}

lumet_dtype lm_common_dtype(lumet_dtype a, lumet_dtype b) {
    if (a == b || b == LUMET_BOOL)
        return a;
    if (a == LUMET_BOOL)
        return b;
    if (lm_is_float(a) || lm_is_float(b))
        return lm_lane(a) == LUMET_FLOAT32 && lm_lane(b) == LUMET_FLOAT32 ? LUMET_FLOAT32
                                                                          : LUMET_FLOAT64;
    if (spans(a, b))
        return a;
    if (spans(b, a))
        return b;
    return a == LUMET_UINT64 || b == LUMET_UINT64 ? LUMET_FLOAT64 : LUMET_INT64;
}

bool lm_dtype_named(const char *name, lumet_dtype *dtype) {
    for (int i = 0; i < LM_DTYPE_COUNT; i++) {
        if (strcmp(name, lm_dtypes[i].name) == 0) {
            *dtype = (lumet_dtype)i;
            return true;
        }
    }
    return false;
}
