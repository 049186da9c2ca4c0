---The square of the hinge loss, which has no kink at the margin.
---
---Formula: `max(0, 1 - y * score)^2`; with classes, `max(0, 1 - true score + best other score)^2`.
---Inputs: labels -1 and 1, or 0 and 1, and scores of the same shape; or class ids, and scores with
---one more axis; weights.
---Options:
---  axis: the class axis, if there is one.
---Elsewhere:
---  keras.losses SquaredHinge
---  keras.metrics SquaredHinge
---Differences: a label 0 always means -1, where Keras decides that for each batch.
local lumet = require("lumet")

---@class lumet.SquaredHinge: lumet.Loss
---@field options lumet.CategoricalOptions
local SquaredHinge = lumet.loss({ options = { axis = -1 } })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function SquaredHinge:update(y_true, y_pred, weight)
  local shortfall = 1 - lumet.losses.margins(y_true, y_pred, weight, self.options)
  return shortfall * shortfall:relu() -- unlike a square, this has the midway curvature at the margin
end

return SquaredHinge
