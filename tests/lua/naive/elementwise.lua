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
