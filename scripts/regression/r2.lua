---R², the coefficient of determination: the share of the variance of y_true that is predicted.
---
---Formula: `1 - mean((p - y)^2) / var(y)` for each output; adjusted, `1 - (1 - R²) (n - 1) / (n -
---regressors - 1)`
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  force_finite: whether a constant y_true scores 1 if it is met exactly and otherwise 0, in place
---    of NaN.
---  regressors: how many features the model used, for the adjusted R². Its `n` is the total weight.
---  multioutput: `uniform_average` of the outputs' scores, `variance_weighted`, `raw_values` for
---    each one, or `pooled` to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn r2_score
---  keras.metrics R2Score
---  torchmetrics R2Score
---Differences: A constant y_true gives a warning, and with only one row, NaN. Keras
---counts elements, not rows, for `n`.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.R2: lumet.Metric
---@field options lumet.RegressionOptions
local R2 = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ force_finite = true, regressors = 0 }),
  better = "higher",
})

function R2:reset()
  regression.check_options(self.options, { regressors = "not_negative" }, true)
  self.targets = lumet.Moments({ covariance = false })
  self.squared_error = lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function R2:update(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.squared_error:add((y_pred - y_true) ^ 2, weight)
end

---@return any
function R2:result()
  local unit = regression.units(self.targets:spread(), self.squared_error:root())
  local targets, options = self.targets:value(unit), self.options
  local n, variance = targets.weight, targets.variance
  local loss, rows = self.squared_error:over(unit, unit), self.targets:has_several_rows() and 2 or 1
  local r2 = regression.skill(loss, variance, rows, options.force_finite)
  if options.regressors > 0 and lumet.min(n) <= options.regressors + 1 then
    r2 = r2 * lumet.undefined("the adjusted R² needs more rows than regressors + 1")
  elseif options.regressors > 0 then
    r2 = 1 - (1 - r2) * ((n - 1) / (n - options.regressors - 1))
  end
  return regression.combine(r2, options, regression.in_one_unit(variance, unit))
end

return R2
