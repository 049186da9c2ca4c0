rockspec_format = "3.0"
package = "lumet"
version = "scm-1"
source = { url = "file://." } -- for `luarocks make`, in a checkout
description = { summary = "Metrics and losses written in Lua", license = "MIT" }
dependencies = { "lua >= 5.1, < 5.5" } -- 5.4, or LuaJIT 2.1
build = {
  type = "command",
  build_command = [[
    type="$(LUMET_BUILD_TYPE)" &&
    cmake -B build/rock -DCMAKE_BUILD_TYPE="${type:-Release}" -DLUMET_ROCK_HEADERS="$(LUA_INCDIR)" &&
    cmake --build build/rock --parallel 2 --target lumet_module_rock]],
  install = { lib = { lumet = "build/rock/rock/lumet.so" } },
}
