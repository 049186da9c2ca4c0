---The support vector machine's loss: how far a score falls short of a margin of 1.
---
---Formula: `max(0, 1 - y * score)`; with classes, `max(0, 1 - true score + best other score)`.
---Inputs: labels -1 and 1, or 0 and 1, and scores of the same shape; or class ids, and scores with
---one more axis; weights.
---Options:
---  axis: the class axis, if there is one.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  sklearn hinge_loss
---  keras.losses Hinge
---  keras.metrics Hinge
---  torchmetrics HingeLoss
---Differences: a label 0 always means -1, where Keras decides that for each batch. torchmetrics first
---turns scores outside 0 to 1 into probabilities.
local lumet = require("lumet")

---@class lumet.Hinge: lumet.Loss
---@field options lumet.CategoricalOptions
local Hinge = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { axis = -1, ignore_index = lumet.optional },
})

function Hinge:reset()
  lumet.losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function Hinge:update(y_true, y_pred, weight)
  local margins, kept = lumet.losses.margins(y_true, y_pred, weight, self.options)
  return (1 - margins):relu(), kept
end

return Hinge
