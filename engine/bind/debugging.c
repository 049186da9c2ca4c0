/* What --profile and --explain need: the lines that nodes come from, time by line, a record of what
 * is run, and the rewrites' switches. */
#include "bind/binding.h"

#include "base/clock.h"
#include "state/lifetime.h"

enum { MOST_LINES = 1 << 14 };

static const char places_key[] = "lumet.places", seconds_key[] = "lumet.seconds";

/* A table of places by number, from 1, and of their numbers by place. */
static void push_places(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, places_key);
    if (!lua_isnil(L, -1))
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, places_key);
}

void lm_note_line(lua_State *L, lm_binding *binding) {
    push_places(L);
    const int places = lua_gettop(L);
    const lua_Integer next = (lua_Integer)lua_rawlen(L, places) + 1;
    lm_push_place(L);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, places) == LUA_TNIL && next < MOST_LINES) {
        lua_pushvalue(L, places + 1);
        lua_rawseti(L, places, next);
        lua_pushvalue(L, places + 1);
        lua_pushinteger(L, next);
        lua_rawset(L, places);
        lua_pushinteger(L, next);
    }
    binding->context.line = (uint32_t)lua_tointeger(L, -1);
    lua_settop(L, places - 1);
}

/* A pass shares its own time among the lines that made it; see exec/pass.c. */
void lm_charge_line(lua_State *L, lm_binding *binding) {
    lm_context *context = &binding->context;
    if (binding->limits.depth == 0)
        return;
    context->seconds_by_line[context->line] += lm_now() - context->charged_until;
    lm_note_line(L, binding);
    context->charged_until = lm_now();
}

/* core.start_profile() */
static int start_profile(lm_call *call) {
    const size_t bytes = MOST_LINES * sizeof(double);
    double *seconds = memset(lua_newuserdata(call->L, bytes), 0, bytes);
    lua_setfield(call->L, LUA_REGISTRYINDEX, seconds_key);
    call->context->seconds_by_line = seconds;
    call->binding->limits.profiles = true;
    lm_apply_limits(call);
    return 0;
}

/* core.profile(): seconds by place. */
static int read_profile(lm_call *call) {
    lua_State *L = call->L;
    const double *seconds = call->context->seconds_by_line;
    push_places(L);
    lua_newtable(L);
    for (lua_Integer line = 1; seconds && line <= (lua_Integer)lua_rawlen(L, -2); line++) {
        lua_rawgeti(L, -2, line);
        lua_pushnumber(L, seconds[line]);
        lua_rawset(L, -3);
    }
    return 1;
}

static int places(lm_call *call) {
    push_places(call->L);
    return 1;
}

/* core.note_lines() */
static int note_lines(lm_call *call) {
    call->binding->notes_lines = true;
    return 0;
}

/* core.record(on): gives what has been recorded since the last call, if that switched it on. */
static int record(lm_call *call) {
    lm_binding *binding = call->binding;
    FILE **stream = &call->context->explanation;
    const bool on = lua_toboolean(call->L, 1), was_on = *stream;
    if (was_on) {
        fclose(*stream);
        *stream = NULL;
        lua_pushlstring(call->L, binding->explained, binding->explained_length);
    }
    free(binding->explained);
    binding->explained = NULL;
    if (on && !(*stream = open_memstream(&binding->explained, &binding->explained_length)))
        lm_raise(call, LUMET_ENOMEM, "out of memory");
    binding->notes_lines |= on;
    return was_on;
}

/* core.switch_off(names): gives the names of all the rewrites. */
static int switch_off(lm_call *call) {
    lm_switch_off(call->context, lua_tostring(call->L, 1));
    lua_newtable(call->L);
    for (int i = 0; i < LM_REWRITE_COUNT; i++) {
        lua_pushstring(call->L, lm_rewrites[i].name);
        lua_rawseti(call->L, -2, i + 1);
    }
    return 1;
}

const lm_function lm_debugging_functions[] = {
    {"start_profile", start_profile},
    {"profile", read_profile},
    {"places", places},
    {"note_lines", note_lines},
    {"record", record},
    {"switch_off", switch_off},
    {NULL},
};
