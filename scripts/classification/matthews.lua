---The Matthews correlation coefficient (MCC) between the true and the predicted classes.
---
---Formula: `cov(y, predicted) / sqrt(var(y) * var(predicted))`, of one-hot rows.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  zero_division: the result where either side has one class: 0 (the default), 1 or nan.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn matthews_corrcoef
---  torchmetrics MatthewsCorrCoef
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local Matthews = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ zero_division = lumet.optional }),
  better = "higher",
})

---@param totals lumet.Tensor Of each class.
---@return number variance Times the square of the total weight.
local function variance(totals)
  return (totals * (totals:sum() - totals)):sum()
end

function Matthews:reset()
  outcomes.reset(self, { task = classification.ONE_LABEL_TASKS })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Matthews:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number
function Matthews:result()
  local counts = outcomes.counts(self, true)
  if not counts then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local unit = lumet.regression.unit(counts.tp + counts.fn)
  local tp, fp, fn, tn = counts.tp / unit, counts.fp / unit, counts.fn / unit, counts.tn / unit
  local covariance = (tp * tn - fp * fn):sum()
  local spread = math.sqrt(variance(tp + fn) * variance(tp + fp))
  local correlation = classification.divide(covariance, spread, self.options)
  return correlation == correlation and correlation
    or lumet.undefined("all samples are of one class, or are predicted to be")
end

return Matthews
