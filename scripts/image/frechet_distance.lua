---The squared Frechet distance between normal fits to two sets of features; on Inception's, the FID.
---
---Formula: `|m1 - m2|^2 + trace(C1 + C2 - 2 * sqrt(C1 C2))`, with means `m` and covariances `C`.
---Inputs: features of real samples in y_true and of generated ones in y_pred, each (samples, features).
---Rows are not paired, and an update may give just one of the two. Weights count as repeats.
---Elsewhere:
---  torchmetrics FrechetInceptionDistance
---Differences: it takes the features, and runs no network.
local lumet = require("lumet")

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
  local rows, unexplained = lumet.zeros({ 1, #covariance }), covariance:diagonal()
  local rounding = unexplained * #covariance * 2 ^ -50
  for _ = 1, #covariance do
    unexplained = lumet.where(unexplained:gt(rounding), unexplained, 0)
    local pivot = unexplained:argmax()
    if unexplained[pivot] == 0 then
      break
    end
    local row = (covariance[pivot] - rows:take(pivot, 1):matmul(rows))
      / math.sqrt(unexplained[pivot])
    rows, unexplained = lumet.concat({ rows, row:expand_dims(0) }), unexplained - row ^ 2
  end
  return rows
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
  -- The trace of sqrt(C1 C2) is the sum of the singular values of R1 R2'. Taken as lengths, not as
  -- roots of eigenvalues, the small ones keep their digits.
  local product = root(a_spread):matmul(root(b_spread):transpose())
  local _, directions = product:transpose():matmul(product):eigh()
  local shared = product:matmul(directions):norm(0):sum()
  local apart = (((a.mean - b.mean) * unit) ^ 2):sum()
  return math.max(0, apart + (traces - 2 * shared) * unit * unit)
end

return Frechet
