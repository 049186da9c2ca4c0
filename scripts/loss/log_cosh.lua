---The logarithm of the error's hyperbolic cosine: a smooth absolute error.
---
---Formula: `log(cosh(y_pred - y_true))`.
---Inputs: numbers of one shape; weights.
---Elsewhere:
---  keras.losses LogCosh
---  keras.metrics LogCoshError
---  torchmetrics LogCoshError
local lumet = require("lumet")

return lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
}, function(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  local miss = y_pred - y_true
  local distance = miss:abs()
  -- Both are log(cosh): one keeps its digits near 0, and the other cannot overflow.
  local near = -0.5 * (-miss:tanh() ^ 2):log1p()
  local far = distance + (-2 * distance):softplus() - math.log(2)
  return lumet.where(distance:lt(1), near, far)
end)
