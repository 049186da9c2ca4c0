---Pearson's correlation: how nearly y_pred is a straight-line function of y_true.
---
---Formula: `cov(y, p) / (std(y) std(p))`
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  axis: 0 correlates each output over the samples. Another axis correlates along it within each
---    sample, and takes the mean.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  scipy pearsonr
---  keras.metrics PearsonCorrelation: pearson(axis=-1)
---  torchmetrics PearsonCorrCoef
---Differences: There is no p-value. A constant input gives NaN.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Pearson: lumet.Metric
---@field options lumet.RegressionOptions
local Pearson = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ axis = 0 }),
  better = "higher",
})

---@param moments lumet.PairedMoments
---@return any
local function correlation(moments)
  local spread = lumet.sqrt(moments.x_variance) * lumet.sqrt(moments.y_variance)
  return lumet.clip(moments.covariance / spread, -1, 1)
end

function Pearson:reset()
  regression.check_options(self.options)
  self.over_samples, self.within_samples = lumet.Comoments(), lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Pearson:update(y_true, y_pred, weight)
  local axis = self.options.axis
  if axis == 0 then
    self.over_samples:add(regression.outputs(y_true, y_pred, weight, self.options))
  else
    self.within_samples:add(correlation(regression.comoments(y_true, y_pred, axis, "each")), weight)
  end
end

---@return any
function Pearson:result()
  local x_spread, y_spread = self.over_samples:spread()
  local moments = self.over_samples:value(regression.units(x_spread), regression.units(y_spread))
  local r = self.options.axis == 0 and correlation(moments) or self.within_samples:value()
  return regression.combine(regression.warn_of_nan(r, "an input does not vary"), self.options)
end

return Pearson
