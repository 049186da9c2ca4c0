---What `require("lumet")` gives a Lua host: the library, with its functions and a runner's methods
---run in lumet's own locale and floating-point mode. Those written in C see to that themselves.
local core = require("lumet.core")
local lumet = require("lumet.init")

local Runner = getmetatable(require("lumet.runner").of(function() end, {}, "", "", {}))

for _, functions in ipairs({ lumet, Runner }) do
  for name, value in pairs(functions) do
    if
      type(value) == "function"
      and debug.getinfo(value, "S").what == "Lua"
      and name ~= "update"
    then
      functions[name] = core.in_standard_modes(value)
    end
  end
end

return lumet
