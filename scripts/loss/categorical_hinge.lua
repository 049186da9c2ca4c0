---Keras's hinge over classes: the true score should beat both 0 and every other score by 1.
---
---Formula: `max(0, 1 - true score + max(0, best other score))`.
---Inputs: class ids or one-hot rows, and a score for each class; weights.
---Options:
---  axis: the class axis.
---Elsewhere:
---  keras.losses CategoricalHinge
---  keras.metrics CategoricalHinge
local lumet = require("lumet")

---@class lumet.CategoricalHinge: lumet.Loss
---@field options lumet.CategoricalOptions
local CategoricalHinge = lumet.loss({ options = { axis = -1 } })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function CategoricalHinge:update(y_true, y_pred, weight)
  local labels, scores = lumet.losses.classes(y_true, y_pred, weight, self.options)
  local score, is_true = lumet.losses.true_scores(labels, scores, weight)
  return (1 - score + lumet.where(is_true, 0, scores):max(-1)):relu()
end

return CategoricalHinge
