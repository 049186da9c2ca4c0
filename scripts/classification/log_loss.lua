---Minus the logarithm of the probability given to the true class, for two classes or more.
---
---Formula: the mean of `-log(p[y])`. A probability is taken to be at least 2^-52, or if it is
---narrower than float64, 2^-23; logits have no such floor.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  normalize: false gives the weighted sum, not the mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn log_loss
---Differences: Probabilities that do not add up to 1 are an error.
---To train, use cross_entropy or binary_cross_entropy.
local lumet = require("lumet")

local classification = lumet.classification

local LogLoss = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options({ normalize = true }),
  better = "lower",
  summed = classification.is_summed,
})

function LogLoss:reset()
  classification.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor losses
---@return lumet.Tensor? kept
function LogLoss:update(y_true, y_pred, weight)
  local losses, _, kept = classification.log_losses(y_true, y_pred, weight, self.options)
  return losses, kept
end

return LogLoss
