---The quantile loss, which is least when y_pred is the alpha quantile of y_true.
---
---Formula: with `e = y_true - y_pred`, `max(alpha * e, (alpha - 1) * e)`.
---Inputs: numbers of one shape; weights. With a list for alpha, y_pred has a last axis with one
---prediction for each, which y_true may lack.
---Options:
---  alpha: the quantile, or a list of them.
---Elsewhere:
---  sklearn mean_pinball_loss
local lumet = require("lumet")

---@class lumet.Pinball: lumet.Loss
---@field options { alpha: number|lumet.Tensor }
local Pinball = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { alpha = 0.5 },
})

function Pinball:reset()
  lumet.losses.check_options(self.options, { alpha = "fractions" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Pinball:update(y_true, y_pred)
  lumet.losses.expect_both(y_true, y_pred)
  local alpha = lumet.losses.by_column(self.options, "alpha", y_pred)
  if type(alpha) ~= "number" and y_true:size() < y_pred:size() then
    y_true = lumet.losses.input(y_true, "y_true", y_pred, true)
  else
    lumet.expect_same_shape(y_true, y_pred)
  end
  local shortfall = y_true - y_pred
  return lumet.maximum(alpha * shortfall, (alpha - 1) * shortfall)
end

return Pinball
