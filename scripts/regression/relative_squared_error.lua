---The squared error, relative to that of always predicting the mean: one minus R².
---
---Formula: `mean((p - y)^2) / var(y)` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  squared: false takes the square root of each output's score.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  torchmetrics RelativeSquaredError
---Differences: A constant y_true gives NaN, where torchmetrics divides by its epsilon.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.RelativeSquaredError: lumet.Metric
---@field options lumet.RegressionOptions
local RelativeSquaredError = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ squared = true }),
  better = "lower",
})

function RelativeSquaredError:reset()
  regression.check_options(self.options)
  self.targets, self.squared_error = lumet.Moments({ covariance = false }), lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function RelativeSquaredError:update(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.squared_error:add((y_pred - y_true) ^ 2, weight)
end

---@return any
function RelativeSquaredError:result()
  local unit = regression.units(self.targets:spread())
  local variance = self.targets:value(unit).variance
  local scores = lumet.where(variance, self.squared_error:over(unit, unit) / variance, 0 / 0)
  scores = regression.warn_of_nan(scores, "y_true does not vary")
  return regression.combine(self.options.squared and scores or lumet.sqrt(scores), self.options)
end

return RelativeSquaredError
