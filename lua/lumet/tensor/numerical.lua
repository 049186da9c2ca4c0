---Running products, interpolation, triangles and distances, made of other operations. Each is also a method.
local core = require("lumet.core")

local ops, tensor = core.methods, core.tensor

---@class lumet.Numerical
local numerical = {}

---@param x lumet.Tensor
---@return string
local function shape_text(x)
  return "(" .. table.concat({ x:shape() }, ", ") .. ")"
end

---The product of each element and all before it, in float64.
---@param x lumet.Operand
---@param axis? integer By default the last.
---@return lumet.Tensor
function numerical.cumprod(x, axis)
  x, axis = tensor(x), axis or -1
  local has_fault = x:isfinite():logical_not():cumsum(axis)
  local is_first = core.iota({ x:shape() }, axis % x:ndim()):eq(0)
  local products = ops.where(is_first, x, 0):linear_scan(x, axis)
  -- In a scan a zero beats NaN and infinity, which in a product it must not.
  return ops.where(products:eq(0):logical_and(has_fault), 0 / 0, products)
end

---The broken line through the points `(xp, fp)`, at each `x`. Beyond its ends it is level.
---@param x lumet.Operand
---@param xp lumet.Operand Ascending. Where it repeats, the last of those points counts.
---@param fp lumet.Operand
---@return any
function numerical.interp(x, xp, fp)
  xp, fp = tensor(xp), tensor(fp)
  if xp:ndim() ~= 1 or fp:ndim() ~= 1 or #xp ~= #fp or #xp == 0 then
    local message = "xp and fp must list the same points, one or more, not have shapes %s and %s"
    core.fail(message:format(shape_text(xp), shape_text(fp)), "shape")
  end
  core.expect(xp:isfinite(), "xp is %s, but must be finite", xp)
  local flat = ops.reshape(x, -1)
  local after = xp:searchsorted(flat, "right")
  local low, high = (after - 1):maximum(0), after:minimum(#xp - 1)
  local is_between = low:lt(high)
  local share = ops.where(is_between, flat - xp:take(low), 0):astype("float64")
    / ops.where(is_between, xp:take(high) - xp:take(low), 1)
  local start, stop = fp:take(low):astype("float64"), fp:take(high):astype("float64")
  local rise = stop - start -- exact on a level stretch, but it may not be finite
  local blend = ops.where(share, (1 - share) * start + share * stop, start)
  local values = ops.where(rise:isfinite(), start + share * rise, blend)
  values = ops.where(flat:isnan(), 0 / 0, values)
  return ops.ndim(x) == 0 and values[0] or values:reshape({ ops.shape(x) })
end

---Matrices with zeros above a diagonal.
---@param x lumet.Operand
---@param k? integer That diagonal: by default 0, the main one; -1 is the one below it.
---@return lumet.Tensor
function numerical.tril(x, k)
  x, k = tensor(x), k or 0
  if x:ndim() < 2 then
    core.fail("a matrix is needed, not shape " .. shape_text(x), "shape")
  elseif type(k) ~= "number" or k % 1 ~= 0 then
    core.fail("k must be a whole number, not " .. tostring(k))
  end
  local shape = { x:shape() }
  local above = core.iota(shape, #shape - 1) - core.iota(shape, #shape - 2)
  return ops.where(above:le(k), x, core.full(shape, 0, x:dtype()))
end

---@param x lumet.Tensor
---@return lumet.Tensor
local function directions(x)
  return x / x:norm(-1, true)
end

---From the differences of each pair, along the last axis.
---@type table<string, fun(gaps: lumet.Tensor): lumet.Tensor>
local DISTANCES = {
  euclidean = function(gaps)
    return gaps:norm(-1)
  end,
  sqeuclidean = function(gaps)
    return gaps:square():sum(-1)
  end,
  cosine = function(gaps)
    return gaps:square():sum(-1) / 2
  end,
  manhattan = function(gaps)
    return gaps:abs():sum(-1)
  end,
  chebyshev = function(gaps)
    return gaps:abs():max(-1):astype("float64")
  end,
}
local NAMED_POWERS = { "manhattan", "euclidean", [math.huge] = "chebyshev" }

---@param gaps lumet.Tensor
---@param power number
---@return lumet.Tensor
local function minkowski(gaps, power)
  local sizes = gaps:abs():astype("float64")
  local greatest = sizes:detach():max(-1, true) -- so that no power overflows
  local unit = ops.where(greatest:gt(0):logical_and(greatest:isfinite()), greatest, 1)
  return ((sizes / unit) ^ power):sum(-1) ^ (1 / power) * unit:squeeze(-1)
end

---The distance from each row of `a` to each row of `b`. Leading axes hold separate sets of rows.
---@param a lumet.Operand `(..., n, features)`
---@param b lumet.Operand `(..., m, features)`
---@param metric? string|number euclidean (the default), sqeuclidean, manhattan, chebyshev, cosine, or a Minkowski power.
---@return lumet.Tensor distances `(..., n, m)`
function numerical.cdist(a, b, metric)
  a, b, metric = tensor(a), tensor(b), NAMED_POWERS[metric] or metric or "euclidean"
  if a:ndim() < 2 or a:ndim() ~= b:ndim() or a:size(-1) ~= b:size(-1) then
    local message =
      "shapes %s and %s are not (n, features) and (m, features), after any leading axes"
    core.fail(message:format(shape_text(a), shape_text(b)), "shape")
  elseif not (DISTANCES[metric] or type(metric) == "number" and metric > 0) then
    local message =
      "the metric is euclidean, sqeuclidean, manhattan, chebyshev, cosine or a power above 0, not %s"
    core.fail(message:format(tostring(metric)))
  elseif metric == "cosine" then
    a, b = directions(a), directions(b)
  end
  local gaps = a:expand_dims(-2) - b:expand_dims(-3)
  return type(metric) == "number" and minkowski(gaps, metric) or DISTANCES[metric](gaps)
end

return numerical
