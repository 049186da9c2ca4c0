---Signal-to-noise ratio in decibels, averaged over signals.
---
---Formula: `10 * log10(|y|^2 / |p - y|^2)`.
---Inputs: signals of one shape, with time last; weights.
---Options:
---  zero_mean: take each signal's mean away first.
---Elsewhere:
---  torchmetrics SignalNoiseRatio
---Differences: no epsilon is added, so a perfect signal gives infinity, and silence for both NaN.
local lumet = require("lumet")

---@class lumet.Snr: lumet.Metric
---@field options { zero_mean: boolean }
local Snr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { zero_mean = false },
  better = "higher",
})

function Snr:reset()
  self.decibels = lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Snr:update(y_true, y_pred, weight)
  local y, p = lumet.signals.waves(y_true, y_pred, self.options.zero_mean)
  self.decibels:add(lumet.signals.decibels(y, p, 0), weight)
end

---@return number
function Snr:result()
  return lumet.regression.warn_of_nan(self.decibels:value(), "a true signal is silent")
end

return Snr
