---The spatial distortion index (D s): how far pansharpening changes each band's likeness to the panchromatic image.
---
---Formula: the power mean over bands of `|uqi(p, pan) - uqi(y, pan_lr)|`, where each uqi is the mean
---over images.
---Inputs: y_true holds the coarse multispectral images, and y_pred the sharpened ones, with the same
---bands and 11 pixels a side or more; weights.
---The extra input `pan` is the panchromatic image in the size of y_pred; `pan_lr` may give it in
---the size of y_true.
---Options:
---  p: the power of the mean.
---  size: the width of the blur by which `pan_lr` is made, if it is not given.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics SpatialDistortionIndex: spatial_distortion(axis=1)
local lumet = require("lumet")

local images = lumet.images

local SpatialDistortion = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", pan = "numbers", pan_lr = "numbers" },
  options = { p = 1, size = 7, axis = -1 },
  better = "lower",
})

function SpatialDistortion:reset()
  images.check_options(self.options)
  self.changes = lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function SpatialDistortion:update(y_true, y_pred, weight, extra)
  self.changes:add(
    images.spatial_changes(y_true, y_pred, extra.pan, extra.pan_lr, self.options),
    weight
  )
end

---@return number
function SpatialDistortion:result()
  return lumet.regression.warn_of_nan(images.distortion(self.changes, self.options.p))
end

return SpatialDistortion
