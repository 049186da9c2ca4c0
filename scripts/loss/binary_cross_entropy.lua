---Cross-entropy where each element is its own yes-or-no question.
---
---Formula: `-(pos_weight * y * log(p) + (1 - y) * log(1 - p))`.
---Inputs: labels from 0 to 1, and probabilities or logits of the same shape; weights.
---Options:
---  from_logits: y_pred holds logits. Prefer them for training: a saturated probability has no gradient.
---  pos_weight: a factor on the positive term, or a list with one for each column.
---  label_weight: a factor on both terms, or a list with one for each column.
---  label_smoothing: move each label this share of the way to 1/2.
---  log_floor: the least that the logarithm of a probability can be, so that 0 and 1 cost a finite amount.
---  ignore_index: leave out the elements with this label.
---Elsewhere:
---  keras.losses BinaryCrossentropy
---  keras.metrics BinaryCrossentropy
---  torch BCELoss
---  torch BCEWithLogitsLoss: binary_cross_entropy(from_logits=true)
---Differences: the floor is torch's; Keras clips probabilities at 1e-7, like log_floor=-16.118.
---torch calls label_weight weight.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.BinaryCrossEntropy: lumet.Loss
---@field options lumet.BinaryOptions
local BinaryCrossEntropy = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    from_logits = false,
    pos_weight = lumet.optional,
    label_weight = lumet.optional,
    label_smoothing = 0,
    log_floor = -100,
    ignore_index = lumet.optional,
  },
})

function BinaryCrossEntropy:reset()
  losses.check_options(self.options, { pos_weight = "weights", label_weight = "weights" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function BinaryCrossEntropy:update(y_true, y_pred, weight)
  local y, kept = losses.binary_targets(y_true, y_pred, weight, self.options)
  local pos_weight = losses.by_column(self.options, "pos_weight", y_pred)
  local label_weight = losses.by_column(self.options, "label_weight", y_pred)
  local values =
    losses.binary_surprise(pos_weight and pos_weight * y or y, 1 - y, y_pred, self.options)
  return label_weight and label_weight * values or values, kept
end

return BinaryCrossEntropy
