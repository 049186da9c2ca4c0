#include "host/engine.h"

#include "base/threads.h"

#include <dlfcn.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

const char *lumet_version(void) {
    return LUMET_VERSION;
}

static void drop_message(void *user LM_UNUSED, int is_warning LM_UNUSED,
                         const char *text LM_UNUSED) {}

static int open_libraries(lua_State *L) {
    lumet_engine *engine = lua_touserdata(L, 1);
    luaL_checkversion(L);
    luaL_openlibs(L);
    engine->binding = lm_open_lumet(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lumet.runtime.host");
    lua_call(L, 1, 1);
    engine->host = luaL_ref(L, LUA_REGISTRYINDEX);
    return 0;
}

static void apply_limits(lm_call *call, void *argument LM_UNUSED) {
    lm_apply_limits(call);
}

/* In a process that runs LuaJIT or an older Lua, the functions that it shares with 5.4 are its. */
static bool has_one_lua(void) {
    const union {
        void (*function)(void);
        void *address;
    } shared = {(void (*)(void))lua_settop}, own = {(void (*)(void))lua_setwarnf};
    Dl_info first, second;
    return !dladdr(shared.address, &first) || !dladdr(own.address, &second) ||
           first.dli_fbase == second.dli_fbase;
}

static const char other_lua[] =
    "this process runs another Lua than 5.4, which liblumet would call "
    "by mistake; use require(\"lumet\") there, or give liblumet a Lua of its own";

int lumet_open_module(lua_State *L) {
    if (has_one_lua())
        return lm_open_module(L);
    lua_pushstring(L, other_lua); /* every Lua has these two, so they are the host's */
    return lua_error(L);
}

lumet_engine *lumet_open(const lumet_config *given) {
    if (!has_one_lua())
        return NULL;
    lumet_config config = {0};
    if (given)
        memcpy(&config, given, given->size < sizeof config ? given->size : sizeof config);
    lumet_engine *engine = calloc(1, sizeof *engine);
    if (!engine || !(engine->L = lua_newstate(lm_lua_allocate, &engine->memory))) {
        lumet_close(engine);
        return NULL;
    }
    lua_pushcfunction(engine->L, open_libraries);
    lua_pushlightuserdata(engine->L, engine);
    if (lua_pcall(engine->L, 1, 0, 0) != LUA_OK) {
        lumet_close(engine);
        return NULL;
    }
    lua_gc(engine->L, LUA_GCGEN, 0, 0); /* nearly every tensor dies within its update */
    engine->trusted = config.trusted;
    engine->binding->on_message = config.on_message ? config.on_message : drop_message;
    engine->binding->user = config.user;
    engine->binding->limits.seconds = config.time_limit;
    engine->binding->limits.megabytes = config.memory_limit;
    engine->binding->limits.should_stop = config.should_stop;
    if (lm_protect(engine, apply_limits, NULL) != LUMET_OK) {
        lumet_close(engine);
        return NULL;
    }
    if (config.threads > 0)
        engine->binding->context.threads = (int)lm_min(config.threads, LM_MAX_THREADS);
    return engine;
}

void lumet_close(lumet_engine *engine) {
    if (!engine || lm_is_torn(engine))
        return;
    if (engine->L)
        lua_close(engine->L);
    lm_pool_empty(&engine->memory);
    free(engine->message);
    free(engine);
}

const char *lumet_last_error(const lumet_engine *engine) {
    if (!engine)
        return has_one_lua() ? "there was not enough memory, or a limit was negative" : other_lua;
    if (lm_is_torn(engine))
        return "another thread was using this engine when the process forked, so the child cannot; "
               "fork while it is idle, or open a new one in the child";
    return engine->message ? engine->message : "out of memory";
}
const char *lumet_instruction_set(const lumet_engine *engine) {
    return engine->binding->context.kernels->name;
}
int lumet_threads(const lumet_engine *engine) {
    return engine->binding->context.threads;
}

typedef struct protected_call {
    lumet_engine *engine;
    lm_action *action;
    void *argument;
} protected_call;

static int run_action(lua_State *L) {
    const protected_call *task = lua_touserdata(L, 1);
    lua_pop(L, 1);
    lm_call call = lm_begin_call(L, task->engine->binding, NULL);
    task->action(&call, task->argument);
    lm_end_call(&call);
    return 0;
}

static lumet_status protect(lumet_engine *engine, lm_action *action, void *argument) {
    lua_State *L = engine->L;
    protected_call task = {engine, action, argument};
    const size_t mark = engine->binding->context.temporaries.count;
    engine->binding->raised = LUMET_ESCRIPT;
    lua_pushcfunction(L, run_action);
    lua_pushlightuserdata(L, &task);
    const int status = lm_pcall_in_standard_modes(L, engine->binding, 1, 0, 0);
    if (status == LUA_OK)
        return LUMET_OK;
    free(engine->message);
    engine->message =
        strdup(lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1)
                                              : "a script raised an error that is not text");
    lua_pop(L, 1);
    lm_drain(&engine->binding->context, mark);
    return status == LUA_ERRMEM ? LUMET_ENOMEM : engine->binding->raised;
}

lumet_status lm_protect(lumet_engine *engine, lm_action *action, void *argument) {
    if (lm_is_torn(engine))
        return LUMET_EUSAGE;
    const unsigned outer = lm_begin_use(engine);
    const lumet_status status = protect(engine, action, argument);
    engine->busy_in = outer;
    return status;
}

void lm_push_host_function(const lumet_engine *engine, const char *name) {
    lua_rawgeti(engine->L, LUA_REGISTRYINDEX, engine->host);
    lua_getfield(engine->L, -1, name);
    lua_remove(engine->L, -2);
}

/* This allocates nothing, and so cannot raise. */
void lm_let_go(const lumet_engine *engine, const int references[3]) {
    for (int i = 0; i < 3 && !lm_is_torn(engine); i++)
        luaL_unref(engine->L, LUA_REGISTRYINDEX, references[i]);
}

void lm_keep_latest(lua_State *L, int *keeper) {
    const int reference = luaL_ref(L, LUA_REGISTRYINDEX);
    luaL_unref(L, LUA_REGISTRYINDEX, *keeper);
    *keeper = reference;
}
