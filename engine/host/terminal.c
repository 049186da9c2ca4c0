#include "host/terminal.h"

#include "host/engine.h"

static void push_function(lua_State *L, const char *name) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lumet.tools.terminal");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

static const lm_console *console_of(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(1));
}

static int read_line(lua_State *L) {
    bool interrupted = false;
    const char *line =
        console_of(L)->read(lm_binding_of(L)->user, luaL_checkstring(L, 1), &interrupted);
    if (interrupted)
        lua_pushboolean(L, false);
    else
        lua_pushstring(L, line);
    return 1;
}

static int write_line(lua_State *L) {
    console_of(L)->write(lm_binding_of(L)->user, luaL_checkstring(L, 1));
    return 0;
}

static int show_progress(lua_State *L) {
    console_of(L)->progress(lm_binding_of(L)->user, luaL_checknumber(L, 1));
    return 0;
}

static int remember(lua_State *L) {
    console_of(L)->remember(lm_binding_of(L)->user, luaL_checkstring(L, 1));
    return 0;
}

static void run_attach(lm_call *call, void *argument) {
    lua_State *L = call->L;
    const lm_console *console = argument;
    const lua_CFunction callbacks[] = {read_line, write_line, show_progress, remember};
    const char *const names[] = {"attended", "debugs", "pictures", "colour", "watched"};
    const bool settings[] = {console->attended, console->debugs, console->pictures, console->colour,
                             console->watched};
    push_function(L, "attach");
    for (size_t i = 0; i < LM_LENGTH(callbacks); i++) {
        lua_pushlightuserdata(L, argument);
        lua_pushcclosure(L, callbacks[i], 1);
    }
    lua_newtable(L);
    for (size_t i = 0; i < LM_LENGTH(names); i++) {
        lua_pushboolean(L, settings[i]);
        lua_setfield(L, -2, names[i]);
    }
    lua_call(L, 5, 0);
    call->binding->is_eager = console->debugs;
}

lumet_status lm_attach_console(lumet_engine *engine, const lm_console *console) {
    return lm_protect(engine, run_attach, (void *)console);
}

typedef struct request {
    lm_question question;
    lm_host_batch batch;
    const char *answer;
} request;

static void run_question(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    const lm_question *question = &task->question;
    push_function(L, question->function);
    if (question->metric)
        lua_rawgeti(L, LUA_REGISTRYINDEX, question->metric->collection);
    for (size_t i = 0; i < LM_LENGTH(question->words) && question->words[i]; i++)
        lua_pushstring(L, question->words[i]);
    if (question->has_batch)
        lm_push_batch(call, &task->batch);
    lua_call(L, lua_gettop(L) - 1, 1);
    task->answer = lua_tostring(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, "lumet.answer");
}

/* With no arena, since one of these may come in the middle of a batch, or last for a whole REPL. */
lumet_status lm_ask_terminal(lumet_engine *engine, lm_question question, const char **answer) {
    request task = {question, {question.inputs, question.count}};
    const lumet_status status = lm_protect(engine, run_question, &task);
    lm_return_buffer(engine->binding, task.batch.borrowed);
    if (answer)
        *answer = task.answer;
    return status;
}
