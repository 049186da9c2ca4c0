---Minus the scale-invariant signal-to-distortion ratio, in decibels, for source separation.
---
---Formula: `10 * log10((|p - t|^2 + epsilon) / (|t|^2 + epsilon))`, where `t` is y_true scaled to
---fit y_pred best.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---  epsilon: added to each energy, so that silence and a perfect fit stay finite.
local lumet = require("lumet")

---@class lumet.SiSdrLoss: lumet.Loss
---@field options { zero_mean: boolean, epsilon: number }
local SiSdrLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false, epsilon = 1e-16 },
})

function SiSdrLoss:reset()
  lumet.losses.check_options(self.options, { epsilon = "not_negative" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function SiSdrLoss:update(y_true, y_pred)
  local y, p = lumet.signals.waves(y_true, y_pred, self.options.zero_mean)
  local epsilon = self.options.epsilon
  return -lumet.signals.decibels(lumet.signals.fitted(y, p, epsilon), p, epsilon)
end

return SiSdrLoss
