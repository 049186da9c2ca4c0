---The relative average spectral error (RASE) of fused or sharpened images, in a sliding window.
---
---Formula: the mean over windows of `100 * size^2 * sqrt(mean(rmse^2)) / mean(y)` over the bands,
---where each window's rmse and mean are first averaged over images.
---Inputs: (N, height, width), or with a channel axis, all of one size; weights.
---Options:
---  size: the window's width in pixels.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics RelativeAverageSpectralError: rase(axis=1)
---Differences: The factor `size^2` is torchmetrics' own. Divide by it for a percentage.
local lumet = require("lumet")

local images = lumet.images

local Rase = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { size = 8, axis = -1 },
  better = "lower",
})

function Rase:reset()
  images.check_options(self.options)
  self.errors, self.means = lumet.Mean({ axis = 0 }), lumet.Mean({ axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Rase:update(y_true, y_pred, weight)
  local size = self.options.size
  local y, p = images.pair(y_true, y_pred, self.options, images.sliding_least(size))
  local errors, means = images.sliding_rmse(y, p, size)
  self.errors:add(errors, weight)
  self.means:add(means:mean(1, true), weight)
end

---@return number
function Rase:result()
  local relative = self.errors:value() / self.means:value()
  if type(relative) == "number" then
    return lumet.undefined("no row has counted")
  end
  local each = (relative ^ 2):mean(0, true):sqrt() * self.means:value():sign()
  return lumet.regression.warn_of_nan(
    100 * self.options.size ^ 2 * each:mean(),
    "a window is black"
  )
end

return Rase
