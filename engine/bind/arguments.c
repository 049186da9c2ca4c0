/* Values crossing between Lua and the core. */
#include "bind/binding.h"

#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include <inttypes.h>
#include <math.h>

_Noreturn static void refuse_operand(lm_call *call, int index) {
    switch (lua_type(call->L, index)) {
    case LUA_TBOOLEAN:
        lm_raise(call, LUMET_ESCRIPT,
                 "a Lua boolean is not a tensor or a mask. `==` and `~=` do not compare elements: "
                 "write x:eq(0) or x:ne(0)");
    case LUA_TNIL:
    case LUA_TNONE:
        lm_raise(call, LUMET_ESCRIPT, "a tensor or a number is needed, not nil%s",
                 lua_gettop(call->L) == 0 ? "; call a method with a colon, as in x:sum()" : "");
    default:
        if (lm_to_object(call, index, LM_LISTS))
            lm_raise(call, LUMET_ESHAPE,
                     "lists may differ in length, so they are not a tensor; reduce each row, as "
                     "x:sum() does, or take x:values() or x:pad(0)");
        if (lm_to_object(call, index, LM_ACCUMULATOR) || lm_to_object(call, index, LM_COUNTS))
            lm_raise(call, LUMET_ESCRIPT, "an accumulator is not a tensor; read it with :value()");
        lm_raise(call, LUMET_ESCRIPT, "a tensor or a number is needed, not a %s",
                 luaL_typename(call->L, index));
    }
}

lm_tensor *lm_tensor_argument(lm_call *call, int index) {
    lua_State *L = call->L;
    lm_tensor *tensor = lm_to_tensor(call, index);
    if (tensor) {
        call->given_scalar_tensor |= tensor->view.rank == 0;
        return tensor;
    }
    const int type = lua_type(L, index);
    const lm_buffer *buffer;
    const lumet_view *wrapped;
    if (lua_isinteger(L, index))
        tensor = lm_integer(call->context, lua_tointeger(L, index));
    else if (type == LUA_TNUMBER)
        tensor = lm_number(call->context, lua_tonumber(L, index));
    else if (type == LUA_TTABLE)
        tensor = lm_tensor_of_table(call, index, NULL);
    else if ((buffer = lm_to_object(call, index, LM_BUFFER)))
        tensor =
            lm_copy(call->context,
                    &(lumet_view){(void *)buffer->items, LUMET_FLOAT64, 1, &buffer->count, NULL},
                    LUMET_FLOAT64);
    else if ((wrapped = lm_to_object(call, index, LM_WRAPPED)))
        tensor = lm_copy(call->context, wrapped, wrapped->dtype);
    else
        refuse_operand(call, index);
    lm_check(call, tensor);
    if (call->binding->hears_reading)
        lm_note_constant(call, tensor);
    return tensor;
}

lm_tensor *lm_optional_tensor(lm_call *call, int index) {
    return lua_isnoneornil(call->L, index) ? NULL : lm_tensor_argument(call, index);
}

int64_t lm_integer_argument(lm_call *call, int index, const char *what) {
    int whole = 0;
    const lua_Integer value =
        lua_type(call->L, index) == LUA_TNUMBER ? lua_tointegerx(call->L, index, &whole) : 0;
    if (whole)
        return value;
    if (lua_type(call->L, index) == LUA_TNUMBER)
        lm_raise(call, LUMET_ESCRIPT, "%s must be a whole number, not %.17g", what,
                 lua_tonumber(call->L, index));
    lm_raise(call, LUMET_ESCRIPT, "%s must be a whole number, not %s", what,
             lm_to_tensor(call, index)    ? "a tensor"
             : lua_isnone(call->L, index) ? "nil"
                                          : luaL_typename(call->L, index));
}

const char *lm_string_argument(lm_call *call, int index, const char *what) {
    if (lua_type(call->L, index) != LUA_TSTRING)
        lm_raise(call, LUMET_ESCRIPT, "%s must be a string, not %s", what,
                 luaL_typename(call->L, index));
    return lua_tostring(call->L, index);
}

lumet_dtype lm_dtype_argument(lm_call *call, int index) {
    const char *name = lm_string_argument(call, index, "the dtype");
    lumet_dtype dtype;
    if (!lm_dtype_named(name, &dtype))
        lm_raise(call, LUMET_ESCRIPT,
                 "'%s' is not a dtype; they are bool, int8 to int64, uint8 to uint64, float16, "
                 "bfloat16, float32 and float64",
                 name);
    const bool is_wide = call->context->batches[call->context->depth].is_wide;
    return is_wide && lm_is_float(dtype) ? LUMET_FLOAT64 : dtype;
}

int lm_axis_argument(lm_call *call, int index, const lm_tensor *x, int fallback) {
    int axis;
    lm_check(call, lm_check_axis(call->context, x,
                                 lua_isnoneornil(call->L, index)
                                     ? fallback
                                     : lm_integer_argument(call, index, "the axis"),
                                 &axis));
    return axis;
}

lm_shape lm_list_argument(lm_call *call, int index, bool spread, const char *what) {
    lua_State *L = call->L;
    const bool listed = lua_istable(L, index);
    const int64_t count = listed   ? (int64_t)lua_rawlen(L, index)
                          : spread ? lm_max(1, lua_gettop(L) - index + 1)
                                   : 1;
    if (count > LUMET_MAX_RANK)
        lm_raise(call, LUMET_ESHAPE, "a tensor has at most %d axes", LUMET_MAX_RANK);
    if (listed && count == 0) { /* { axis = 1 } must not pass for an empty list */
        lua_pushnil(L);
        if (lua_next(L, index))
            lm_raise(
                call, LUMET_ESCRIPT,
                "arguments go by position, not by name: give %s as a number, or a list of them",
                what);
    }
    lm_shape list = {.rank = (int)count};
    for (int i = 0; i < list.rank; i++) {
        if (listed)
            lua_rawgeti(L, index, i + 1);
        list.sizes[i] = lm_integer_argument(call, listed ? -1 : index + i, what);
        lua_pop(L, listed);
    }
    return list;
}

int lm_push_element(lm_call *call, lm_tensor *tensor, int64_t position) {
    lm_check(call, lm_compute(call->context, tensor));
    const lumet_dtype dtype = tensor->view.dtype;
    int64_t whole = -1;
    if (!lm_is_float(dtype))
        lm_read(call->context->kernels, &tensor->view, position, 1, LUMET_INT64, &whole);
    if (lm_is_float(dtype) || (dtype == LUMET_UINT64 && whole < 0)) {
        const double real = lm_read_real(call->context, tensor, position);
        lua_pushnumber(call->L, isnan(real) ? NAN : real); /* one NaN, which prints as "nan" */
    } else if (LM_LUAJIT && ((double)whole >= 0x1p63 || (int64_t)(double)whole != whole)) {
        lm_raise(call, LUMET_EVALUE,
                 "%" PRId64 " does not fit a LuaJIT number; keep such ids in tensors", whole);
    } else {
        lua_pushinteger(call->L, whole);
    }
    return 1;
}

int lm_push_result(lm_call *call, lm_tensor *tensor) {
    lm_check(call, tensor);
    if (tensor->view.rank > 0 || call->given_scalar_tensor || call->binding->keeps_scalars ||
        (call->binding->in_loss && lm_is_tracked(call->context, tensor)))
        return lm_push_tensor(call, tensor);
    return lm_push_element(call, tensor, 0);
}
