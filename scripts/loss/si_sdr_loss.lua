---Minus the scale-invariant signal-to-distortion ratio, in decibels, for source separation.
---
---Formula: `10 * log10((|p - t|^2 + epsilon) / (|t|^2 + epsilon))`, where `t` is y_true scaled to
---fit y_pred best.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---  permute: in shape (N, sources, time), pair the predicted sources with the true ones in the best
---    way, as permutation-invariant training does.
---  pool_sources: in that shape, add up the energies of a sample's sources, and take one ratio.
---  epsilon: added to each energy, so that silence and a perfect fit stay finite.
local lumet = require("lumet")

---@class lumet.SiSdrLoss: lumet.Loss
---@field options { zero_mean: boolean, permute: boolean, pool_sources: boolean, epsilon: number }
local SiSdrLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false, permute = false, pool_sources = false, epsilon = 1e-16 },
})

---@type lumet.WaveScore
local function si_sdr(y, p, options)
  return lumet.signals.decibels(lumet.signals.fitted(y, p, options.epsilon), p, options.epsilon)
end

function SiSdrLoss:reset()
  lumet.losses.check_options(self.options, { epsilon = "not_negative" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function SiSdrLoss:update(y_true, y_pred)
  return -lumet.signals.ratios(y_true, y_pred, self.options, si_sdr)
end

return SiSdrLoss
