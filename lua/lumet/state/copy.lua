---Copies a metric's state, so that nothing done to one changes the other.
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")

local IS_OBJECT = { table = true, userdata = true }
local type = type

---Tensors and functions never change, so they are shared. Tables keep their metatables.
---@generic T
---@param value T
---@param copies? table<any, any> Each original's copy so far, which keeps shared parts shared.
---@return T
local function copy(value, copies)
  local kind = type(value)
  if not IS_OBJECT[kind] then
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
      twin[IS_OBJECT[type(key)] and copy(key, copies) or key] = IS_OBJECT[type(item)]
          and copy(item, copies)
        or item
    end
    debug.setmetatable(twin, debug.getmetatable(value))
  end
  return copies[value] or value
end

return copy
