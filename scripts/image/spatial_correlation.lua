---The spatial correlation coefficient (SCC): how well the fine detail of two images agrees.
---
---Formula: the correlation of the images' 3 by 3 Laplacians in a window around each pixel, or 0 if
---either is flat; averaged over pixels, channels and images. Past the border the Laplacian is 0.
---Inputs: (N, height, width), or with a channel axis, in one shape; weights.
---Options:
---  size: the window's width in pixels.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics SpatialCorrelationCoefficient: spatial_correlation(axis=1)
---Differences: The high-pass filter is always torchmetrics' default.
local lumet = require("lumet")

local images = lumet.images

local SpatialCorrelation = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { size = 8, axis = -1 },
  better = "higher",
})

function SpatialCorrelation:reset()
  images.check_options(self.options)
end

---As a sum of differences, which is exactly 0 where the image is flat.
---@param x lumet.Tensor
---@return lumet.Tensor
local function laplacian(x)
  local padded, total = images.mirrored(x, 1, 1), lumet.zeros({ x:shape() })
  for down = 0, 2 do
    for across = 0, 2 do
      total = total
        + (x - padded:slice(2, down, down + x:size(2)):slice(3, across, across + x:size(3)))
    end
  end
  return total
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function SpatialCorrelation:update(y_true, y_pred)
  local size = self.options.size
  local y, p = images.pair(y_true, y_pred, self.options, size)
  local sides = { math.floor(size / 2), math.floor((size - 1) / 2) }
  local border = { { 0, 0 }, { 0, 0 }, sides, sides }
  local m = images.moments(laplacian(y):pad(border), laplacian(p):pad(border), images.window(size))
  local spread = m.x_variance:sqrt() * m.y_variance:sqrt()
  return lumet.where(spread, m.covariance / spread, 0):mean({ 1, 2, 3 })
end

return SpatialCorrelation
