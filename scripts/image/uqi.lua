---The universal image quality index of Wang and Bovik: SSIM without its constants.
---
---Formula: `4 mx my cov / ((mx^2 + my^2) (vx + vy))` in each Gaussian window that fits, or 0 if it
---is flat; averaged over windows, channels and images.
---Inputs: (N, height, width), or with a channel axis, in one shape; weights.
---Options:
---  size: the window's width in pixels.
---  sigma: its standard deviation.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics UniversalImageQualityIndex: uqi(axis=1)
---Differences: torchmetrics adds the epsilon of the dtype to the divisor, which in float32 lowers the
---index of dark or smooth windows.
local lumet = require("lumet")

local images = lumet.images

local Uqi = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { size = 11, sigma = 1.5, axis = -1 },
  better = "higher",
})

function Uqi:reset()
  images.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Uqi:update(y_true, y_pred)
  local options = self.options
  local y, p = images.pair(y_true, y_pred, options, options.size)
  return images.quality(y, p, images.window(options.size, options.sigma))
end

return Uqi
