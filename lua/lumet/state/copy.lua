---Copies a metric's state, so that nothing done to one changes the other.
local accumulators = require("lumet.accumulators")
local core = require("lumet.core")

---Tensors and functions never change, so they are shared. Tables keep their metatables.
---@generic T
---@param value T
---@param copies? table<any, any> Each original's copy so far, which keeps shared parts shared.
---@return T
local function copy(value, copies)
  local kind = type(value)
  if kind ~= "table" and kind ~= "userdata" then
    return value
  end
  copies = copies or {}
  if copies[value] then
    return copies[value]
  elseif accumulators.is_one(value) then
    copies[value] = accumulators.unpack(accumulators.pack(value))
  elseif getmetatable(value) == "lumet.Buffer" then
    copies[value] = core.buffer(value)
  elseif kind == "table" then
    local twin = {}
    copies[value] = twin
    for key, item in next, value do
      twin[copy(key, copies)] = copy(item, copies)
    end
    debug.setmetatable(twin, debug.getmetatable(value))
  end
  return copies[value] or value
end

return copy
