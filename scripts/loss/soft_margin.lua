---The logistic loss, for labels -1 and 1.
---
---Formula: `log(1 + exp(-y * score))`.
---Inputs: labels -1 and 1, or 0 and 1, and logits of the same shape; weights.
---Elsewhere:
---  torch SoftMarginLoss
local lumet = require("lumet")

return lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
}, function(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  return (-lumet.losses.signs(y_true, weight) * y_pred):softplus()
end)
