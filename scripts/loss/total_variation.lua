---The total variation of an image, which is lower the smoother it is.
---
---Formula: the sum of the absolute differences between neighbouring pixels, down and across, of each
---image; then the mean.
---Inputs: y_pred, or y_true if it comes alone: (N, height, width), or with a channel axis; weights.
---Options:
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics TotalVariation: total_variation(axis=1)
---Differences: It is torchmetrics' reduction "mean", not its default, "sum".
local lumet = require("lumet")

local TotalVariation = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { axis = -1 },
})

function TotalVariation:reset()
  lumet.images.check_options(self.options)
end

---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@return lumet.Tensor
function TotalVariation:update(y_true, y_pred)
  local x =
    lumet.images.bands(assert(y_pred or y_true, "the images are needed, as y_pred"), self.options)
  return x:diff(2):abs():sum({ 1, 2, 3 }) + x:diff(3):abs():sum({ 1, 2, 3 })
end

return TotalVariation
