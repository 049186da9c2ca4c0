---Mean absolute error.
---
---Formula: `mean(|p - y|)`
---Inputs: numbers, in one shape. Weights are taken.
---Elsewhere:
---  sklearn mean_absolute_error
---  keras.metrics MeanAbsoluteError
---  keras.losses MeanAbsoluteError
---  torch L1Loss
---  torchmetrics MeanAbsoluteError
---Differences: All elements make one mean; there is no `multioutput`.
local lumet = require("lumet")

return lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
}, function(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  return (y_pred - y_true):abs()
end)
