---The root mean squared error in a sliding window.
---
---Formula: the rmse in each square window but for a margin of half a window, averaged over windows,
---channels and images.
---Inputs: (N, height, width), or with a channel axis, in one shape; weights.
---Options:
---  size: the window's width in pixels.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics RootMeanSquaredErrorUsingSlidingWindow: sliding_rmse(axis=1)
local lumet = require("lumet")

local images = lumet.images

local SlidingRmse = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { size = 8, axis = -1 },
  better = "lower",
})

function SlidingRmse:reset()
  images.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function SlidingRmse:update(y_true, y_pred)
  local y, p = images.pair(y_true, y_pred, self.options, images.sliding_least(self.options.size))
  return images.sliding_rmse(y, p, self.options.size):mean({ 1, 2, 3 })
end

return SlidingRmse
