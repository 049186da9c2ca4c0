---Finds where two values differ: results, options or states.
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")

local ops = core.methods

local differ = {}

---How a field is written after its table's name.
---@param key any
---@return string
function differ.field(key)
  if type(key) == "string" then
    return key:find("^[%a_][%w_]*$") and "." .. key or ("[%q]"):format(key)
  end
  return ("[%s]"):format(tostring(key))
end

---@param value any
---@return boolean
local function is_array(value)
  local class = getmetatable(value)
  return type(value) == "number" or class == "lumet.Tensor" or class == "lumet.Buffer"
end

---@param a lumet.Operand
---@param b lumet.Operand
---@param tolerance { relative: number, floor: number }
---@return boolean
local function arrays_agree(a, b, tolerance)
  if table.concat({ ops.shape(a) }, " ") ~= table.concat({ ops.shape(b) }, " ") then
    return false
  end
  local agree = ops.logical_or(ops.eq(a, b), ops.logical_and(ops.isnan(a), ops.isnan(b)))
  if tolerance.relative > 0 then
    local size = ops.maximum(ops.abs(a), ops.abs(b))
    local close = ops.lt(ops.abs(ops.subtract(a, b)), tolerance.relative * (size + tolerance.floor))
    agree = ops.logical_or(agree, close)
  end
  return ops.item(ops.all(agree)) == 1
end

---@param a any
---@param b any
---@param tolerance { relative: number, floor: number }
---@param seen table<table, table>
---@return string? path
---@return any a
---@return any b
local function compare(a, b, tolerance, seen)
  if rawequal(a, b) then
    return nil
  elseif is_array(a) and is_array(b) then
    return not arrays_agree(a, b, tolerance) and "" or nil, a, b
  elseif accumulators.is_one(a) and accumulators.is_one(b) then
    return compare(accumulators.pack(a), accumulators.pack(b), tolerance, seen) and "" or nil, a, b
  elseif core.fields_of(a) and core.fields_of(b) then
    local own, other = core.fields_of(a), core.fields_of(b)
    local path = compare(
      { own.offsets, own.items },
      { other.offsets, other.items },
      tolerance,
      seen
    )
    return path and "", a, b
  elseif type(a) ~= "table" or type(b) ~= "table" then
    return "", a, b
  elseif rawequal(seen[a], b) then
    return nil
  end
  seen[a] = b
  for _, side in ipairs({ a, b }) do
    for key in next, side do
      if rawequal(side, a) or rawget(a, key) == nil then
        local path, left, right = compare(rawget(a, key), rawget(b, key), tolerance, seen)
        if path then
          return differ.field(key) .. path, left, right
        end
      end
    end
  end
end

---NaN equals NaN, and a tensor equals any with the same shape and numbers.
---@param a any
---@param b any
---@param tolerance? number Relative, or for numbers below `floor` relative to that.
---@param floor? number By default 0.001.
---@return string? path To the first difference, as in ".users[7]"; nil if there is none.
---@return any a What each has there.
---@return any b
function differ.find(a, b, tolerance, floor)
  return compare(a, b, { relative = tolerance or 0, floor = floor or 1e-3 }, {})
end

return differ
