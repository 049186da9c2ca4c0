/* What lumet needs of the DLPack 1.3 specification, of which Debian's header is too old to know. */
#ifndef LM_DLPACK_H
#define LM_DLPACK_H

#include "lumet_types.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct lm_dl_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} lm_dl_tensor;

enum { LM_DL_CPU = 1, LM_DL_CUDA_HOST = 3, LM_DL_ROCM_HOST = 11 }; /* the last two are pinned */
enum { LM_DL_INT = 0, LM_DL_UINT = 1, LM_DL_FLOAT = 2, LM_DL_BFLOAT = 4, LM_DL_BOOL = 6 };

static inline bool lm_find_dl_dtype(int code, int64_t size, lumet_dtype *dtype) {
    const int step = size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : size == 8 ? 3 : -1;
    static const lumet_dtype floats[] = {0, LUMET_FLOAT16, LUMET_FLOAT32, LUMET_FLOAT64};
    if (step < 0 || (code == LM_DL_FLOAT && step == 0))
        return false;
    switch (code) {
    case LM_DL_INT: *dtype = (lumet_dtype)(LUMET_INT8 + step); return true;
    case LM_DL_UINT: *dtype = (lumet_dtype)(LUMET_UINT8 + step); return true;
    case LM_DL_FLOAT: *dtype = floats[step]; return true;
    case LM_DL_BFLOAT: *dtype = LUMET_BFLOAT16; return size == 2;
    case LM_DL_BOOL: *dtype = LUMET_BOOL; return size == 1;
    default: return false;
    }
}

/* Gives NULL, or why the tensor cannot be viewed. The view shares its shape and strides. */
static inline const char *lm_view_dlpack(const lm_dl_tensor *tensor, lumet_view *view) {
    const int32_t device = tensor->device_type;
    lumet_dtype dtype;
    if (device != LM_DL_CPU && device != LM_DL_CUDA_HOST && device != LM_DL_ROCM_HOST)
        return "is on a device; copy it to the CPU";
    if (tensor->rank < 0 || tensor->rank > LUMET_MAX_RANK)
        return "must have 0 to 8 axes; reshape it";
    if (tensor->lanes != 1 || tensor->bits % 8 != 0 ||
        !lm_find_dl_dtype(tensor->code, tensor->bits / 8, &dtype))
        return "does not hold bools, integers, or floats of 16 to 64 bits; convert it to float32";
    *view = (lumet_view){tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL, dtype,
                         tensor->rank, tensor->shape, tensor->strides};
    return NULL;
}

#endif
