---The root mean squared error, relative to the size or the spread of y_true.
---
---Formula: `rmse / divisor` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  normalization: the divisor: the `mean` of y_true, its `range`, its `std`, or its `l2` norm, in
---    which a weight counts as so many rows.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  torchmetrics NormalizedRootMeanSquaredError: nrmse(multioutput=raw_values)
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Nrmse: lumet.Metric
---@field options lumet.RegressionOptions
local Nrmse = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ normalization = "mean" }),
  better = "lower",
})

function Nrmse:reset()
  regression.check_options(self.options, { normalization = { "mean", "range", "std", "l2" } })
  self.squared_error = lumet.Mean({ axis = 0 })
  if self.options.normalization == "range" then
    self.least, self.greatest = lumet.Min({ axis = 0 }), lumet.Max({ axis = 0 })
  else
    self.targets = lumet.Moments({ covariance = false })
  end
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Nrmse:update(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.squared_error:add((y_pred - y_true) ^ 2, weight)
  if self.targets then
    self.targets:add(y_true, weight)
  else
    self.least:add(y_true, weight)
    self.greatest:add(y_true, weight)
  end
end

---@return any
function Nrmse:divisor()
  local normalization = self.options.normalization
  if normalization == "range" then
    return self.greatest:value() - self.least:value()
  end
  local targets, unit = self.targets:value(), regression.units(self.targets:spread())
  local std = lumet.sqrt(self.targets:value(unit).variance) * unit
  if normalization == "l2" then
    return lumet.stack({ targets.mean, std }):norm(0) * lumet.sqrt(targets.weight)
  end
  local is_rounding = lumet.le(lumet.abs(targets.mean), 1e-14 * std)
  return normalization == "std" and std or lumet.where(is_rounding, 0, targets.mean)
end

---@return any
function Nrmse:result()
  local divisor = self:divisor()
  local scores = lumet.where(divisor, self.squared_error:root() / divisor, 0 / 0)
  local cause = ("the %s of y_true is 0"):format(self.options.normalization)
  return regression.combine(regression.warn_of_nan(scores, cause), self.options)
end

return Nrmse
