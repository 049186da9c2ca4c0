---One minus the cosine of the angle between each predicted vector and the true one.
---
---Formula: `1 - dot(y, p) / (|y| * |p|)`; the cosine with a vector of zeros is 0.
---Inputs: vectors of one shape; weights.
---Options:
---  axis: the axis along which the vectors lie.
---Elsewhere:
---  keras.losses CosineSimilarity
---Differences: Keras's loss is minus the cosine, so 1 less than this, with the same gradient.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.CosineLoss: lumet.Loss
---@field options { axis: integer }
local CosineLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { axis = -1 },
})

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function CosineLoss:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local axis = self.options.axis
  return 1 - losses.cosines(losses.vectors(y_true, axis), losses.vectors(y_pred, axis))
end

return CosineLoss
