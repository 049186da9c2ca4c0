/* What require("lumet") calls, in Lua 5.4 and in LuaJIT. */
#include "bind/binding.h"

__attribute__((visibility("default"))) int luaopen_lumet(lua_State *L);

int luaopen_lumet(lua_State *L) {
    return lm_open_module(L);
}
