-- Runs specs under this interpreter, whatever `busted` itself would use. From the top folder:
--   lua5.4 tests/busted.lua tests/lua/metric_spec.lua
local folder = rawget(_G, "jit") and "/luajit/?.so;" or "/lua/?.so;"
package.cpath = (os.getenv("LUMET_BUILD") or "build") .. folder .. package.cpath
package.path = "./?.lua;" .. package.path

-- Busted's insulation would open the module anew for each file.
if table.concat(arg, " "):find("tests/lua") then
  require("lumet")
end
require("busted.runner")({ standalone = false })
