---The negative log-likelihood of y_true under a normal distribution with a predicted variance.
---
---Formula: `(log(variance) + (y_pred - y_true)^2 / variance) / 2`.
---Inputs: numbers of one shape; the extra input `variance`, in that shape or its leading axes; weights.
---Options:
---  min_variance: a smaller variance counts as this, though its gradient still flows.
---  full: add the constant `log(2 pi) / 2`.
---Elsewhere:
---  torch GaussianNLLLoss
---Differences: torch calls min_variance eps.
local lumet = require("lumet")

---@class lumet.GaussianNll: lumet.Loss
---@field options { min_variance: number, full: boolean }
local GaussianNll = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", variance = "numbers" },
  options = { min_variance = 1e-6, full = false },
})

function GaussianNll:reset()
  lumet.losses.check_options(self.options, { min_variance = "not_negative" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { variance: lumet.Tensor }
---@return lumet.Tensor
function GaussianNll:update(y_true, y_pred, weight, extra)
  lumet.expect_same_shape(y_true, y_pred)
  local given = lumet.losses.input(extra.variance, "variance", y_pred, true)
  local message = "variance is %s, but must be 0 or more"
  lumet.losses.expect(given:ndim() > 0 and weight or nil, given:ge(0), message, given)
  local variance = given + lumet.detach(lumet.relu(self.options.min_variance - given))
  local values = (lumet.log(variance) + (y_pred - y_true) ^ 2 / variance) / 2
  return self.options.full and values + math.log(2 * math.pi) / 2 or values
end

return GaussianNll
