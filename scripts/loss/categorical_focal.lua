---Cross-entropy over classes that counts easy examples for less (Lin et al., 2017).
---
---Formula: `-sum(alpha * (1 - p)^gamma * y * log(p))` over the classes.
---Inputs: class ids or a distribution for each sample, and a probability or logit for each class; weights.
---Options:
---  from_logits: y_pred holds logits.
---  gamma: how strongly easy examples are discounted.
---  alpha: a factor, or a list with one for each class.
---  axis: the class axis.
---  label_smoothing: move each label this share of the way to the uniform distribution.
---  log_floor: the least that the logarithm of a probability can be.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses CategoricalFocalCrossentropy
---Differences: Keras rescales probabilities that do not add up to 1, and clips them at 1e-7.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.CategoricalFocalOptions: lumet.CategoricalOptions
---@field gamma number

---@class lumet.CategoricalFocal: lumet.Loss
---@field options lumet.CategoricalFocalOptions
local CategoricalFocal = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    from_logits = false,
    gamma = 2,
    alpha = 0.25,
    axis = -1,
    label_smoothing = 0,
    log_floor = -100,
    ignore_index = lumet.optional,
  },
})

function CategoricalFocal:reset()
  losses.check_options(self.options, { gamma = "not_negative", alpha = "weights" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function CategoricalFocal:update(y_true, y_pred, weight)
  local options = self.options
  local labels, scores, kept = losses.classes(y_true, y_pred, weight, options)
  ---@param log_p lumet.Tensor
  local function cost(log_p)
    return losses.focus(-log_p:expm1(), options.gamma) * -log_p
  end
  local alpha = losses.by_column(options, "alpha", scores)
  return losses.expected_cost(labels, scores, options, cost, alpha), kept
end

return CategoricalFocal
