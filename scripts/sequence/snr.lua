---Signal-to-noise ratio in decibels, averaged over signals.
---
---Formula: `10 * log10(|y|^2 / |p - y|^2)`.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---  permute: in shape (N, sources, time), pair the predicted sources with the true ones in the best
---    way, as permutation-invariant training does.
---  pool_sources: in that shape, add up the energies of a sample's sources, and take one ratio.
---Elsewhere:
---  torchmetrics SignalNoiseRatio
---Differences: no epsilon is added, so a perfect signal gives infinity, and silence for both NaN.
local lumet = require("lumet")

---@class lumet.Snr: lumet.Metric
---@field options { zero_mean: boolean, permute: boolean, pool_sources: boolean }
local Snr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false, permute = false, pool_sources = false },
  better = "higher",
})

---@type lumet.WaveScore
local function snr(y, p)
  return lumet.signals.decibels(y, p, 0)
end

function Snr:reset()
  self.decibels = lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Snr:update(y_true, y_pred, weight)
  self.decibels:add(lumet.signals.ratios(y_true, y_pred, self.options, snr), weight)
end

---@return number
function Snr:result()
  return lumet.regression.warn_of_nan(self.decibels:value(), "a true signal is silent")
end

return Snr
