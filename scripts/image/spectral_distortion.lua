---The spectral distortion index (D lambda): how far pansharpening changes the relations between bands.
---
---Formula: the power mean over pairs of bands of `|uqi(p_i, p_j) - uqi(y_i, y_j)|`, where each uqi is
---the mean over images.
---Inputs: y_true holds the coarse multispectral images, and y_pred the sharpened ones, with the same
---bands and 11 pixels a side or more; weights.
---Options:
---  p: the power of the mean.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics SpectralDistortionIndex: spectral_distortion(axis=1)
local lumet = require("lumet")

local images = lumet.images

local SpectralDistortion = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { p = 1, axis = -1 },
  better = "lower",
})

function SpectralDistortion:reset()
  images.check_options(self.options)
  self.changes = lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function SpectralDistortion:update(y_true, y_pred, weight)
  self.changes:add(images.spectral_changes(y_true, y_pred, self.options), weight)
end

---@return number
function SpectralDistortion:result()
  return lumet.regression.warn_of_nan(images.distortion(self.changes, self.options.p))
end

return SpectralDistortion
