---What `require("lumet")` gives a Lua host: the library, with its functions and a collection's methods
---run in lumet's own locale and floating-point mode. Those written in C see to that themselves.
local core = require("lumet.core")
local lumet = require("lumet")
local collections = require("lumet.runtime.collection")

local Collection = getmetatable(collections.of(function() end, {}, "", "", {}))

for _, functions in ipairs({ lumet, Collection }) do
  for name, value in pairs(functions) do
    local may_be_lua = type(value) == "function" and name ~= "update" and not core.methods[name]
    if may_be_lua and debug.getinfo(value, "S").what == "Lua" then
      functions[name] = core.in_standard_modes(value)
    end
  end
end

return lumet
