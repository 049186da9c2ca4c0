---Mean squared error.
---
---Formula: `mean((p - y)^2)`
---Inputs: numbers, in one shape. Weights are taken.
---Elsewhere:
---  sklearn mean_squared_error
---  keras.metrics MeanSquaredError
---  keras.losses MeanSquaredError
---  torch MSELoss
---  torchmetrics MeanSquaredError
---  skimage mean_squared_error
---Differences: All elements make one mean; there is no `multioutput`.
local lumet = require("lumet")

return lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
}, function(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  return (y_pred - y_true) ^ 2
end)
