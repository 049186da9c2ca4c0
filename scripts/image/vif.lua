---Visual information fidelity, in pixels: the share of an image's information that survives distortion.
---
---Formula: over Gaussian windows at four scales, `sum(log(1 + g^2 vy / (noise + noise_variance)))`
---divided by `sum(log(1 + vy / noise_variance))`, where y_pred is locally `g * y + noise`; averaged
---over channels and images.
---Inputs: (N, height, width), or with a channel axis, in one shape and 41 pixels a side or more; weights.
---Options:
---  noise_variance: that of the viewer's own noise. The default suits pixels from 0 to 255.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics VisualInformationFidelity: vif(axis=1)
local lumet = require("lumet")

local images = lumet.images

local Vif = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { noise_variance = 2, axis = -1 },
  better = "higher",
})

function Vif:reset()
  images.check_options(self.options, { noise_variance = "positive" })
end

local EPSILON = 1e-10

---@param x lumet.Tensor
---@param taps lumet.Tensor
---@return lumet.Tensor
local function halved(x, taps)
  x = images.blur(x, taps)
  return x:take(lumet.arange(0, x:size(2), 2), 2):take(lumet.arange(0, x:size(3), 2), 3)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Vif:update(y_true, y_pred)
  local y, p = images.pair(y_true, y_pred, self.options, 41)
  local viewer, kept, offered = self.options.noise_variance, {}, {}
  for scale, size in ipairs({ 17, 9, 5, 3 }) do
    local taps = images.window(size, size / 5)
    if scale > 1 then
      y, p = halved(y, taps), halved(p, taps)
    end
    local m = images.moments(y, p, taps)
    local variance = lumet.where(m.x_variance:lt(EPSILON), 0, m.x_variance)
    local gain =
      lumet.where(m.y_variance:lt(EPSILON), 0, m.covariance / (m.x_variance + EPSILON)):relu()
    local noise = (m.y_variance - gain * m.covariance):maximum(EPSILON)
    kept[scale] = (gain ^ 2 * variance / (noise + viewer)):log1p():sum({ 2, 3 })
    offered[scale] = (variance / viewer):log1p():sum({ 2, 3 })
  end
  return lumet.stack(kept):sum(0) / lumet.stack(offered):sum(0)
end

return Vif
