/* Lua is run in the standard modes of base/process.h, whatever the host has set for itself.
 *
 * A C host comes in through one door, which sees to that. A Lua host calls the library directly,
 * and an error would jump past the restoring, so its calls are made under pcall. */
#include "bind/binding.h"

int lm_pcall_in_standard_modes(lua_State *L, lm_binding *binding, int arguments, int results,
                               int handler) {
    if (binding->host_modes)
        return lua_pcall(L, arguments, results, handler);
    lm_modes hosts;
    lm_use_standard_modes(binding->host_modes = &hosts);
    const int status = lua_pcall(L, arguments, results, handler);
    lm_restore_modes(&hosts);
    binding->host_modes = NULL;
    return status;
}

int lm_call_in_standard_modes(lua_State *L, lm_binding *binding) {
    lua_insert(L, 1);
    if (binding->host_modes)
        lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    else if (lm_pcall_in_standard_modes(L, binding, lua_gettop(L) - 1, LUA_MULTRET, 0) != LUA_OK)
        return lua_error(L);
    return lua_gettop(L);
}

void lm_lend_modes(const lm_binding *binding) {
    if (binding->host_modes)
        lm_restore_modes(binding->host_modes);
}

void lm_reclaim_modes(const lm_binding *binding) {
    if (binding->host_modes)
        lm_use_standard_modes(binding->host_modes);
}

static int call_wrapped(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    return lm_call_in_standard_modes(L, lua_touserdata(L, lua_upvalueindex(2)));
}

/* core.in_standard_modes(fn): a function that calls it so. */
static int in_standard_modes(lm_call *call) {
    lua_settop(call->L, 1);
    lua_pushlightuserdata(call->L, call->binding);
    lua_pushcclosure(call->L, call_wrapped, 2);
    return 1;
}

const lm_function lm_mode_functions[] = {{"in_standard_modes", in_standard_modes}, {NULL}};
