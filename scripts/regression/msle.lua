---Mean squared logarithmic error, which compares ratios and not differences.
---
---Formula: `mean((log(1 + p) - log(1 + y))^2)`
---Inputs: numbers above -1, in one shape. Weights are taken.
---Options:
---  clip_below: raises lower values to this one, in place of refusing those of -1 or less.
---Elsewhere:
---  sklearn mean_squared_log_error
---  keras.metrics MeanSquaredLogarithmicError: msle(clip_below=1e-7)
---  keras.losses MeanSquaredLogarithmicError: msle(clip_below=1e-7)
---  torchmetrics MeanSquaredLogError
---Differences: All elements make one mean; there is no `multioutput`.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Msle: lumet.Loss
---@field options { clip_below: number? }
local Msle = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { clip_below = lumet.optional },
})

function Msle:reset()
  lumet.losses.check_options(self.options, { clip_below = "number" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Msle:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  return regression.log_error(y_true, y_pred, weight, self.options.clip_below) ^ 2
end

return Msle
