---A bounded cross-entropy for noisy labels (Zhang and Sabuncu, 2018).
---
---Formula: `(1 - p^q) / q`, where `p` is the probability given to the true class.
---Inputs: class ids or a distribution for each sample, and a probability or logit for each class; weights.
---Options:
---  q: near 0 it is cross-entropy, and at 1 it is `1 - p`.
---  from_logits: y_pred holds logits.
---  axis: the class axis.
---  log_floor: the least that the logarithm of a probability can be, which keeps the gradient finite at 0.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses CategoricalGeneralizedCrossEntropy
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.GeneralizedCrossEntropyOptions: lumet.CategoricalOptions
---@field q number

---@class lumet.GeneralizedCrossEntropy: lumet.Loss
---@field options lumet.GeneralizedCrossEntropyOptions
local Generalized = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    q = 0.5,
    from_logits = false,
    axis = -1,
    log_floor = -100,
    ignore_index = lumet.optional,
  },
})

function Generalized:reset()
  losses.check_options(self.options, { q = "positive" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function Generalized:update(y_true, y_pred, weight)
  local q = self.options.q
  local labels, scores, kept = losses.classes(y_true, y_pred, weight, self.options)
  local function cost(log_p)
    return -(q * log_p):expm1() / q
  end
  return losses.expected_cost(labels, scores, self.options, cost), kept
end

return Generalized
