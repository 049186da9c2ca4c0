---D² of the pinball loss, or of absolute error: the share of it that is saved over the best
---constant.
---
---Formula: `1 - pinball(y, p) / pinball(y, quantile(y, alpha))` for each output
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken. Every row is kept.
---Options:
---  alpha: the quantile that y_pred aims at. At 0.5 the loss is the absolute error.
---  force_finite: whether a constant y_true scores 1 if it is met exactly and otherwise 0, in place
---    of NaN.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  sklearn d2_pinball_score
---  sklearn d2_absolute_error_score
---Differences: A constant y_true gives a warning, and with only one row, NaN.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.D2Pinball: lumet.Metric
---@field options lumet.RegressionOptions
local D2Pinball = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ alpha = 0.5, force_finite = true }),
  better = "higher",
})

---@param shortfall lumet.Tensor
---@param alpha number
---@return lumet.Tensor
local function pinball(shortfall, alpha)
  return (alpha * shortfall):maximum((alpha - 1) * shortfall)
end

function D2Pinball:reset()
  regression.check_options(self.options, { alpha = "fraction" })
  self.targets, self.loss = lumet.List(), lumet.Sum({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function D2Pinball:update(y_true, y_pred, weight)
  regression.expect_no_nan(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.loss:add(pinball(y_true - y_pred, self.options.alpha), weight)
end

---@return any
function D2Pinball:result()
  local options, weights = self.options, self.targets:weights()
  local unit, rows = regression.unit(weights), math.max(#weights, weights:sum())
  local total = (weights / unit):sum()
  local room = regression.unit(self.targets:value()) > 1 and 2 or 1 -- for the widest differences
  local baseline = regression.each_output(function(_, y)
    local best = regression.weighted_quantile(y, weights, options.alpha)
    return (weights / unit / total * pinball(
      y:astype("float64") / room - best / room,
      options.alpha
    )):sum()
  end, self.targets)
  local d2 =
    regression.skill(self.loss:over(unit, total, room), baseline, rows, options.force_finite)
  return regression.combine(d2, options)
end

return D2Pinball
