---Multi-scale structural similarity (Wang, Simoncelli and Bovik, 2003).
---
---Formula: for each image, the product over scales of `max(0, s)^scale_weight`, where `s` is the mean
---of SSIM's contrast and structure factor, and at the last scale of SSIM itself. Each scale halves
---the one before by averaging.
---Inputs: as for ssim, with each side at least `size * 2^(scales - 1)`, by default 176; weights.
---Options:
---  scale_weights: the exponent of each scale, finest first.
---  max_value: the range of a pixel: 1, or 255 for bytes.
---  axis: the channel axis, where there are four axes or more.
---  window: gaussian or uniform.
---  size: the window's width in pixels.
---  sigma: the Gaussian window's standard deviation.
---  k1: as for ssim.
---  k2: as for ssim.
---  sample_covariance: as for ssim.
---Elsewhere:
---  torchmetrics MultiScaleStructuralSimilarityIndexMeasure: ms_ssim(axis=1)
---Differences: at the last scale, torchmetrics also counts windows that overhang the edge.
local lumet = require("lumet")

---@class lumet.MsSsim: lumet.Metric
---@field options lumet.SsimOptions
local MsSsim = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = lumet.signals.ssim_options(true),
  better = "higher",
})

function MsSsim:reset()
  lumet.signals.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function MsSsim:update(y_true, y_pred, weight)
  return lumet.signals.ms_ssim(y_true, y_pred, weight, self.options)
end

return MsSsim
