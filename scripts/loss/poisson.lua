---The negative log-likelihood of counts under Poisson rates.
---
---Formula: `y_pred - y_true * log(y_pred)`.
---Inputs: counts and rates of one shape, neither negative; weights.
---Options:
---  log_input: y_pred is the logarithm of the rate.
---  full: add the constant `log(y_true!)`.
---Elsewhere:
---  keras.losses Poisson
---  keras.metrics Poisson
---  torch PoissonNLLLoss: poisson(log_input=true)
---Differences: nothing is added to a rate of 0, so a count above 0 then costs infinity. With full,
---the constant is exact, where torch uses Stirling's approximation.
local lumet = require("lumet")

---@class lumet.Poisson: lumet.Loss
---@field options { log_input: boolean, full: boolean }
local Poisson = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { log_input = false, full = false },
})

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Poisson:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  lumet.losses.expect(weight, y_true:ge(0), "y_true is %s, but a count is 0 or more", y_true)
  if self.options.full then -- the constant cancels most of the digits
    y_true, y_pred = y_true:astype("float64"), y_pred:astype("float64")
  end
  local values
  if self.options.log_input then
    values = y_pred:exp() - lumet.losses.scaled(y_true, y_pred)
  else
    local message = "y_pred is %s, but a rate is 0 or more; for its logarithm, set log_input=true"
    lumet.losses.expect(weight, y_pred:ge(0), message, y_pred)
    values = y_pred - y_true:xlogy(y_pred)
  end
  return self.options.full and values + (y_true + 1):lgamma() or values
end

return Poisson
