---The weighted numbers of true positives, false positives, false negatives and true negatives.
---
---Formula: a table of `tp`, `fp`, `fn` and `tn`.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  only: tp, fp, fn or tn, to give that count alone.
---  average: binary; none for counts by class id; or micro for their sums.
---  pos_label: the class that a binary average scores, 0 or 1.
---  labels: the classes to count, as in {1, 2}.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn multilabel_confusion_matrix: confusion_counts(average=none)
---  keras.metrics TruePositives: confusion_counts(task=binary, only=tp)
---  keras.metrics FalsePositives: confusion_counts(task=binary, only=fp)
---  keras.metrics FalseNegatives: confusion_counts(task=binary, only=fn)
---  keras.metrics TrueNegatives: confusion_counts(task=binary, only=tn)
---  torchmetrics StatScores
---Differences: The counts go by name, not in 2 by 2 matrices, and are never for each sample. For
---several thresholds, see threshold_curve.
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local ConfusionCounts = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({
    only = lumet.optional,
    average = "binary",
    pos_label = 1,
    labels = lumet.optional,
  }),
})

function ConfusionCounts:reset()
  outcomes.reset(
    self,
    { only = { "tp", "fp", "fn", "tn" }, average = { "binary", "micro", "none" } }
  )
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ConfusionCounts:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor|lumet.OutcomeCounts
function ConfusionCounts:result()
  local counts, averaged = outcomes.counts(self)
  if not counts then
    counts = { tp = 0, fp = 0, fn = 0, tn = 0 }
  elseif averaged and self.options.average == "micro" then
    counts = outcomes.pooled(counts, averaged)
  end
  return counts[self.options.only] or counts
end

return ConfusionCounts
