---The median of the absolute errors, which outliers do not move.
---
---Formula: `median(|p - y|)` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken. Every row is kept.
---Options:
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn median_absolute_error
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.MedianError: lumet.Metric
---@field options lumet.RegressionOptions
local MedianError = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options(),
  better = "lower",
})

function MedianError:reset()
  regression.check_options(self.options)
  self.errors = lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function MedianError:update(y_true, y_pred, weight)
  regression.expect_no_nan(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.errors:add((y_pred - y_true):abs(), weight)
end

---@return any
function MedianError:result()
  local medians = regression.each_output(function(weights, errors)
    return regression.weighted_quantile(errors, weights, 0.5)
  end, self.errors)
  return regression.combine(regression.warn_of_nan(medians), self.options)
end

return MedianError
