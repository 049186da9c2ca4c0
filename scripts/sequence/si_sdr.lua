---Scale-invariant signal-to-distortion ratio in decibels, averaged over signals.
---
---Formula: `10 * log10(|t|^2 / |p - t|^2)`, where `t` is y_true scaled to fit y_pred best.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---  permute: in shape (N, sources, time), pair the predicted sources with the true ones in the best
---    way, as permutation-invariant training does.
---  pool_sources: in that shape, add up the energies of a sample's sources, and take one ratio.
---  complex: each signal is a spectrogram, in last axes of (frequencies, time, real and imaginary).
---Elsewhere:
---  torchmetrics ScaleInvariantSignalDistortionRatio
---  torchmetrics ScaleInvariantSignalNoiseRatio: si_sdr(zero_mean=true)
---  torchmetrics ComplexScaleInvariantSignalNoiseRatio: si_sdr(complex=true)
---  torchmetrics SourceAggregatedSignalDistortionRatio: si_sdr(pool_sources=true)
---  torchmetrics PermutationInvariantTraining: si_sdr(permute=true)
---Differences: no epsilon is added, so a perfect signal gives infinity, and a silent one NaN.
local lumet = require("lumet")

---@class lumet.SiSdr: lumet.Metric
---@field options { zero_mean: boolean, permute: boolean, pool_sources: boolean, complex: boolean }
local SiSdr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false, permute = false, pool_sources = false, complex = false },
  better = "higher",
})

---@type lumet.WaveScore
local function si_sdr(y, p)
  return lumet.signals.decibels(lumet.signals.fitted(y, p, 0), p, 0)
end

function SiSdr:reset()
  self.decibels = lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function SiSdr:update(y_true, y_pred, weight)
  self.decibels:add(lumet.signals.ratios(y_true, y_pred, self.options, si_sdr), weight)
end

---@return number
function SiSdr:result()
  return lumet.regression.warn_of_nan(self.decibels:value(), "a signal is silent")
end

return SiSdr
