---The best recall of any threshold that gives at least a certain precision.
---
---Formula: `max(recall)` over the thresholds where `precision` is reached, or 0 if there are none.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  precision: the least precision allowed.
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  keras.metrics RecallAtPrecision: recall_at_precision(precision=0.9)
---  torchmetrics RecallAtFixedPrecision: recall_at_precision(precision=0.9)
---Differences: Every score is tried as a threshold, where Keras tries 200. Its `class_id` is
---`pos_label`, and it pools columns, as `task=multilabel, average=micro` does.
local lumet = require("lumet")

local curves = lumet.classification.curves

local RecallAtPrecision = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ precision = lumet.required }),
  better = "higher",
})

---@type lumet.Measure
local function recall_at_precision(positives, negatives, options)
  if positives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local precision, recall = points.tp / (points.tp + points.fp), points.tp / positives.total
  return curves.best_where(recall, precision, options.precision)
end

function RecallAtPrecision:reset()
  curves.reset(self, { precision = "fraction" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function RecallAtPrecision:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function RecallAtPrecision:result()
  return curves.average(self, recall_at_precision)
end

return RecallAtPrecision
