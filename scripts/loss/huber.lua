---Squared error near zero and absolute error far from it, so that outliers pull less.
---
---Formula: with `e = y_pred - y_true`, `e^2 / 2` where `|e| <= delta`, else `delta * (|e| - delta / 2)`.
---Inputs: numbers of one shape; weights.
---Options:
---  delta: where the square gives way to the line.
---  unit_slope: divide by delta, so that the line has slope 1.
---Elsewhere:
---  keras.losses Huber
---  torch HuberLoss
---  torch SmoothL1Loss: huber(unit_slope=true)
---Differences: SmoothL1Loss's beta is delta; for beta=0, use mae.
local lumet = require("lumet")

---@class lumet.Huber: lumet.Loss
---@field options { delta: number, unit_slope: boolean }
local Huber = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { delta = 1, unit_slope = false },
})

function Huber:reset()
  lumet.losses.check_options(self.options, { delta = "bound" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Huber:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local delta, miss = self.options.delta, y_pred - y_true
  local slope = miss:clip(-delta, delta) -- abs would lose the curvature at 0
  local values = slope * (miss - slope * 0.5)
  return self.options.unit_slope and values / delta or values
end

return Huber
