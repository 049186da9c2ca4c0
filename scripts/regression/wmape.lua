---Weighted mean absolute percentage error: the total error as a share of the total true size.
---
---Formula: `sum(|p - y|) / sum(|y|)`
---Inputs: numbers, in one shape. Weights are taken.
---Elsewhere:
---  torchmetrics WeightedMeanAbsolutePercentageError
---Differences: Where y_true is all 0 the result is NaN; torchmetrics divides by 1.17e-6.
local lumet = require("lumet")

---@class lumet.Wmape: lumet.Metric
local Wmape = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  better = "lower",
})

function Wmape:reset()
  self.error, self.size = lumet.Sum(), lumet.Sum()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Wmape:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  self.error:add((y_pred - y_true):abs(), weight)
  self.size:add(y_true:abs(), weight)
end

---@return number
function Wmape:result()
  local share = self.size:root() == 0 and 0 / 0 or self.error:over(self.size)
  return lumet.regression.warn_of_nan(share, "y_true is all 0")
end

return Wmape
