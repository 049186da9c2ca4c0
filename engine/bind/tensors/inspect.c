/* Reading the shape and the elements of tensors and buffers. */
#include "bind/binding.h"

#include "exec/eager/eager.h"
#include "graph/build.h"

#include <inttypes.h>

static lm_tensor *to_be_read(lm_call *call) {
    return lm_as_read(call, lm_tensor_argument(call, 1));
}

static int shape(lm_call *call) {
    const lm_tensor *x = lm_tensor_argument(call, 1);
    for (int axis = 0; axis < x->view.rank; axis++)
        lua_pushinteger(call->L, x->dims[axis]);
    return x->view.rank;
}

static int size(lm_call *call) {
    const lm_tensor *x = lm_tensor_argument(call, 1);
    lua_pushinteger(
        call->L, lua_isnoneornil(call->L, 2) ? x->count : x->dims[lm_axis_argument(call, 2, x, 0)]);
    return 1;
}

static int ndim(lm_call *call) {
    lua_pushinteger(call->L, lm_tensor_argument(call, 1)->view.rank);
    return 1;
}

static int dtype(lm_call *call) {
    const lm_tensor *x = lm_tensor_argument(call, 1);
    lua_pushstring(call->L, lm_dtypes[x->weak ? LUMET_FLOAT64 : x->view.dtype].name);
    return 1;
}

static int item(lm_call *call) {
    lm_tensor *x = to_be_read(call);
    if (x->count != 1)
        lm_raise(call, LUMET_ESHAPE, "shape %s is not one number; use totable, or reduce it first",
                 LM_SHAPE_TEXT(x->view));
    return lm_push_element(call, x, 0);
}

static int totable(lm_call *call) {
    lm_push_table(call, to_be_read(call));
    return 1;
}

static int64_t position_argument(lm_call *call, int64_t length) {
    lua_State *L = call->L;
    if (lua_type(L, 2) == LUA_TSTRING) {
        lm_push_helper(call, LM_EXPLAIN_MISSING_METHOD);
        lua_pushvalue(L, 2);
        lua_call(L, 1, 1);
        lm_raise(call, LUMET_ESCRIPT, "%s", lua_tostring(L, -1));
    }
    if (lua_type(L, 2) != LUA_TNUMBER)
        lm_raise(call, LUMET_ESCRIPT,
                 "x[i] takes one whole number; for a mask write x:filter(mask), and for several "
                 "positions x:take(positions, 0)");
    const int64_t position = lm_integer_argument(call, 2, "a position");
    if (position == length && length > 0)
        lm_raise(call, LUMET_EVALUE,
                 "position %" PRId64
                 " is past the end: tensors count from 0, so the last is x[#x - 1], or x[-1]. "
                 "Loop with `for i = 0, #x - 1`, or with ipairs(x:totable())",
                 position);
    if (position < -length || position >= length)
        lm_raise(call, LUMET_EVALUE,
                 "position %" PRId64 " is outside a length of %" PRId64 "; tensors count from 0",
                 position, length);
    return position < 0 ? position + length : position;
}

static int64_t first_length(lm_call *call, const lm_tensor *x) {
    if (x->view.rank == 0)
        lm_raise(call, LUMET_ESHAPE,
                 "this tensor is one number, with no axes; read it with :item()");
    return x->dims[0];
}

static int index_tensor(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    const int64_t position =
        position_argument(call, lua_type(call->L, 2) == LUA_TSTRING ? 0 : first_length(call, x));
    if (x->view.rank > 1)
        return lm_push_tensor(call, lm_select(call->context, x, 0, position));
    const bool is_nudged = lm_note_reading(call, x);
    lm_push_element(call, x, position);
    if (is_nudged) {
        lua_pushnumber(call->L, lm_nudge(call, lua_tonumber(call->L, -1)));
        return 1;
    }
    lm_tensor_handle *handle = LM_LUAJIT ? lm_to_object(call, 1, LM_TENSOR) : NULL;
    if (handle) {
        handle->elements = &x->view;
        handle->era = call->binding->era;
    }
    return 1;
}

static int tensor_length(lm_call *call) {
    lua_pushinteger(call->L, first_length(call, lm_tensor_argument(call, 1)));
    return 1;
}

static int refuse_writing(lm_call *call) {
    lm_raise(call, LUMET_ESCRIPT,
             "a tensor never changes; make a new one with lumet.where, or fill a lumet.buffer(n)");
}

enum { LESS, AT_MOST, EQUAL };

/* Lua wants one boolean from these, which only single numbers can give. */
static int compare(lm_call *call) {
    lua_State *L = call->L;
    if (call->variant == EQUAL && !(lm_to_tensor(call, 1) && lm_to_tensor(call, 2))) {
        lua_pushboolean(L, false);
        return 1;
    }
    lm_tensor *a = lm_tensor_argument(call, 1), *b = lm_tensor_argument(call, 2);
    if (a->view.rank > 0 || b->view.rank > 0)
        lm_raise(call, LUMET_ESCRIPT, "%s",
                 call->variant == EQUAL
                     ? "`==` and `~=` do not compare elements: write x:eq(y) or x:ne(y)"
                     : "`<`, `>`, math.min and math.max do not compare elements: write x:lt(0), "
                       "x:le(0), x:gt(0) or x:ge(0), and x:minimum(0) or x:maximum(0)");
    static const lm_op tests[] = {LM_OP_lt, LM_OP_le, LM_OP_eq};
    lm_tensor *truth = lm_map(call->context, tests[call->variant], a, b, NULL);
    lm_push_element(call, truth, 0);
    lua_pushboolean(L, lua_tointeger(L, -1) != 0);
    return 1;
}

static lm_buffer *this_buffer(lm_call *call) {
    return lm_to_object(call, 1, LM_BUFFER);
}

static int index_buffer(lm_call *call) {
    const lm_buffer *buffer = this_buffer(call);
    lua_pushnumber(call->L, buffer->items[position_argument(call, buffer->count)]);
    return 1;
}

static int write_buffer(lm_call *call) {
    lm_buffer *buffer = this_buffer(call);
    const int64_t position = position_argument(call, buffer->count);
    if (lua_type(call->L, 3) != LUA_TNUMBER)
        lm_raise(call, LUMET_ESCRIPT, "a buffer holds numbers, not %s",
                 lm_to_tensor(call, 3)
                     ? "tensors; to keep a gradient, put them in a Lua list and use lumet.stack"
                     : luaL_typename(call->L, 3));
    buffer->items[position] = lua_tonumber(call->L, 3);
    return 0;
}

static int buffer_length(lm_call *call) {
    lua_pushinteger(call->L, this_buffer(call)->count);
    return 1;
}

const lm_function lm_inspecting_functions[] = {
    {"shape", shape}, {"size", size},       {"ndim", ndim}, {"dtype", dtype},
    {"item", item},   {"totable", totable}, {NULL},
};

const lm_function lm_tensor_metamethods[] = {
    {"__index", index_tensor},
    {"__newindex", refuse_writing},
    {"__len", tensor_length},
    {"__lt", compare, LESS},
    {"__le", compare, AT_MOST},
    {"__eq", compare, EQUAL},
    {NULL},
};

const lm_function lm_buffer_metamethods[] = {
    {"__index", index_buffer},
    {"__newindex", write_buffer},
    {"__len", buffer_length},
    {NULL},
};
