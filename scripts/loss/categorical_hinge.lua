---Keras's hinge over classes: the true score should beat both 0 and every other score by 1.
---
---Formula: `max(0, 1 - true score + max(0, best other score))`.
---Inputs: class ids or one-hot rows, and a score for each class; weights.
---Options:
---  axis: the class axis.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses CategoricalHinge
---  keras.metrics CategoricalHinge
local lumet = require("lumet")

---@class lumet.CategoricalHinge: lumet.Loss
---@field options lumet.CategoricalOptions
local CategoricalHinge = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { axis = -1, ignore_index = lumet.optional },
})

function CategoricalHinge:reset()
  lumet.losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function CategoricalHinge:update(y_true, y_pred, weight)
  local labels, scores, kept, counted = lumet.losses.classes(y_true, y_pred, weight, self.options)
  local score, is_true = lumet.losses.true_scores(labels, scores, counted)
  return (1 - score + lumet.where(is_true, 0, scores):max(-1)):relu(), kept
end

return CategoricalHinge
