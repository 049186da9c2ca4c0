---D² of the Tweedie deviance: the share of it that is saved over predicting the mean.
---
---Formula: `1 - deviance(y, p) / deviance(y, mean(y))` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken. Their range is that of `tweedie_deviance`.
---Options:
---  power: 0 for normal, 1 for Poisson, 2 for gamma, 3 for inverse Gaussian; nothing between 0 and
---    1.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn d2_tweedie_score
---Differences: scikit-learn takes one output only, and divides by zero where y_true is constant;
---here that is NaN.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.D2Tweedie: lumet.Metric
---@field options lumet.RegressionOptions
local D2Tweedie = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ power = 0 }),
  better = "higher",
})

---Half the deviance is the gap at y_true between this convex function and its tangent at y_pred.
---From the mean, the tangents add up to its value there, so no row need be kept.
---@param y any
---@param power number
---@return any
local function potential(y, power)
  if power == 1 then
    return lumet.xlogy(y, y)
  elseif power == 2 then
    return -lumet.log(y)
  end
  return lumet.relu(y) ^ (2 - power) / ((1 - power) * (2 - power))
end

function D2Tweedie:reset()
  regression.check_options(self.options, { power = "number" })
  local power = self.options.power
  assert(power <= 0 or power >= 1, "the option power must be 0 or less, or 1 or more")
  self.targets = lumet.Moments({ covariance = false })
  self.deviance, self.potential = lumet.Mean({ axis = 0 }), lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function D2Tweedie:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local power, expect = self.options.power, lumet.losses.expect
  if power ~= 0 then
    expect(weight, y_pred:gt(0), "y_pred is %s, but must be above 0 unless power is 0", y_pred)
  end
  if power >= 1 then
    local message = "y_true is %s, but must be 0 or more from power 1, and above 0 from power 2"
    expect(weight, power < 2 and y_true:ge(0) or y_true:gt(0), message, y_true)
  end
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  if power == 0 then
    return self.deviance:add((y_pred - y_true) ^ 2, weight)
  end
  local y, m = y_true:astype("float64"), y_pred:astype("float64") -- the terms nearly cancel
  local slope = power == 1 and m:log() + 1 or m ^ (1 - power) / (1 - power)
  self.deviance:add(2 * (potential(y, power) - potential(m, power) - slope * (y - m)), weight)
  self.potential:add(potential(y, power), weight)
end

---@return any
function D2Tweedie:result()
  local targets, power = self.targets:value(), self.options.power
  local unit = regression.units((self.targets:spread()))
  local loss, baseline = self.deviance:over(unit, unit), self.targets:value(unit).variance
  if power ~= 0 then
    -- Both grow as unit ^ (2 - power), which may not fit in float64; its fourth root does.
    unit = (power == 1 or power == 2) and 1 or regression.units(targets.mean)
    local q = unit ^ ((2 - power) / 4)
    local gap = self.potential:over(q, q, q, q) - potential(targets.mean / unit, power)
    local is_defined = lumet.logical_and(baseline, lumet.gt(targets.mean, 0))
    loss, baseline = self.deviance:over(q, q, q, q), lumet.where(is_defined, 2 * gap, 0)
  end
  local d2 = regression.skill(loss, baseline, targets.weight, false)
  return regression.combine(d2, self.options)
end

return D2Tweedie
