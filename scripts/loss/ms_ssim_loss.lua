---One minus the multi-scale structural similarity of each image.
---
---Formula: `1 - ms_ssim`.
---Inputs: as for ms_ssim; weights.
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
local lumet = require("lumet")

---@class lumet.MsSsimLoss: lumet.Loss
---@field options lumet.SsimOptions
local MsSsimLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = lumet.signals.ssim_options(true),
})

function MsSsimLoss:reset()
  lumet.signals.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function MsSsimLoss:update(y_true, y_pred, weight)
  return 1 - lumet.signals.ms_ssim(y_true, y_pred, weight, self.options)
end

return MsSsimLoss
