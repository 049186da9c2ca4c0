---The share of samples whose predicted class is the true one.
---
---Formula: `sum(w * (predicted == y)) / sum(w)`. With `task=multilabel`, a sample is right only if
---all its labels are.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  normalize: false gives the weighted count, not the share.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn accuracy_score
---  keras.metrics Accuracy
---  keras.metrics BinaryAccuracy: accuracy(task=binary)
---  keras.metrics CategoricalAccuracy
---  keras.metrics SparseCategoricalAccuracy
---  torchmetrics Accuracy
---  torchmetrics ExactMatch: accuracy(task=multilabel)
---Differences: Keras's Accuracy tests any two numbers for
---equality; here they are class ids.
local lumet = require("lumet")

local classification = lumet.classification

local Accuracy = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ normalize = true }),
  better = "higher",
  summed = classification.is_summed,
})

function Accuracy:reset()
  classification.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor correct
---@return lumet.Tensor? kept
function Accuracy:update(y_true, y_pred, weight)
  local labels, predicted, kept = classification.decide(y_true, y_pred, weight, self.options)
  if self.options.task == "multilabel" then
    return classification.all_labels(predicted:eq(labels), kept)
  end
  return predicted:eq(labels), kept
end

return Accuracy
