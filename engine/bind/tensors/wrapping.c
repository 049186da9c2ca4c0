/* Arrays in a LuaJIT host's own memory. lua/lumet/tensor/ffi.lua makes them. */
#include "bind/metrics/instance.h"

#include "state/batch.h"

typedef struct wrapped {
    lumet_view view;
    int64_t shape[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
} wrapped;

/* core.wrap(address, dtype, shape, strides, owner). The address is that of a `void *[1]`. */
static int wrap(lm_call *call) {
    lua_State *L = call->L;
    lua_settop(L, 5);
    const lumet_dtype dtype = lm_dtype_argument(call, 2);
    const lm_shape shape = lm_list_argument(call, 3, false, "each length"),
                   strides = lua_isnil(L, 4) ? shape : lm_list_argument(call, 4, false, "a stride");
    if (strides.rank != shape.rank)
        lm_raise(call, LUMET_ESHAPE, "give one stride for each of the %d axes", shape.rank);
    wrapped *made = lm_push_object(call, LM_WRAPPED, sizeof *made);
    memcpy(made->shape, shape.sizes, sizeof made->shape);
    memcpy(made->strides, strides.sizes, sizeof made->strides);
    made->view = (lumet_view){*(void *const *)lua_topointer(L, 1), dtype, shape.rank, made->shape,
                              lua_isnil(L, 4) ? NULL : made->strides};
    lm_check(call, lm_borrow(call->context, &made->view, NULL)); /* to refuse a bad view now */
    lua_pushvalue(L, 5);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static int call_on_borrowed(lua_State *L) {
    lm_storage *borrowed = lua_touserdata(L, 1);
    lua_remove(L, 1);
    lm_call call = lm_begin_call(L, lm_binding_of(L), NULL);
    for (int index = 2; index <= lua_gettop(L); index++) {
        const lumet_view *view = lm_to_object(&call, index, LM_WRAPPED);
        if (view) {
            lm_push_tensor(&call, lm_borrow(call.context, view, borrowed));
            lua_replace(L, index);
        }
    }
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    for (int index = 1; index <= lua_gettop(L); index++)
        lm_keep_value(&call, index, false);
    return lua_gettop(L);
}

/* core.lend(fn, ...): calls it with tensors that read the wrapped arguments where they lie. */
static int lend(lm_call *call) {
    lua_State *L = call->L;
    const int count = lua_gettop(L);
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
    lua_pushcfunction(L, call_on_borrowed);
    lm_storage *borrowed = lm_storage_borrow(&call->context->heap);
    lm_check(call, borrowed);
    lua_pushlightuserdata(L, borrowed);
    for (int index = 1; index <= count; index++) /* the originals keep the memory alive */
        lua_pushvalue(L, index);
    const int status = lua_pcall(L, count + 1, LUA_MULTRET, 0);
    lm_return_buffer(call->binding, borrowed);
    return status == LUA_OK ? lua_gettop(L) - count : lua_error(L);
}

/* core.era(): the address of the binding's era. */
static int era(lm_call *call) {
    lua_pushlightuserdata(call->L, &call->binding->era);
    return 1;
}

const lm_function lm_wrapping_functions[] = {{"wrap", wrap}, {"lend", lend}, {"era", era}, {NULL}};
