---Lin's concordance correlation: how nearly y_pred lies on the line y_pred = y_true.
---
---Formula: `2 cov(y, p) / (var(y) + var(p) + (mean(y) - mean(p))^2)`
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken.
---Options:
---  axis: 0 correlates each output over the samples. Another axis correlates along it within each
---    sample, and takes the mean.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  keras.metrics ConcordanceCorrelation: concordance_correlation(axis=-1)
---  torchmetrics ConcordanceCorrCoef
---Differences: Moments are divided by n, as Lin and Keras have it; torchmetrics divides by n - 1.
---Keras adds 1e-7 to the divisor.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Concordance: lumet.Metric
---@field options lumet.RegressionOptions
local Concordance = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ axis = 0 }),
  better = "higher",
})

---@param moments lumet.PairedMoments
---@return any
local function correlation(moments)
  local bias = moments.x_mean - moments.y_mean
  return 2 * moments.covariance / (moments.x_variance + moments.y_variance + bias ^ 2)
end

function Concordance:reset()
  regression.check_options(self.options)
  self.over_samples, self.within_samples = lumet.Comoments(), lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Concordance:update(y_true, y_pred, weight)
  local axis = self.options.axis
  if axis == 0 then
    self.over_samples:add(regression.outputs(y_true, y_pred, weight, self.options))
  else
    self.within_samples:add(
      correlation(regression.comoments(y_true, y_pred, axis, "together")),
      weight
    )
  end
end

---@return any
function Concordance:result()
  local means = self.over_samples:value()
  local spread = lumet.maximum(self.over_samples:spread())
  local moments =
    self.over_samples:value(regression.units(spread, lumet.abs(means.x_mean - means.y_mean)))
  local r = self.options.axis == 0 and correlation(moments) or self.within_samples:value()
  return regression.combine(regression.warn_of_nan(r, "the inputs are one constant"), self.options)
end

return Concordance
