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

---@class lumet.CosineSimilarity: lumet.Metric
---@field options { axis: integer }
local Cosine = lumet.metric({ options = { axis = -1 }, better = "higher" })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Cosine:update(y_true, y_pred)
  local axis = self.options.axis
  lumet.regression.expect_inner_axis(y_true, y_pred, axis)
  local lengths = y_true:norm(axis) * y_pred:norm(axis)
  return lumet.where(lengths:eq(0), 0, (y_true * y_pred):sum(axis) / lengths)
end

return Cosine
