---The share of samples whose predicted class is wrong: the zero-one loss.
---
---Formula: `1 - accuracy`. With `task=multilabel`, a sample is wrong if any of its labels is.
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
---  sklearn zero_one_loss
local lumet = require("lumet")

local classification = lumet.classification

local ErrorRate = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ normalize = true }),
  better = "lower",
  summed = classification.is_summed,
})

function ErrorRate:reset()
  classification.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor wrong
---@return lumet.Tensor? kept
function ErrorRate:update(y_true, y_pred, weight)
  local labels, predicted, kept = classification.decide(y_true, y_pred, weight, self.options)
  local correct = predicted:eq(labels)
  if self.options.task == "multilabel" then
    correct, kept = classification.all_labels(correct, kept)
  end
  return correct:logical_not(), kept
end

return ErrorRate
