---A harmonic mean of precision and recall in which recall matters beta times as much.
---
---Formula: `(1 + beta^2) * tp / ((1 + beta^2) * tp + fp + beta^2 * fn)`
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  beta: how many times more recall matters than precision.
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
---  sklearn fbeta_score
---  keras.metrics FBetaScore: fbeta(average=none)
---  torchmetrics FBetaScore
---Differences: `average=none` has an entry for every class id, even one that does not occur.
---Keras's default is `average=none`, and with a threshold it is `task=multilabel`. For a beta of 0
---or infinity, use precision or recall.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local FBeta = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options({ beta = 1 }),
  better = "higher",
})

---@type lumet.Ratio
local function fbeta(counts, options)
  local hits = (1 + options.beta ^ 2) * counts.tp
  return hits, hits + counts.fp + options.beta ^ 2 * counts.fn
end

function FBeta:reset()
  outcomes.reset(self, { beta = "positive" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function FBeta:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight, fbeta)
end

---@return number|lumet.Tensor
function FBeta:result()
  return outcomes.average(self, fbeta)
end

return FBeta
