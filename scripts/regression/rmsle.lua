---Root mean squared logarithmic error.
---
---Formula: `sqrt(mean((log(1 + p) - log(1 + y))^2))` for each output
---Inputs: numbers above -1, in one shape. A matrix has an output in each column; any other shape is
---one output. Weights are taken.
---Options:
---  clip_below: raises lower values to this one, in place of refusing those of -1 or less.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn root_mean_squared_log_error
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Rmsle: lumet.Metric
---@field options lumet.RegressionOptions
local Rmsle = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ clip_below = lumet.optional }),
  better = "lower",
})

function Rmsle:reset()
  regression.check_options(self.options, { clip_below = "number" })
  self.squared_error = lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Rmsle:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local squared = regression.log_error(y_true, y_pred, weight, self.options.clip_below) ^ 2
  local columns, _, lined_up = regression.outputs(squared, squared, weight, self.options)
  self.squared_error:add(columns, lined_up)
end

---@return any
function Rmsle:result()
  local rmsle = self.squared_error:root()
  return regression.combine(regression.warn_of_nan(rmsle), self.options)
end

return Rmsle
