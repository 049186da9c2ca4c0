-- References for the elementwise operations.
local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")
local scalar = require("tests.lua.naive.scalar")

local naive = {}

local function as(dtype, operand)
  return operand and array.convert(array.of(operand), dtype)
end

for name, formula in pairs(scalar) do
  naive[name] = function(a, b)
    local dtype = dtypes.arithmetic(a, b)
    return array.map(dtype, formula, as(dtype, a), as(dtype, b))
  end
end
naive.log_add_exp = nil

-- A number as two floats that add up to it exactly.
local function split(x, is_wanted)
  local is_integer = math.type and math.type(x) == "integer"
  local low = is_integer and (is_wanted or math.abs(x) >= 2 ^ 53) and x % 2048 or 0
  return (x - low) * 1.0, low
end

-- Where 64-bit integers take part, they are not rounded first.
local function exactly(name, formula)
  local rounded = naive[name]
  naive[name] = function(a, b)
    if dtypes.arithmetic(a, b) ~= "float64" then
      return rounded(a, b)
    end
    return array.map("float64", function(x, y)
      local is_long = select(2, split(x)) ~= 0 or select(2, split(y)) ~= 0
      return is_long and formula(x, y, a, b) or scalar[name](x * 1.0, y * 1.0)
    end, array.of(a), array.of(b))
  end
end

exactly("subtract", function(x, y)
  local x_high, x_low = split(x, math.type(y) == "integer")
  local y_high, y_low = split(y, math.type(x) == "integer")
  return (x_high - y_high) + (x_low - y_low)
end)

exactly("mod", function(x, y, a, b)
  local function is_whole(operand, value)
    if type(operand) == "number" then
      return math.type(value) == "integer" or value % 1 == 0 and math.abs(value) < 2 ^ 52
    end
    return dtypes.ranges[operand.dtype]
  end
  x, y = is_whole(a, x) and math.tointeger(x), is_whole(b, y) and math.tointeger(y)
  return x and y and y ~= 0 and (x % y == 0 and 0.0 * y or (x % y) * 1.0)
end)

for _, name in ipairs({ "maximum", "minimum" }) do
  naive[name] = function(a, b)
    local dtype = dtypes.chosen(a, b)
    return array.map(dtype, scalar[name], as(dtype, a), as(dtype, b))
  end
end

function naive.clip(x, low, high)
  return naive.minimum(naive.maximum(x, low), high)
end

function naive.where(mask, yes, no)
  local dtype = dtypes.chosen(yes, no)
  return array.map(dtype, function(truth, a, b)
    return truth ~= 0 and a or b
  end, mask, as(dtype, yes), as(dtype, no))
end

-- stylua: ignore
for name, holds in pairs({
  eq = function(a, b) return a == b end,
  ne = function(a, b) return a ~= b end,
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  gt = function(a, b) return a > b end,
  ge = function(a, b) return a >= b end,
  logical_and = function(a, b) return a ~= 0 and b ~= 0 end,
  logical_or = function(a, b) return a ~= 0 or b ~= 0 end,
  logical_not = function(a) return a == 0 end,
  isnan = function(a) return a ~= a end,
  isfinite = function(a) return math.abs(a) < math.huge end,
}) do
  naive[name] = function(a, b)
    if b and #name == 2 then
      a, b = array.comparable(a, b)
    end
    return array.map("bool", function(x, y) return holds(x, y) and 1 or 0 end, array.of(a), array.of(b))
  end
end

naive.astype = array.convert
naive.detach = array.of

return naive
