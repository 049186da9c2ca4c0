---The spectral angle mapper (SAM): the angle in radians between each pixel's true and predicted bands.
---
---Formula: `acos(y . p / (|y| |p|))`, averaged over pixels. A pixel of zeros gives NaN.
---Inputs: images with two bands or more, in one shape; weights, for each image or each pixel.
---Options:
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics SpectralAngleMapper: spectral_angle(axis=1)
local lumet = require("lumet")

local images = lumet.images

local SpectralAngle = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { axis = -1 },
  better = "lower",
})

function SpectralAngle:reset()
  images.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function SpectralAngle:update(y_true, y_pred)
  local y, p = images.pair(y_true, y_pred, self.options)
  lumet.expect(y:size(1) > 1, "the images need two bands or more")
  y, p = y / y:norm(1, true), p / p:norm(1, true)
  return 2 * (p - y):norm(1):atan2((p + y):norm(1)) -- acos would lose the digits of small angles
end

return SpectralAngle
