---The share of the samples predicted to be of a class that are of it.
---
---Formula: `tp / (tp + fp)`
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  average: binary, micro, macro, weighted, samples, or none for a value by class id.
---  pos_label: the class that a binary average scores, 0 or 1.
---  labels: the classes to score, as in {1, 2}; by default, those that occur.
---  zero_division: what 0/0 is: 0 (the default), 1, or nan to leave it out of a mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn precision_score
---  keras.metrics Precision
---  torchmetrics Precision
---Differences: `average=none` has an entry for every class id, even one that does not occur. Keras
---pools all columns, which is `task=multilabel, average=micro`; its `class_id` is `labels`, and it
---can take several thresholds at once. For its `top_k`, see precision_at_k.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local Precision = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options(),
  better = "higher",
})

---@type lumet.Ratio
local function precision(counts)
  return counts.tp, counts.tp + counts.fp
end

function Precision:reset()
  outcomes.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Precision:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight, precision)
end

---@return number|lumet.Tensor
function Precision:result()
  return outcomes.average(self, precision)
end

return Precision
