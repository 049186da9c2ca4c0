/* Results as C structures. Their memory belongs to Lua values, which one table keeps alive. */
#include "host/engine.h"

#include "graph/read.h"

/* Pops a value into the table at `anchors`. */
static void anchor(lua_State *L, int anchors) {
    lua_rawseti(L, anchors, (lua_Integer)lua_rawlen(L, anchors) + 1);
}

static lumet_value *new_values(lua_State *L, int anchors, size_t count) {
    lumet_value *values = lua_newuserdata(L, count * sizeof *values);
    anchor(L, anchors);
    return values;
}

/* Pops a number, a tensor, or a list of { name, value }. */
static lumet_value pop_value(lm_call *call, int anchors, const char *name) {
    lua_State *L = call->L;
    lumet_value value = {.name = name, .is_table = lua_istable(L, -1)};
    luaL_checkstack(L, LUA_MINSTACK, "the result is nested too deeply");
    if (value.is_table) {
        value.field_count = lua_rawlen(L, -1);
        lumet_value *fields = new_values(L, anchors, value.field_count);
        for (size_t i = 0; i < value.field_count; i++) {
            lua_rawgeti(L, -1, (lua_Integer)i + 1);
            lua_rawgeti(L, -1, 1);
            lua_rawgeti(L, -2, 2);
            fields[i] = pop_value(call, anchors, lua_tostring(L, -2));
            lua_pop(L, 2);
        }
        value.fields = fields;
    } else if (lua_type(L, -1) == LUA_TSTRING) {
        value.text = lua_tostring(L, -1);
    } else {
        lm_tensor *tensor = lm_as_read(call, lm_tensor_argument(call, -1));
        const lumet_dtype dtype = tensor->view.dtype;
        tensor =
            lm_dense(call->context, tensor,
                     lm_is_float(dtype) || dtype == LUMET_UINT64 ? lm_lane(dtype) : LUMET_INT64);
        lm_push_tensor(call, tensor);
        anchor(L, anchors);
        value.array = tensor->view;
    }
    anchor(L, anchors);
    return value;
}

const lumet_value *lm_convert_value(lm_call *call) {
    lua_State *L = call->L;
    lua_newtable(L);
    lua_insert(L, -2);
    const int anchors = lua_gettop(L) - 1;
    lumet_value *value = new_values(L, anchors, 1);
    *value = pop_value(call, anchors, NULL);
    return value;
}

const lumet_value *lm_export_value(lm_call *call, int *keeper) {
    const lumet_value *value = lm_convert_value(call);
    lm_keep_latest(call->L, keeper);
    return value;
}

const char *lm_text_field(lua_State *L, const char *name) {
    lua_getfield(L, -1, name);
    const char *text = lua_tostring(L, -1);
    lua_pop(L, 1);
    return text;
}
