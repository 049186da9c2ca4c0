---Makes a function public, and has it refuse any argument that it has no parameter for.
local core = require("lumet.core")

---@generic F: function
---@param name string
---@param fn F
---@return F
return function(name, fn)
  local info = debug.getinfo(fn, "u")
  return core.public(name, fn, not info.isvararg and info.nparams or nil)
end
