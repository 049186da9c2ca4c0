/* Time by line. A pass shares its time among the lines that made its steps; see pass.c. All other
 * time goes to the line that the script was on. */
#include "bind/binding.h"

#include "base/clock.h"

enum { MOST_LINES = 1 << 14 };

static const char lines_key[] = "lumet.profile";

typedef struct profile {
    double seconds[MOST_LINES]; /* first, for the context. Line 0 is for whatever has none. */
    uint32_t lines;
} profile;

void lm_charge_line(lua_State *L, lm_binding *binding) {
    lm_context *context = &binding->context;
    const double spent = lm_now() - context->charged_until;
    profile *found = (profile *)context->seconds_by_line;
    if (binding->limits.depth == 0)
        return;
    found->seconds[context->line] += spent;
    lua_getfield(L, LUA_REGISTRYINDEX, lines_key);
    lm_push_place(L);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL && found->lines + 1 < MOST_LINES) {
        lua_pushvalue(L, -2);
        lua_pushinteger(L, context->line = ++found->lines);
        lua_rawset(L, -5);
    } else {
        context->line = (uint32_t)lua_tointeger(L, -1);
    }
    lua_pop(L, 3);
    context->charged_until = lm_now();
}

/* core.start_profile() */
static int start_profile(lm_call *call) {
    lua_State *L = call->L;
    lua_newtable(L);
    profile *made = memset(lua_newuserdata(L, sizeof *made), 0, sizeof *made);
    lua_rawseti(L, -2, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, lines_key);
    call->context->seconds_by_line = made->seconds;
    call->binding->limits.profiles = true;
    lm_apply_limits(call);
    return 0;
}

/* core.profile(): seconds by place. */
static int read_profile(lm_call *call) {
    lua_State *L = call->L;
    lua_newtable(L);
    lua_getfield(L, LUA_REGISTRYINDEX, lines_key);
    for (lua_pushnil(L); lua_istable(L, 2) && lua_next(L, 2); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            lua_pushvalue(L, -2);
            lua_pushnumber(L, call->context->seconds_by_line[lua_tointeger(L, -2)]);
            lua_rawset(L, 1);
        }
    }
    lua_settop(L, 1);
    return 1;
}

const lm_function lm_profile_functions[] = {
    {"start_profile", start_profile}, {"profile", read_profile}, {NULL}};
