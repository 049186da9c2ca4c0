/* A host with a Lua of its own, which may be 5.4 or LuaJIT. */
#include <lumet.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static const char program[] = "print(_VERSION) local mse = require('lumet').new('mse')\n"
                              "mse:update({ 1, 2 }, { 2, 5 }) print(('%g'):format(mse:result()))";

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "preload");
    lua_pushcfunction(L, lumet_open_module);
    lua_setfield(L, -2, "lumet");
    if (luaL_dostring(L, program))
        puts(lua_tostring(L, -1));

    lumet_engine *engine = lumet_open(NULL);
    puts(engine ? "an engine" : lumet_last_error(NULL));
    lumet_close(engine);
    lua_close(L);
    return 0;
}
