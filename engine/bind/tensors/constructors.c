/* Making tensors and buffers. */
#include "bind/binding.h"

#include "exec/eager/eager.h"
#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int tensor(lm_call *call) {
    if (lua_isnoneornil(call->L, 2)) {
        lm_refuse_rounding(call, 1);
        lm_tensor *x = lm_tensor_argument(call, 1);
        return lm_push_tensor(call, x->weak ? lm_cast(call->context, x, LUMET_FLOAT64) : x);
    }
    const lumet_dtype dtype = lm_dtype_argument(call, 2);
    lm_tensor *x =
        lua_istable(call->L, 1) ? lm_tensor_of_table(call, 1, &dtype) : lm_tensor_argument(call, 1);
    if (lua_istable(call->L, 1))
        lm_note_constant(call, x);
    return lm_push_tensor(call, lm_checked_cast(call->context, x, dtype));
}

static int full(lm_call *call) {
    const lm_shape shape = lm_list_argument(call, 1, false, "each length");
    lm_tensor *value = lm_tensor_argument(call, 2);
    if (value->view.rank > 0)
        lm_raise(call, LUMET_ESHAPE, "the value must be one number, not shape %s",
                 LM_SHAPE_TEXT(value->view));
    if (lua_isnoneornil(call->L, 3))
        lm_refuse_rounding(call, 2);
    value =
        lm_checked_cast(call->context, value,
                        lua_isnoneornil(call->L, 3) ? LUMET_FLOAT64 : lm_dtype_argument(call, 3));
    return lm_push_tensor(call, lm_broadcast(call->context, value, shape.rank, shape.sizes));
}

/* core.iota(shape, axis) */
static int iota(lm_call *call) {
    const lm_shape shape = lm_list_argument(call, 1, false, "each length");
    const int64_t axis = lm_integer_argument(call, 2, "the axis");
    if (axis < 0 || axis >= shape.rank)
        lm_raise(call, LUMET_ESHAPE, "there is no axis %" PRId64, axis);
    return lm_push_tensor(call, lm_iota(call->context, shape.rank, shape.sizes, (int)axis));
}

/* core.buffer(n), or a buffer with the elements of a tensor or list */
static int buffer(lm_call *call) {
    lm_tensor *source = lua_type(call->L, 1) == LUA_TNUMBER ? NULL : lm_tensor_argument(call, 1);
    const int64_t count = source ? source->count : lm_integer_argument(call, 1, "the length");
    if (count < 0 || count > INT32_MAX)
        lm_raise(call, LUMET_ESHAPE, "a buffer's length must be from 0 to %d, not %" PRId64,
                 INT32_MAX, count);
    source = source ? lm_as_read(call, source) : NULL;
    lm_check(call, !source || lm_compute(call->context, source));
    lm_buffer *made =
        lm_push_object(call, LM_BUFFER, sizeof *made + (size_t)count * sizeof(double));
    made->count = count;
    if (source)
        lm_read(call->context->kernels, &source->view, 0, count, LUMET_FLOAT64, made->items);
    else
        memset(made->items, 0, (size_t)count * sizeof(double));
    for (int64_t i = 0; LM_LUAJIT && source && i < count; i++) /* see ffi.lua */
        made->items[i] = isnan(made->items[i]) ? NAN : made->items[i];
    return 1;
}

/* core.from_hex(digits, dtype): a tensor with those bytes. */
static int from_hex(lm_call *call) {
    const char *digits = lm_string_argument(call, 1, "the digits");
    const lumet_dtype dtype = lm_dtype_argument(call, 2);
    const int64_t size = lm_dtype_size(dtype),
                  count = (int64_t)strspn(digits, "0123456789abcdef") / 2 / size;
    lm_tensor *x = lm_empty(call->context, dtype, 1, &count);
    for (int64_t i = 0; x && i < count * size; i++, digits += 2)
        ((uint8_t *)x->view.data)[i] = (uint8_t)((digits[0] % 16 + digits[0] / 64 * 9) * 16 +
                                                 digits[1] % 16 + digits[1] / 64 * 9);
    return lm_push_tensor(call, x);
}

/* core.describe(x, position): one element as text. It does not count as reading a number. */
static int describe(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const int64_t position = lm_integer_argument(call, 2, "the position");
    lm_check(call, lm_compute(call->context, x));
    if (position < 0 || position >= x->count)
        lm_raise(call, LUMET_EVALUE, "there is no position %" PRId64, position);
    lua_pushstring(call->L, lm_describe_element(call->context->kernels, &x->view, position).text);
    lua_pushstring(call->L, lm_describe_place(call->context, x, position).text);
    return 2;
}

/* core.memory(): the bytes that tensors hold. */
static int memory(lm_call *call) {
    lua_pushinteger(call->L, (lua_Integer)call->context->heap.used);
    return 1;
}

const lm_function lm_constructor_functions[] = {
    {"tensor", tensor},     {"full", full},     {"iota", iota},         {"buffer", buffer},
    {"describe", describe}, {"memory", memory}, {"from_hex", from_hex}, {NULL},
};
