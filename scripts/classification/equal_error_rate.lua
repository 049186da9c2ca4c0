---The equal error rate (EER): the rate of errors where false positives and false negatives balance.
---
---Formula: `(fpr + fnr) / 2` at the threshold where they are nearest; of two such, the higher.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  torchmetrics EER: equal_error_rate(average=none)
---Differences: A mean is of the classes' rates; torchmetrics takes the rate of their mean curve.
local lumet = require("lumet")

local curves = lumet.classification.curves

local EqualErrorRate = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options(),
  better = "lower",
})

---@type lumet.Measure
local function equal_error_rate(positives, negatives, options)
  if positives.total == 0 or negatives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local fpr, fnr = points.fp / negatives.total, points.fn / positives.total
  local gaps = (fpr - fnr):abs()
  local nearest = gaps:le(gaps:min() + 1e-12):argmax() -- so that rounding breaks no tie
  return (fpr[nearest] + fnr[nearest]) / 2
end

function EqualErrorRate:reset()
  curves.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function EqualErrorRate:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function EqualErrorRate:result()
  return curves.average(self, equal_error_rate)
end

return EqualErrorRate
