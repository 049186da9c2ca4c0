---Keeping squares and products within the range of float64, by dividing by a power of two. That
---changes no digit.
local core = require("lumet.core")

local ops = core.methods

local MODERATE = 2 ^ 40

local scales = {}

---For each size, a power of two near it; or 1 if it is moderate, 0 or not finite.
---@param sizes lumet.Operand
---@return any
function scales.unit_near(sizes)
  if type(sizes) == "number" and sizes >= 1 / MODERATE and sizes <= MODERATE then
    return 1
  end
  local is_tiny = ops.logical_and(ops.gt(sizes, 0), ops.lt(sizes, 1 / MODERATE))
  local is_huge = ops.logical_and(ops.isfinite(sizes), ops.gt(sizes, MODERATE))
  local exponents = ops.minimum(ops.floor(ops.log2(ops.astype(sizes, "float64"))), 1023)
  return ops.where(ops.logical_or(is_tiny, is_huge), ops.power(2, exponents), 1)
end

---A constant to divide `x` by: one number, or with `axes` a tensor in which those have length 1.
---@param x lumet.Operand
---@param axes? lumet.Axes
---@return any
function scales.unit(x, axes)
  if ops.size(x) == 0 then
    return 1
  end
  return scales.unit_near(ops.max(ops.abs(ops.detach(x)), axes, axes ~= nil))
end

---One unit for each pair of vectors along the last axis.
---@param a lumet.Tensor
---@param b lumet.Tensor
---@return any
function scales.common_unit(a, b)
  return scales.unit(a:abs():maximum(b:abs()), -1)
end

return scales
