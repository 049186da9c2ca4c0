---Structural similarity (Wang et al., 2004): how alike local means, contrasts and patterns are.
---
---Formula: `(2 mx my + c1) (2 cov + c2) / ((mx^2 + my^2 + c1) (vx + vy + c2))` in each window that
---fits, averaged over the windows and channels of each image, then over images.
---Inputs: (N, height, width), or with a channel axis, images or volumes; weights.
---Options:
---  max_value: the range of a pixel: 1, or 255 for bytes.
---  axis: the channel axis, where there are four axes or more.
---  window: gaussian or uniform.
---  size: the window's width in pixels.
---  sigma: the Gaussian window's standard deviation.
---  k1: sets `c1 = (k1 * max_value)^2`.
---  k2: sets `c2 = (k2 * max_value)^2`.
---  sample_covariance: scale the variances by n / (n - 1), for a window of n pixels.
---Elsewhere:
---  skimage structural_similarity: ssim(window=uniform, size=7, sample_covariance=true)
---  torchmetrics StructuralSimilarityIndexMeasure: ssim(axis=1)
---Differences: the defaults are the paper's. torchmetrics also counts windows that overhang the
---edge, by reflection, and unless told, takes the range from each batch.
local lumet = require("lumet")

---@class lumet.Ssim: lumet.Metric
---@field options lumet.SsimOptions
local Ssim = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = lumet.signals.ssim_options(),
  better = "higher",
})

function Ssim:reset()
  lumet.signals.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Ssim:update(y_true, y_pred, weight)
  return lumet.signals.ssim(y_true, y_pred, weight, self.options)
end

return Ssim
