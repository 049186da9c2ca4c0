---Symmetric mean absolute percentage error, from 0 to 2.
---
---Formula: `mean(2 |p - y| / (|y| + |p|))`, where 0 for 0 is no error
---Inputs: numbers, in one shape. Weights are taken.
---Elsewhere:
---  torchmetrics SymmetricMeanAbsolutePercentageError
---Differences: torchmetrics keeps the divisor above 1.17e-6.
local lumet = require("lumet")

return lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
}, function(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local size = y_true:abs() + y_pred:abs()
  local alarm = size:detach() * 0 -- NaN if the sum overflows, so that the mean takes it again
  return lumet.where(size:eq(0), 0, (y_pred - y_true):abs() / size * 2 + alarm)
end)
