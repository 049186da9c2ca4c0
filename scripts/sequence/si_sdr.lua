---Scale-invariant signal-to-distortion ratio in decibels, averaged over signals.
---
---Formula: `10 * log10(|t|^2 / |p - t|^2)`, where `t` is y_true scaled to fit y_pred best.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---Elsewhere:
---  torchmetrics ScaleInvariantSignalDistortionRatio
---  torchmetrics ScaleInvariantSignalNoiseRatio: si_sdr(zero_mean=true)
---Differences: no epsilon is added, so a perfect signal gives infinity, and a silent one NaN.
local lumet = require("lumet")

---@class lumet.SiSdr: lumet.Metric
---@field options { zero_mean: boolean }
local SiSdr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false },
  better = "higher",
})

function SiSdr:reset()
  self.decibels = lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function SiSdr:update(y_true, y_pred, weight)
  local y, p = lumet.signals.waves(y_true, y_pred, self.options.zero_mean)
  self.decibels:add(lumet.signals.decibels(lumet.signals.fitted(y, p, 0), p, 0), weight)
end

---@return number
function SiSdr:result()
  return lumet.regression.warn_of_nan(self.decibels:value(), "a signal is silent")
end

return SiSdr
