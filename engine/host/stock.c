/* The catalogue of stock metrics. What a call gives is held by one Lua value in the registry. */
#include "host/engine.h"

static const char latest_answer[] = "lumet.stock";

typedef struct question {
    lumet_engine *engine;
    const char *text, *source;
    const lumet_stock *found;
    size_t count;
} question;

/* Leaves the answer on the stack too. */
static void ask(lua_State *L, const question *asked, const char *function) {
    lm_push_host_function(asked->engine, function);
    lua_pushstring(L, asked->text);
    lua_call(L, 1, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, latest_answer);
}

static void run_search(lm_call *call, void *argument) {
    question *asked = argument;
    lua_State *L = call->L;
    ask(L, asked, "search_stock");
    const size_t count = lua_rawlen(L, -1);
    lumet_stock *found = lua_newuserdata(L, count * sizeof *found);
    lua_setfield(L, -2, "structures");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        found[i] = (lumet_stock){lm_text_field(L, "name"), lm_text_field(L, "field"),
                                 lm_text_field(L, "summary"), lm_text_field(L, "elsewhere")};
        lua_pop(L, 1);
    }
    asked->found = found;
    asked->count = count;
}

lumet_status lumet_stock_search(lumet_engine *engine, const char *word, const lumet_stock **found,
                                size_t *count) {
    question asked = {engine, word ? word : ""};
    const lumet_status status = lm_protect(engine, run_search, &asked);
    *found = asked.found;
    *count = asked.count;
    return status;
}

static void run_source(lm_call *call, void *argument) {
    question *asked = argument;
    ask(call->L, asked, "stock_source");
    asked->source = lua_tostring(call->L, -1);
}

lumet_status lumet_stock_source(lumet_engine *engine, const char *name, const char **source) {
    question asked = {engine, name};
    const lumet_status status = lm_protect(engine, run_source, &asked);
    *source = asked.source;
    return status;
}
