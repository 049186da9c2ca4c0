---The square of the hinge loss, which has no kink at the margin.
---
---Formula: `max(0, 1 - y * score)^2`; with classes, `max(0, 1 - true score + best other score)^2`.
---Inputs: labels -1 and 1, or 0 and 1, and scores of the same shape; or class ids, and scores with
---one more axis; weights.
---Options:
---  axis: the class axis, if there is one.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses SquaredHinge
---  keras.metrics SquaredHinge
---Differences: a label 0 always means -1, where Keras decides that for each batch.
local lumet = require("lumet")

---@class lumet.SquaredHinge: lumet.Loss
---@field options lumet.CategoricalOptions
local SquaredHinge = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { axis = -1, ignore_index = lumet.optional },
})

function SquaredHinge:reset()
  lumet.losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function SquaredHinge:update(y_true, y_pred, weight)
  local margins, kept = lumet.losses.margins(y_true, y_pred, weight, self.options)
  -- Unlike a square of the hinge, this has the midway curvature at the margin.
  return (1 - margins) * (1 - margins):relu(), kept
end

return SquaredHinge
