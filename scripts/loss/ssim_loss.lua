---One minus the structural similarity of each image.
---
---Formula: `1 - ssim`.
---Inputs: as for ssim; weights.
---Options:
---  max_value: the range of a pixel: 1, or 255 for bytes.
---  axis: the channel axis, where there are four axes or more.
---  window: gaussian or uniform.
---  size: the window's width in pixels.
---  sigma: the Gaussian window's standard deviation.
---  k1: sets the constant `(k1 * max_value)^2` that steadies the ratio of means.
---  k2: the same for the ratio of variances.
---  sample_covariance: scale the variances by n / (n - 1), for a window of n pixels.
local lumet = require("lumet")

---@class lumet.SsimLoss: lumet.Loss
---@field options lumet.SsimOptions
local SsimLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = lumet.signals.ssim_options(),
})

function SsimLoss:reset()
  lumet.signals.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function SsimLoss:update(y_true, y_pred, weight)
  return 1 - lumet.signals.ssim(y_true, y_pred, weight, self.options)
end

return SsimLoss
