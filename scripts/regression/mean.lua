---The mean of any values, such as losses that were computed elsewhere.
---
---Formula: `sum(w * x) / sum(w)`
---Inputs: the values are y_pred, or y_true if it comes alone. Weights are taken.
---Elsewhere:
---  keras.metrics Mean
---  torchmetrics MeanMetric
---Differences: those take the weights second. Here that place is a label's or a prediction's, so write `sample_weight=`.
local lumet = require("lumet")

---@class lumet.MeanOfValues: lumet.Metric
local Mean = lumet.metric({ inputs = { y_true = "numbers", y_pred = "numbers" } })

function Mean:reset()
  self.values = lumet.Mean()
end

---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
function Mean:update(y_true, y_pred, weight)
  self.values:add(assert(y_pred or y_true, "give the values as y_pred"), weight)
end

---@return number
function Mean:result()
  return lumet.regression.warn_of_nan(self.values:value())
end

return Mean
