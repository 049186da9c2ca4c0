/* What lies in the userdata of tensors and buffers, after their tag. LuaJIT reads these through the
 * FFI, from declarations that the build makes of this file: keep it to plain types. */
#ifndef LM_USERDATA_H
#define LM_USERDATA_H

#include "lumet_types.h"

typedef struct lm_tensor_handle {
    struct lm_tensor *tensor;
    uint64_t arena; /* 0 if the handle owns the tensor */
    /* Under LuaJIT alone, the handle goes on. These elements may be read while `era` is current. */
    const lumet_view *elements;
    uint64_t era;
} lm_tensor_handle;

typedef struct lm_buffer {
    int64_t count;
    double items[];
} lm_buffer;

#endif
