---The squared Frechet distance between normal fits to two sets of features; on Inception's, the FID.
---
---Formula: `|m1 - m2|^2 + trace(C1 + C2 - 2 * sqrt(C1 C2))`, with means `m` and covariances `C`.
---Inputs: features of real samples in y_true and of generated ones in y_pred, each (samples, features).
---Rows are not paired, and an update may give just one of the two. Weights count as repeats.
---Elsewhere:
---  torchmetrics FrechetInceptionDistance
---Differences: it takes the features, and runs no network.
local lumet = require("lumet")

local PANEL = 96

---@class lumet.FrechetDistance: lumet.Metric
local Frechet = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  better = "lower",
})

function Frechet:reset()
  self.real, self.generated = lumet.Moments(), lumet.Moments()
end

---@param moments lumet.Moments
---@param features lumet.Tensor?
---@param weight lumet.Tensor?
local function add(moments, features, weight)
  if features then
    assert(features:ndim() <= 2, "features must have shape (samples, features)")
    moments:add(features:reshape(#features, -1), weight)
  end
end

---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
function Frechet:update(y_true, y_pred, weight)
  add(self.real, y_true, weight)
  add(self.generated, y_pred, weight)
end

---A matrix R with R' R = covariance, by Cholesky's method with pivots, which allows any rank.
---@param covariance lumet.Tensor
---@return lumet.Tensor
local function root(covariance)
  local none, unexplained = lumet.zeros({ 1, #covariance }), covariance:diagonal()
  local rounding = unexplained * #covariance * 2 ^ -50
  local rows, latest = none, none
  for _ = 1, #covariance do
    unexplained = lumet.where(unexplained:gt(rounding), unexplained, 0)
    local pivot = unexplained:argmax()
    if unexplained[pivot] == 0 then
      break
    elseif #latest > PANEL then -- one product takes all of those out
      covariance, latest = covariance - latest:transpose():matmul(latest), none
    end
    local row = (covariance[pivot] - latest:take(pivot, 1):matmul(latest))
      / math.sqrt(unexplained[pivot])
    latest, unexplained = lumet.concat({ latest, row:expand_dims(0) }), unexplained - row ^ 2
    rows = lumet.concat({ rows, latest:slice(0, -1) })
  end
  return #rows > 1 and rows:slice(0, 1) or rows
end

---Each eigenvalue of M' M is good to the last place of the greatest, so a tiny one's root is not.
---Where that would show, the singular values are taken as lengths, which keeps their digits.
---@param matrix lumet.Tensor
---@return number
local function sum_of_singular_values(matrix)
  matrix = #matrix < matrix:size(1) and matrix:transpose() or matrix
  local squares = matrix:transpose():matmul(matrix)
  local eigenvalues = squares:eigvalsh():maximum(0)
  local roots = eigenvalues:sqrt()
  if ((eigenvalues + eigenvalues[-1] * 2 ^ -52):sqrt() - roots):sum() <= 1e-11 * roots:sum() then
    return roots:sum()
  end
  return matrix:matmul((select(2, squares:eigh()))):norm(0):sum()
end

---@return number
function Frechet:result()
  local spread = math.max(lumet.max((self.real:spread())), lumet.max((self.generated:spread())))
  local unit = lumet.regression.unit(spread)
  local a, b = self.real:value(unit), self.generated:value(unit)
  if not (a.weight > 1 and b.weight > 1) then
    return lumet.undefined("y_true and y_pred each need more than one sample")
  end
  assert(#a.mean == #b.mean, "y_true and y_pred must have the same number of features")
  local a_spread = a.covariance * (a.weight / (a.weight - 1))
  local b_spread = b.covariance * (b.weight / (b.weight - 1))
  local traces = (a_spread + b_spread):diagonal():sum()
  if lumet.isfinite(traces) == 0 then
    return lumet.undefined("a feature is NaN or infinite")
  end
  -- The trace of sqrt(C1 C2) is the sum of the singular values of R1 R2'.
  local shared = sum_of_singular_values(root(a_spread):matmul(root(b_spread):transpose()))
  local apart = (((a.mean - b.mean) * unit) ^ 2):sum()
  return math.max(0, apart + (traces - 2 * shared) * unit * unit)
end

return Frechet
