---Root mean squared error.
---
---Formula: `sqrt(mean((p - y)^2))` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn root_mean_squared_error
---  keras.metrics RootMeanSquaredError: rmse(multioutput=pooled)
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Rmse: lumet.Metric
---@field options lumet.RegressionOptions
local Rmse = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options(),
  better = "lower",
})

function Rmse:reset()
  regression.check_options(self.options)
  self.squared_error = lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Rmse:update(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.squared_error:add((y_pred - y_true) ^ 2, weight)
end

---@return any
function Rmse:result()
  local rmse = self.squared_error:root()
  return regression.combine(regression.warn_of_nan(rmse), self.options)
end

return Rmse
