/* Nested Lua tables to tensors, and back. */
#include "bind/binding.h"

#include "exec/eager/eager.h"
#include "exec/evaluate.h"
#include "graph/build.h"
#include "graph/read.h"

#include <inttypes.h>
#include <math.h>

static void refuse_gaps(lm_call *call, int64_t length) {
    lua_State *L = call->L;
    lua_pushinteger(L, length);
    if (!lua_next(L, -2)) /* a plain list ends here, and is not walked twice */
        return;
    lua_pop(L, 2);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        if (lua_type(L, -2) == LUA_TNUMBER &&
            (lua_tonumber(L, -2) > (double)length || lua_tonumber(L, -2) < 0))
            lm_raise(call, LUMET_ESCRIPT,
                     "this list ends at item %" PRId64
                     ", so the one at [%.17g] would be lost; fill "
                     "every place from 1, or use lumet.buffer(n)",
                     length, lua_tonumber(L, -2));
}

/* The length of the list on top of the stack. */
static int64_t list_length(lm_call *call) {
    lua_State *L = call->L;
    const int64_t length = (int64_t)lua_rawlen(L, -1);
    if (lua_rawgeti(L, -1, 0) != LUA_TNIL)
        lm_raise(call, LUMET_ESCRIPT,
                 "this table has an item at [0], which would be lost: Lua lists count from 1. For "
                 "an array that counts from 0, use lumet.buffer(n)");
    if (length == 0 && lua_next(L, -2))
        lm_raise(call, LUMET_ESCRIPT, "a list of numbers is needed, not a table with other keys%s",
                 lua_getmetatable(L, -3) ? "; if it is an accumulator, read it with :value()" : "");
    if (length > 0) {
        lua_pop(L, 1);
        refuse_gaps(call, length);
    }
    return length;
}

void lm_refuse_rounding(lm_call *call, int index) {
    const int64_t whole = lua_isinteger(call->L, index) ? lua_tointeger(call->L, index) : 0;
    if ((double)whole >= 0x1p63 || (int64_t)(double)whole != whole)
        lm_raise(call, LUMET_EVALUE,
                 "%" PRId64
                 " does not fit in float64 exactly; for ids, write lumet.tensor(values, \"int64\")",
                 whole);
}

typedef struct filling {
    lm_tensor *tensor; /* float64, or int64 if integers were asked for and all given are */
    int64_t filled;
    bool may_round, allows_booleans;
} filling;

typedef enum outcome { FILLED, HAS_FRACTIONS, HAS_TENSORS } outcome;

static outcome fill_number(lm_call *call, filling *into) {
    lua_State *L = call->L;
    const int type = lua_type(L, -1);
    if (type == LUA_TUSERDATA)
        return HAS_TENSORS;
    if (type != LUA_TNUMBER && !(type == LUA_TBOOLEAN && into->allows_booleans))
        lm_raise(call, LUMET_ESCRIPT, "item %" PRId64 " of the table is %s%s, not a number%s",
                 into->filled + 1, type == LUA_TNIL ? "" : "a ", lua_typename(L, type),
                 type == LUA_TBOOLEAN ? "; write 1 and 0, as in `test and 1 or 0`" : "");
    if (into->tensor->view.dtype == LUMET_INT64) {
        int is_whole = 0;
        ((int64_t *)into->tensor->view.data)[into->filled++] = lua_tointegerx(L, -1, &is_whole);
        return is_whole ? FILLED : HAS_FRACTIONS;
    }
    const double real = type == LUA_TBOOLEAN ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
    if (fabs(real) >= 0x1p53 && !into->may_round)
        lm_refuse_rounding(call, -1);
    ((double *)into->tensor->view.data)[into->filled++] = real;
    return FILLED;
}

static outcome fill(lm_call *call, filling *into, int axis) {
    lua_State *L = call->L;
    const lumet_view *view = &into->tensor->view;
    if (axis == view->rank)
        return fill_number(call, into);
    if (lua_type(L, -1) == LUA_TUSERDATA)
        return HAS_TENSORS;
    if (!lua_istable(L, -1) || list_length(call) != view->shape[axis])
        lm_raise(
            call, LUMET_ESHAPE,
            "the rows of the table differ in length; going by the first, its shape should be %s",
            LM_SHAPE_TEXT(*view));
    outcome result = FILLED;
    for (int64_t i = 1; result == FILLED && i <= view->shape[axis]; i++) {
        lua_rawgeti(L, -1, i);
        result = fill(call, into, axis + 1);
        lua_pop(L, 1);
    }
    return result;
}

static lm_shape table_shape(lm_call *call, int index) {
    lua_State *L = call->L;
    lm_shape shape = {0};
    for (lua_pushvalue(L, index); lua_istable(L, -1); lua_remove(L, -2)) {
        if (shape.rank == LUMET_MAX_RANK)
            lm_raise(call, LUMET_ESHAPE, "the table is nested more than %d deep", LUMET_MAX_RANK);
        shape.sizes[shape.rank++] = list_length(call);
        lua_rawgeti(L, -1, 1);
    }
    lua_pop(L, 1);
    return shape;
}

lm_tensor *lm_tensor_of_table(lm_call *call, int index, const lumet_dtype *dtype) {
    lua_State *L = call->L;
    /* A table that holds itself beside a tensor runs into this before it can exhaust the C stack.
     */
    if (lua_gettop(L) > 8 * LUMET_MAX_RANK || !lua_checkstack(L, 2 * LUMET_MAX_RANK + LUA_MINSTACK))
        lm_raise(call, LUMET_ESHAPE, "the table is nested more than %d deep", LUMET_MAX_RANK);
    index = lua_absindex(L, index);
    const lm_shape shape = table_shape(call, index);
    lumet_dtype held =
        dtype && !lm_is_float(*dtype) && *dtype != LUMET_BOOL ? LUMET_INT64 : LUMET_FLOAT64;
    for (;; held = LUMET_FLOAT64) {
        filling into = {lm_empty(call->context, held, shape.rank, shape.sizes), 0,
                        dtype && (lm_is_float(*dtype) || *dtype == LUMET_BOOL),
                        dtype && *dtype == LUMET_BOOL};
        lm_check(call, into.tensor);
        lua_pushvalue(L, index);
        const outcome result = fill(call, &into, 0);
        lua_pop(L, 1);
        if (result != HAS_FRACTIONS)
            return result == FILLED ? into.tensor : lm_join_list(call, index, 0, true);
    }
}

static lm_tensor *with_new_axis(lm_call *call, lm_tensor *part, const lm_tensor *first,
                                int64_t *axis) {
    const int rank = part->view.rank + 1;
    if (!lm_same_shape(&part->view, &first->view))
        lm_raise(call, LUMET_ESHAPE, "shapes %s and %s cannot be stacked: they must be the same",
                 LM_SHAPE_TEXT(first->view), LM_SHAPE_TEXT(part->view));
    if (*axis < -rank || *axis >= rank)
        lm_raise(call, LUMET_ESHAPE, "the result has %d axes, so none is axis %" PRId64, rank,
                 *axis);
    *axis += *axis < 0 ? rank : 0;
    int64_t shape[LUMET_MAX_RANK + 1];
    for (int i = 0; i < rank; i++)
        shape[i] = i == *axis ? 1 : part->dims[i - (i > *axis)];
    return lm_reshape(call->context, part, rank, shape);
}

/* A List or Window with no rows yet has shape (0), and must join rows of any shape. */
static void shape_empty_parts(lm_call *call, lm_tensor **parts, int64_t count, int64_t axis) {
    lm_shape shape = {0};
    for (int64_t i = 0; axis == 0 && i < count && shape.rank < 2; i++)
        shape = lm_shape_of(&parts[i]->view);
    shape.sizes[0] = 0;
    for (int64_t i = 0; shape.rank >= 2 && i < count; i++)
        if (parts[i]->view.rank == 1 && parts[i]->count == 0)
            lm_check(call, (parts[i] = lm_reshape(call->context, parts[i], shape.rank,
                                                  shape.sizes)) != NULL);
}

lm_tensor *lm_join_list(lm_call *call, int index, int64_t axis, bool new_axis) {
    lua_State *L = call->L;
    if (!lua_istable(L, index))
        lm_raise(call, LUMET_ESCRIPT, "a list of tensors is needed, as in lumet.concat({ a, b })");
    int64_t count = 0; /* { nil, x } has a gap that # may not see */
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        count++;
    if (count == 0)
        lm_raise(call, LUMET_ESHAPE, "the list is empty; it needs one tensor or more");
    const int64_t bytes = count * (int64_t)sizeof(lm_tensor *);
    const lm_tensor *room = lm_empty(call->context, LUMET_UINT8, 1, &bytes), *first = NULL;
    lm_check(call, room);
    lm_tensor **parts = room->view.data;
    for (int64_t i = 0; i < count; i++) {
        if (lua_rawgeti(L, index, i + 1) == LUA_TNIL)
            lm_raise(call, LUMET_ESCRIPT, "item %" PRId64 " of the list is nil; leave it out",
                     i + 1);
        lm_refuse_rounding(call, -1);
        lm_tensor *part = lua_type(L, -1) == LUA_TNUMBER
                              ? lm_number(call->context, lua_tonumber(L, -1))
                              : lm_tensor_argument(call, -1);
        lm_check(call, lm_temporary(call->context, part));
        if (lua_type(L, -1) == LUA_TNUMBER)
            lm_note_constant(call, part);
        first = first ? first : part;
        lm_check(call,
                 (parts[i] = new_axis ? with_new_axis(call, part, first, &axis) : part) != NULL);
        lua_pop(L, 1);
    }
    shape_empty_parts(call, parts, count, axis);
    int checked;
    lm_check(call, lm_check_axis(call->context, parts[0], axis, &checked));
    return lm_concat(call->context, parts, (size_t)count, checked);
}

static void push_rows(lm_call *call, lm_tensor *dense, int axis, int64_t *position) {
    lua_State *L = call->L;
    const int64_t length = dense->dims[axis];
    if (length > INT32_MAX)
        lm_raise(call, LUMET_ESHAPE, "shape %s is too large for a Lua table",
                 LM_SHAPE_TEXT(dense->view));
    lua_createtable(L, (int)length, 0);
    for (int64_t i = 1; i <= length; i++) {
        if (axis + 1 < dense->view.rank)
            push_rows(call, dense, axis + 1, position);
        else if (dense->view.dtype == LUMET_FLOAT64)
            lua_pushnumber(L, ((const double *)dense->view.data)[(*position)++]);
        else if (dense->view.dtype == LUMET_INT64 && !LM_LUAJIT)
            lua_pushinteger(L, ((const int64_t *)dense->view.data)[(*position)++]);
        else
            lm_push_element(call, dense, (*position)++);
        lua_rawseti(L, -2, i);
    }
}

void lm_push_table(lm_call *call, lm_tensor *tensor) {
    const lumet_dtype dtype = tensor->view.dtype;
    lm_tensor *dense = lm_dense(call->context, tensor,
                                lm_is_float(dtype)      ? LUMET_FLOAT64
                                : dtype == LUMET_UINT64 ? dtype
                                                        : LUMET_INT64);
    lm_check(call, dense);
    if (dense->view.rank == 0)
        lm_push_element(call, dense, 0);
    else
        push_rows(call, dense, 0, &(int64_t){0});
}
