---ERGAS, the relative dimensionless global error of a fused or sharpened image.
---
---Formula: `100 / ratio * sqrt(mean((rmse / mean(y))^2))` over the bands, averaged over images.
---Inputs: (N, height, width), or with a channel axis, in one shape; weights.
---Options:
---  ratio: how many times finer the sharpened pixels are than the coarse ones.
---  axis: the channel axis, where there are four axes. It must be given if axis 1 is shorter than the last.
---Elsewhere:
---  torchmetrics ErrorRelativeGlobalDimensionlessSynthesis: ergas(axis=1)
local lumet = require("lumet")

local images = lumet.images

local Ergas = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { ratio = 4, axis = -1 },
  better = "lower",
})

function Ergas:reset()
  images.check_options(self.options, { ratio = "positive" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Ergas:update(y_true, y_pred)
  local y, p = images.pair(y_true, y_pred, self.options)
  local relative = (p - y) / y:mean({ 2, 3 }, true)
  return 100 / self.options.ratio * (relative ^ 2):mean({ 1, 2, 3 }):sqrt()
end

return Ergas
