---Quality with no reference (QNR): how free pansharpened images are of spectral and spatial distortion.
---
---Formula: `(1 - spectral_distortion)^alpha * (1 - spatial_distortion)^beta`
---Inputs: y_true holds the coarse multispectral images, and y_pred the sharpened ones, with the same
---bands and 11 pixels a side or more; weights.
---The extra input `pan` is the panchromatic image in the size of y_pred; `pan_lr` may give it in
---the size of y_true.
---Options:
---  alpha, beta: how much the spectral and the spatial part count.
---  p: the power of the means in both.
---  size: the width of the blur by which `pan_lr` is made, if it is not given.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics QualityWithNoReference: qnr(axis=1)
local lumet = require("lumet")

local images = lumet.images

local Qnr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", pan = "numbers", pan_lr = "numbers" },
  options = { alpha = 1, beta = 1, p = 1, size = 7, axis = -1 },
  better = "higher",
})

function Qnr:reset()
  images.check_options(self.options, { alpha = "not_negative", beta = "not_negative" })
  self.spectral, self.spatial = lumet.Mean({ axis = 0 }), lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function Qnr:update(y_true, y_pred, weight, extra)
  self.spectral:add(images.spectral_changes(y_true, y_pred, self.options), weight)
  self.spatial:add(
    images.spatial_changes(y_true, y_pred, extra.pan, extra.pan_lr, self.options),
    weight
  )
end

---@return number
function Qnr:result()
  local options = self.options
  local spectral, spatial =
    images.distortion(self.spectral, options.p), images.distortion(self.spatial, options.p)
  local quality = (1 - spectral) ^ options.alpha * (1 - spatial) ^ options.beta
  return lumet.regression.warn_of_nan(quality, "a distortion is above 1")
end

return Qnr
