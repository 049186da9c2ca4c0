---Tensors as text, cut short when they are large.
local core = require("lumet.core")

local SHOWN_IN_FULL, SHOWN_BRIEFLY, EDGE = 200, 30, 3

local display = {}

---The positions to show along an axis, with false for the gap.
---@param length integer
---@param cut boolean
---@return (integer|false)[]
local function shown_positions(length, cut)
  local positions = {}
  local gap = cut and length > 2 * EDGE
  for i = 1, gap and 2 * EDGE + 1 or length do
    positions[i] = (not gap or i <= EDGE) and i - 1 or i > EDGE + 1 and length - 2 * EDGE - 2 + i
  end
  return positions
end

---@param x lumet.Tensor
---@param shape integer[]
---@param axis integer From 1.
---@param start integer Where this part starts among those of its axis, in C order.
---@param is_brief boolean?
---@return string
local function part(x, shape, axis, start, is_brief)
  if axis > #shape then
    local element = core.describe(x, start)
    return is_brief and element:find(".", 1, true) and ("%.5g"):format(tonumber(element)) or element
  end
  local items = {}
  for i, position in
    ipairs(shown_positions(shape[axis], x:size() > (is_brief and SHOWN_BRIEFLY or SHOWN_IN_FULL)))
  do
    items[i] = position and part(x, shape, axis + 1, start * shape[axis] + position, is_brief)
      or "..."
  end
  local between = axis == #shape and ", " or ",\n" .. (" "):rep(#"tensor(" + axis)
  return "[" .. table.concat(items, between) .. "]"
end

---@param value lumet.Operand
---@param is_brief boolean?
---@return string
local function spelled(value, is_brief)
  local x = core.tensor(value)
  local shape = { x:shape() }
  local elements = x:size() == 0 and "[]" or part(x, shape, 1, 0, is_brief)
  return ("tensor(%s, shape=(%s), %s)"):format(elements, table.concat(shape, ", "), x:dtype())
end

---@param value lumet.Operand
---@return string
function display.tensor(value)
  return spelled(value)
end

---With fewer elements, and those rounded.
---@param value lumet.Operand
---@return string
function display.briefly(value)
  return spelled(value, true)
end

return display
