---The mean squared error of predicted probabilities.
---
---Formula: the mean of `(p - y)^2`; for three classes or more, of its sum over the classes, with
---`y` one-hot.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn brier_score_loss
---Differences: The scale is always that of `scale_by_half="auto"`.
local lumet = require("lumet")

local classification = lumet.classification

local Brier = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options(),
  better = "lower",
})

function Brier:reset()
  classification.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor errors
---@return lumet.Tensor? kept
function Brier:update(y_true, y_pred, weight)
  local labels, chances, kept, _, classes =
    classification.probabilities(y_true, y_pred, weight, self.options)
  if not classes then
    return (chances - labels) ^ 2, kept
  end
  local errors = ((chances - labels:one_hot(classes)) ^ 2):sum(-1)
  return classes == 2 and errors / 2 or errors, kept
end

return Brier
