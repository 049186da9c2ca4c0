---PSNR-B: the peak signal-to-noise ratio in decibels, with a penalty for the edges of compression blocks.
---
---Formula: `10 * log10(max_value^2 / (mse + bef))` of each image, then the mean. `bef` is how far the
---mean squared step of y_pred across block edges exceeds that elsewhere, times
---`log(size) / log(shorter side)`.
---Inputs: grey images, as (N, height, width) or with one channel, in one shape; weights.
---Options:
---  max_value: the range of a pixel: 1, or 255 for bytes.
---  size: the width of a block in pixels.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics PeakSignalNoiseRatioWithBlockedEffect: psnrb(axis=1)
---Differences: They agree on one image. For several, torchmetrics adds up their penalties.
local lumet = require("lumet")

local images = lumet.images

local Psnrb = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { max_value = 1, size = 8, axis = -1 },
  better = "higher",
})

function Psnrb:reset()
  images.check_options(self.options, { max_value = "positive" })
end

---@param x lumet.Tensor
---@param size integer
---@return lumet.Tensor
local function blocking(x, size)
  local _, height, width = x:shape()
  local totals = lumet.zeros({ 2, #x }) -- within blocks, and across their edges
  for axis = 1, 2 do
    local steps = (x:diff(axis) ^ 2):sum(3 - axis):transpose()
    totals = totals + steps:segment_sum((lumet.arange(1, #steps + 1) % size):eq(0), 2)
  end
  local edges = 2 * (height * width / size - 1) -- as the reference counts them
  local excess = totals[1] / edges - totals[0] / (2 * height * width - height - width - edges)
  return excess:relu() * (math.log(size) / math.log(math.min(height, width)))
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Psnrb:update(y_true, y_pred, weight)
  local options = self.options
  local is_chosen = lumet.is_given(options, "max_value")
  lumet.signals.expect_images(y_true, y_pred, weight, options.max_value, is_chosen)
  local y, p = images.pair(y_true, y_pred, options, 2)
  lumet.expect(y:size(1) == 1, "the images must be grey, with one channel")
  y, p = y:squeeze(1) / options.max_value, p:squeeze(1) / options.max_value
  return -10 * (((p - y) ^ 2):mean({ 1, 2 }) + blocking(p, options.size)):log10()
end

return Psnrb
