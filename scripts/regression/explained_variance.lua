---The share of the variance of y_true that is predicted, forgiving any constant bias.
---
---Formula: `1 - var(p - y) / var(y)` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  force_finite: whether a constant y_true scores 1 if it is met exactly and otherwise 0, in place
---    of NaN.
---  multioutput: `uniform_average` of the outputs' scores, `variance_weighted`, `raw_values` for
---    each one, or `pooled` to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn explained_variance_score
---  torchmetrics ExplainedVariance
---Differences: A constant y_true gives a warning, and with only one row, NaN.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Explained: lumet.Metric
---@field options lumet.RegressionOptions
local Explained = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ force_finite = true }),
  better = "higher",
})

function Explained:reset()
  regression.check_options(self.options, nil, true)
  self.targets = lumet.Moments({ covariance = false })
  self.errors = lumet.Moments({ covariance = false })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Explained:update(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.errors:add(y_pred - y_true, weight)
end

---@return any
function Explained:result()
  local unit = regression.units(self.targets:spread(), (self.errors:spread()))
  local variance, unexplained = self.targets:value(unit).variance, self.errors:value(unit).variance
  local rows = self.targets:has_several_rows() and 2 or 1
  local share = regression.skill(unexplained, variance, rows, self.options.force_finite)
  return regression.combine(share, self.options, regression.in_one_unit(variance, unit))
end

return Explained
