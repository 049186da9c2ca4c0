-- Runs specs under this interpreter, whatever `busted` itself would use. From the top folder:
--   lua5.4 tests/busted.lua tests/lua/metric_spec.lua
local folder = rawget(_G, "jit") and "/luajit/?.so;" or "/lua/?.so;"
package.cpath = (os.getenv("LUMET_BUILD") or "build") .. folder .. package.cpath
package.path = "./?.lua;" .. package.path

-- Busted's insulation would open the module anew for each file.
if table.concat(arg, " "):find("tests/lua") then
  require("lumet")
end

if rawget(_G, "jit") then -- what the specs use of Lua 5.4, as far as LuaJIT's numbers allow
  table.insert(arg, "--exclude-tags=lua54")
  -- luacheck: push ignore 122
  math.mininteger, math.maxinteger = 1 - 2 ^ 53, 2 ^ 53 - 1
  function math.tointeger(x)
    return x % 1 == 0 and math.abs(x) < 2 ^ 63 and x or nil
  end
  function table.pack(...)
    return { n = select("#", ...), ... }
  end
  table.unpack = rawget(_G, "unpack")
  -- luacheck: pop
end
require("busted.runner")({ standalone = false })
