---How far two shapes differ once one is moved, scaled, turned or mirrored to fit the other.
---
---Formula: with both centred and of norm 1, the least sum of squared differences, which is
---`1 - sum(singular values of y' p)^2`; averaged over samples.
---Inputs: corresponding points, as (N, points, dimensions); weights.
---Elsewhere:
---  scipy procrustes
---  torchmetrics ProcrustesDisparity
local lumet = require("lumet")

local ProcrustesDisparity = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  better = "lower",
})

---@param points lumet.Tensor
---@return lumet.Tensor
local function standardised(points)
  points = points:astype("float64")
  points = points - points:slice(1, 0, 1) -- so that equal points are exactly 0, and give NaN
  points = points - points:mean(1, true)
  return points / points:norm({ 1, 2 }, true)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function ProcrustesDisparity.update(_, y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  lumet.expect(y_true:ndim() == 3, "the points must have shape (N, points, dimensions)")
  local products, size =
    standardised(y_true):transpose(0, 2, 1):matmul(standardised(y_pred)), y_true:size(2)
  -- A matrix with this below its diagonal has each singular value as an eigenvalue, and its negative.
  local fit = products:pad({ { 0, 0 }, { size, 0 }, { 0, size } }):eigvalsh():abs():sum(1) / 2
  return (1 - fit ^ 2):relu()
end

return ProcrustesDisparity
