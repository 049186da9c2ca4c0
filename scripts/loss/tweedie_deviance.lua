---The deviance of a Tweedie distribution: normal at power 0, Poisson at 1, gamma at 2.
---
---Formula: with `y` for y_true, `m` for y_pred and `p` for the power,
---`2 * (max(y, 0)^(2-p) / ((1-p) * (2-p)) - y * m^(1-p) / (1-p) + m^(2-p) / (2-p))`, or its limit.
---Inputs: numbers of one shape; weights. Unless the power is 0, y_pred is above 0. From power 1,
---y_true is 0 or more, and from power 2, above 0.
---Options:
---  power: 0 or less, or 1 or more.
---  log_input: y_pred is the logarithm of the mean, as a booster's raw score is.
---Elsewhere:
---  sklearn mean_tweedie_deviance
---  sklearn mean_poisson_deviance: tweedie_deviance(power=1)
---  sklearn mean_gamma_deviance: tweedie_deviance(power=2)
---  torchmetrics TweedieDevianceScore
local lumet = require("lumet")

---@class lumet.TweedieDeviance: lumet.Loss
---@field options { power: number, log_input: boolean }
local Tweedie = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { power = 0, log_input = false },
})

function Tweedie:reset()
  lumet.losses.check_options(self.options, { power = "number" })
  local power = self.options.power
  assert(power <= 0 or power >= 1, "the option power must be 0 or less, or 1 or more")
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Tweedie:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local p, expect = self.options.power, lumet.losses.expect
  local y, m = y_true:astype("float64"), y_pred:astype("float64") -- the terms nearly cancel
  m = self.options.log_input and m:exp() or m
  if p == 0 then
    return (m - y) ^ 2
  elseif not self.options.log_input then
    local message = "y_pred is %s, but must be above 0; for its logarithm, set log_input=true"
    expect(weight, m:gt(0), message, y_pred)
  end
  if p >= 2 then
    expect(weight, y:gt(0), "y_true is %s, but must be above 0 when power is 2 or more", y_true)
  elseif p >= 1 then
    expect(weight, y:ge(0), "y_true is %s, but must be 0 or more when power is 1 or more", y_true)
  end
  if p == 1 then
    return 2 * (y:xlogy(y / m) - y + m)
  elseif p == 2 then
    return 2 * ((m / y):log() + y / m - 1)
  end
  local best = y:relu() ^ (2 - p) / ((1 - p) * (2 - p))
  return 2 * (best - y * m ^ (1 - p) / (1 - p) + m ^ (2 - p) / (2 - p))
end

return Tweedie
