---Mean absolute percentage error: the error as a share of the true value.
---
---Formula: `mean(|p - y| / max(|y|, epsilon))`
---Inputs: numbers, in one shape. Weights are taken. A true value of 0 makes the result huge;
---`wmape` and `smape` bear it.
---Options:
---  epsilon: the least divisor.
---  percent: whether to multiply by 100.
---Elsewhere:
---  sklearn mean_absolute_percentage_error
---  keras.metrics MeanAbsolutePercentageError: mape(percent=true, epsilon=1e-7)
---  keras.losses MeanAbsolutePercentageError: mape(percent=true, epsilon=1e-7)
---  torchmetrics MeanAbsolutePercentageError: mape(epsilon=1.17e-6)
---Differences: All elements make one mean; there is no `multioutput`.
local lumet = require("lumet")

---@class lumet.Mape: lumet.Loss
---@field options { epsilon: number, percent: boolean }
local Mape = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { epsilon = 2 ^ -52, percent = false },
})

function Mape:reset()
  lumet.losses.check_options(self.options, { epsilon = "not_negative" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Mape:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local share = (y_pred - y_true):abs() / y_true:abs():maximum(self.options.epsilon)
  return self.options.percent and 100 * share or share
end

return Mape
