---The intersection over union (IoU) of a class's true and predicted samples.
---
---Formula: `tp / (tp + fp + fn)`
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
---  sklearn jaccard_score
---  keras.metrics IoU: jaccard(average=macro, labels={0, 1}, zero_division=nan)
---  keras.metrics OneHotIoU: jaccard(average=macro, labels={0, 1}, zero_division=nan)
---  keras.metrics BinaryIoU: jaccard(task=binary, average=macro)
---  torchmetrics JaccardIndex
---Differences: `average=none` has an entry for every class id, even one that does not occur.
---Keras's `target_class_ids` is `labels`, and its BinaryIoU calls a score at the threshold 1.
---By default it also rounds weights down to whole numbers.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local Jaccard = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options(),
  better = "higher",
})

---@type lumet.Ratio
local function jaccard(counts)
  return counts.tp, counts.tp + counts.fp + counts.fn
end

function Jaccard:reset()
  outcomes.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Jaccard:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight, jaccard)
end

---@return number|lumet.Tensor
function Jaccard:result()
  return outcomes.average(self, jaccard)
end

return Jaccard
