/* A host with a Lua of its own, which may be 5.4 or LuaJIT. It uses the module, then an engine. */
#include <lumet.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static void run(lua_State *L, const char *program) {
    if (luaL_dostring(L, program))
        puts(lua_tostring(L, -1));
}

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    run(L, "print(_VERSION)");
#ifndef WITHOUT_MODULE
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "preload");
    lua_pushcfunction(L, lumet_open_module);
    lua_setfield(L, -2, "lumet");
    run(L, "local mse = require('lumet').new('mse') mse:update({ 1, 2 }, { 2, 5 })\n"
           "print(('%g'):format(mse:result()))");
#endif

    const int64_t rows = 2;
    const lumet_input batch[] = {{"y_true", {(double[]){1, 2}, LUMET_FLOAT64, 1, &rows}},
                                 {"y_pred", {(double[]){2, 5}, LUMET_FLOAT64, 1, &rows}}};
    lumet_engine *engine = lumet_open(NULL);
    lumet_metric *mse;
    const char *json;
    if (!engine || lumet_metric_load(engine, "mse", &mse) || lumet_metric_update(mse, batch, 2) ||
        lumet_metric_result_json(mse, &json))
        json = lumet_last_error(engine);
    puts(json);
    lumet_close(engine);
    lua_close(L);
    return 0;
}
