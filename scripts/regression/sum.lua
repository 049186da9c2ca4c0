---The sum of any values, such as losses that were computed elsewhere.
---
---Formula: `sum(w * x)`
---Inputs: the values are y_pred, or y_true if it comes alone. Weights are taken.
---Elsewhere:
---  keras.metrics Sum
---  torchmetrics SumMetric
local lumet = require("lumet")

---@class lumet.SumOfValues: lumet.Metric
local Sum = lumet.metric({ inputs = { y_true = "numbers", y_pred = "numbers" } })

function Sum:reset()
  self.values = lumet.Sum()
end

---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
function Sum:update(y_true, y_pred, weight)
  self.values:add(assert(y_pred or y_true, "give the values as y_pred"), weight)
end

---@return number
function Sum:result()
  return lumet.regression.warn_of_nan(self.values:value())
end

return Sum
