---The harmonic mean of precision and recall.
---
---Formula: `2 * tp / (2 * tp + fp + fn)`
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
---  sklearn f1_score
---  keras.metrics F1Score: f1(average=none)
---  torchmetrics F1Score
---Differences: `average=none` has an entry for every class id, even one that does not occur.
---Keras's default is `average=none`, and with a threshold it is `task=multilabel`.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local F1 = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options(),
  better = "higher",
})

---@type lumet.Ratio
local function f1(counts)
  return 2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn
end

function F1:reset()
  outcomes.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function F1:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight, f1)
end

---@return number|lumet.Tensor
function F1:result()
  return outcomes.average(self, f1)
end

return F1
