/* Raising errors and passing on messages, with the script's own line in front. */
#include "bind/binding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lm_refuse_surplus(lm_call *call, int most) {
    for (int index = most + 1; index <= lua_gettop(call->L); index++)
        if (!lua_isnil(call->L, index))
            lm_raise(call, LUMET_ESCRIPT,
                     "it was given %d argument%s more than it takes; the manual lists those",
                     lua_gettop(call->L) - most, lua_gettop(call->L) - most > 1 ? "s" : "");
}

/* Stands between a script and a function of the Lua library. Unlike a Lua function, it leaves the
 * script's frame on the stack even in a tail call. */
static int call_library_function(lua_State *L) {
    if (lua_isnumber(L, lua_upvalueindex(4)) &&
        lua_gettop(L) > lua_tointeger(L, lua_upvalueindex(4))) {
        lm_call call = lm_begin_call(L, lua_touserdata(L, lua_upvalueindex(3)), NULL);
        lm_refuse_surplus(&call, (int)lua_tointeger(L, lua_upvalueindex(4)));
    }
    lua_pushvalue(L, lua_upvalueindex(2));
    return lm_call_in_standard_modes(L, lua_touserdata(L, lua_upvalueindex(3)));
}

const char *lm_push_place(lua_State *L) {
    const char *called = NULL;
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Slf", &frame);
        if (lua_tocfunction(L, -1) == call_library_function) {
            lua_getupvalue(L, -1, 1);
            called = lua_tostring(L, -1);
            lua_pop(L, 1);
        }
        lua_pop(L, 1);
        if (frame.currentline > 0 && !lm_is_library(&frame)) {
            lua_pushfstring(L,
                            "%s:%d: ", frame.source[0] == '@' ? frame.source + 1 : frame.short_src,
                            frame.currentline);
            return called;
        }
    }
    lua_pushliteral(L, "");
    return called;
}

static const char *find_place(void *L) {
    lm_push_place(L);
    return lua_tostring(L, -1);
}

lm_placer lm_placer_for(const lm_call *call) {
    return (lm_placer){find_place, call->L};
}

const char *lm_spelling(const char *name) {
    static const char *const operators[][2] = {{"__add", "+"}, {"__sub", "-"},  {"__mul", "*"},
                                               {"__div", "/"}, {"__pow", "^"},  {"__mod", "%"},
                                               {"__unm", "-"}, {"__idiv", "//"}};
    for (size_t i = 0; name && i < LM_LENGTH(operators); i++)
        if (strcmp(name, operators[i][0]) == 0)
            return operators[i][1];
    return name && name[0] != '_' ? name : NULL;
}

_Noreturn static void raise_message(lm_call *call, lumet_status status, const char *message) {
    lua_State *L = call->L;
    lm_drain(call->context, call->mark);
    call->binding->raised = status;
    const char *called = lm_push_place(L), *name = called ? called : lm_spelling(call->name);
    if (name)
        lua_pushfstring(L, "in '%s': %s", name, message);
    else
        lua_pushstring(L, message);
    lua_concat(L, 2);
    lua_error(L);
    __builtin_unreachable();
}

void lm_raise(lm_call *call, lumet_status status, const char *format, ...) {
    char message[sizeof call->context->error.message];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.*): it forgets va_start in a file's second build */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    raise_message(call, status, message);
}

void lm_raise_core_error(lm_call *call) {
    const lm_error *error = &call->context->error;
    if (!error->placed)
        raise_message(call, error->status, error->message);
    lm_drain(call->context, call->mark);
    call->binding->raised = error->status;
    lua_pushstring(call->L, error->message);
    lua_error(call->L);
    __builtin_unreachable();
}

/* core.fail(message, kind) */
static int fail(lm_call *call) {
    static const char *const kinds[] = {"script", "usage", "file", "shape", NULL};
    static const lumet_status statuses[] = {LUMET_ESCRIPT, LUMET_EUSAGE, LUMET_EFILE, LUMET_ESHAPE};
    call->name = NULL;
    raise_message(call, statuses[luaL_checkoption(call->L, 2, "script", kinds)],
                  luaL_checkstring(call->L, 1));
}

static int place(lm_call *call) {
    lm_push_place(call->L);
    return 1;
}

static int send_message(lm_call *call) {
    const char *message = luaL_checkstring(call->L, 1);
    if (call->binding->muted)
        return 0;
    lm_lend_modes(call->binding);
    call->binding->on_message(call->binding->user, call->variant, message);
    lm_reclaim_modes(call->binding);
    return 0;
}

/* core.mute(on), or with nothing only asks. Gives whether it was. */
static int mute(lm_call *call) {
    const bool was = call->binding->muted;
    if (!lua_isnoneornil(call->L, 1))
        call->binding->muted = lua_toboolean(call->L, 1);
    lua_pushboolean(call->L, was);
    return 1;
}

/* core.public(name, fn, most_arguments) */
static int make_public(lm_call *call) {
    lua_settop(call->L, 3);
    lua_pushlightuserdata(call->L, call->binding);
    lua_insert(call->L, 3);
    lua_pushcclosure(call->L, call_library_function, 4);
    return 1;
}

/* core.set_helper(name, value) */
static int set_helper(lm_call *call) {
    static const char *const names[] = {[LM_EXPLAIN_MISSING_METHOD] = "explain_missing_method",
                                        [LM_EXPLAIN_ERROR] = "explain_error",
                                        [LM_READ_EXTRA] = "read_extra",
                                        [LM_NO_EXTRA] = "no_extra",
                                        [LM_NOTES] = "notes",
                                        [LM_COLUMNS] = "columns",
                                        [LM_HELPER_COUNT] = NULL};
    const int helper = luaL_checkoption(call->L, 1, NULL, names);
    lua_settop(call->L, 2);
    call->binding->helpers[helper] = luaL_ref(call->L, LUA_REGISTRYINDEX);
    return 0;
}

const lm_function lm_message_functions[] = {
    {"fail", fail}, {"place", place},        {"print", send_message, 0}, {"warn", send_message, 1},
    {"mute", mute}, {"public", make_public}, {"set_helper", set_helper}, {NULL},
};
