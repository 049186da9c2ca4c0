---The share of labels that are predicted wrongly.
---
---Formula: `sum(w * (predicted ~= y)) / sum(w)`, over each label of each sample.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn hamming_loss
---  torchmetrics HammingDistance
local lumet = require("lumet")

local classification = lumet.classification

local Hamming = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options(),
  better = "lower",
})

function Hamming:reset()
  classification.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor wrong
---@return lumet.Tensor? kept
function Hamming:update(y_true, y_pred, weight)
  local labels, predicted, kept = classification.decide(y_true, y_pred, weight, self.options)
  return predicted:ne(labels), kept
end

return Hamming
