---Binary cross-entropy that counts easy examples for less (Lin et al., 2017).
---
---Formula: `a * (1 - q)^gamma * cross_entropy`, where `q` is the probability given to the true
---answer, and `a` is alpha for a positive and `1 - alpha` for a negative.
---Inputs: labels from 0 to 1, and probabilities or logits of the same shape; weights.
---Options:
---  from_logits: y_pred holds logits.
---  gamma: how strongly easy examples are discounted.
---  alpha: the positives' share of the weight, or a list with one for each column.
---  balanced: whether to apply alpha at all.
---  label_smoothing: move each label this share of the way to 1/2.
---  log_floor: the least that the logarithm of a probability can be.
---  ignore_index: leave out the elements with this label.
---Elsewhere:
---  keras.losses BinaryFocalCrossentropy: binary_focal(balanced=false)
---Differences: Keras calls balanced apply_class_balancing, and clips probabilities at 1e-7.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.BinaryFocalOptions: lumet.BinaryOptions
---@field gamma number
---@field balanced boolean

---@class lumet.BinaryFocal: lumet.Loss
---@field options lumet.BinaryFocalOptions
local BinaryFocal = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    from_logits = false,
    gamma = 2,
    alpha = 0.25,
    balanced = true,
    label_smoothing = 0,
    log_floor = -100,
    ignore_index = lumet.optional,
  },
})

function BinaryFocal:reset()
  losses.check_options(self.options, { gamma = "not_negative", alpha = "fractions" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function BinaryFocal:update(y_true, y_pred, weight)
  local options = self.options
  local y, kept = losses.binary_targets(y_true, y_pred, weight, options)
  local p_yes = options.from_logits and y_pred:sigmoid() or y_pred
  local p_no = options.from_logits and (-y_pred):sigmoid() or 1 - y_pred
  local p_wrong = y * p_no + (1 - y) * p_yes
  local values = losses.focus(p_wrong, options.gamma)
    * losses.binary_surprise(y, 1 - y, y_pred, options)
  if options.balanced then
    local alpha = losses.by_column(options, "alpha", y_pred)
    values = (alpha * y + (1 - alpha) * (1 - y)) * values
  end
  return values, kept
end

return BinaryFocal
