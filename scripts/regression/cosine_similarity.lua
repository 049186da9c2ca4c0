---The mean cosine of the angle between true and predicted vectors.
---
---Formula: `mean(y · p / (|y| |p|))`, where a zero vector gives 0
---Inputs: a vector in each row, in one shape. Weights are taken.
---Options:
---  axis: the one along which the vectors lie.
---Elsewhere:
---  keras.metrics CosineSimilarity
---  torchmetrics CosineSimilarity
---Differences: No epsilon is added, so short vectors count like any others. torchmetrics sums by
---default.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.CosineSimilarity: lumet.Metric
---@field options { axis: integer }
local Cosine = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { axis = -1 },
  better = "higher",
})

function Cosine:reset()
  losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Cosine:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local axis = self.options.axis
  return losses.cosines(losses.vectors(y_true, axis), losses.vectors(y_pred, axis))
end

return Cosine
