---Losses that compare vectors, which lie along the last axis.
local core = require("lumet.core")
local scales = require("lumet.tensor.scales")

local ops = core.methods

---@class lumet.VectorLosses
local vectors = {}

---`x` with the axis that holds its vectors last, in float64 so that no square overflows.
---@param x lumet.Tensor
---@param axis integer
---@return lumet.Tensor
function vectors.vectors(x, axis)
  if x:ndim() < 2 or x:size(axis) and axis % x:ndim() == 0 then
    local message =
      "each sample must be a vector along axis %d, and axis 0 hold the samples, but the shape is (%s)"
    core.fail(message:format(axis, table.concat({ x:shape() }, ", ")), "shape")
  end
  return x:moveaxis(axis, -1):astype("float64")
end

---@param lengths lumet.Tensor
---@return lumet.Tensor lengths 1 for a vector of zeros, which so stays zero and can still learn.
local function divisors(lengths)
  return ops.where(lengths:eq(0), 1, lengths)
end

---@param a lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor aa
---@return lumet.Tensor bb
---@return lumet.Tensor ab
local function products(a, b)
  return a:square():sum(-1, true), b:square():sum(-1, true), (a * b):sum(-1, true)
end

---@param a lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor cosines 0 where either vector is zero.
function vectors.cosines(a, b)
  local aa, bb, ab = products(a, b)
  if not (core.are_narrow(a, b) or core.are_moderate(aa, bb, ab)) then
    aa, bb, ab = products(a / scales.unit(a, -1), b / scales.unit(b, -1))
  end
  return (ab / (divisors(aa:sqrt()) * divisors(bb:sqrt()))):squeeze(-1)
end

---The rows of a matrix at length 1, and zeros for those with weight 0 that are not finite.
---@param x lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function vectors.unit_rows(x, weight)
  if x:ndim() ~= 2 then
    local shape = table.concat({ x:shape() }, ", ")
    core.fail(("embeddings must have shape (samples, features), not (%s)"):format(shape), "shape")
  end
  x = weight and ops.where(x:isfinite():all(1, true):logical_or(core.line_up(weight, x)), x, 0) or x
  return (x:astype("float64") / divisors(x:norm(-1, true))):astype((x * 1):dtype())
end

---One weight for each row, for a loss that couples the rows.
---@param weight lumet.Tensor?
---@param rows integer
---@return lumet.Tensor
function vectors.row_weights(weight, rows)
  local ones = core.full(rows, 1)
  return weight and core.line_up(weight, ones) * ones or ones
end

return vectors
