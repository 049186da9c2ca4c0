/* What require("lumet") calls, in Lua 5.4 and in LuaJIT. */
#include "bind/binding.h"

#include <unistd.h>

__attribute__((visibility("default"))) int luaopen_lumet(lua_State *L);

int luaopen_lumet(lua_State *L) {
    luaL_checkversion(L);
    lm_open_lumet(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lumet.runtime.module");
    lua_call(L, 1, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    lua_getfield(L, -1, "lumet.core");
    lua_pushboolean(L, isatty(STDIN_FILENO) && isatty(STDERR_FILENO));
    lua_setfield(L, -2, "on_terminal");
    lua_pop(L, 2);
    return 1;
}
