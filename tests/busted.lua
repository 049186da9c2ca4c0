-- Runs specs under this interpreter, whatever `busted` itself would use. From the top folder:
--   lua5.4 tests/busted.lua tests/lua/metric_spec.lua
package.cpath = (os.getenv("LUMET_BUILD") or "build") .. "/lua/?.so;" .. package.cpath
package.path = "./?.lua;" .. package.path

-- Busted's insulation would open the module anew for each file.
if not table.concat(arg, " "):find("tests/cli") then
  require("lumet")
end
require("busted.runner")({ standalone = false })
