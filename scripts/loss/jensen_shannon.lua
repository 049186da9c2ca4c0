---The Jensen-Shannon divergence of two distributions, in nats: a symmetric, bounded kin of Kullback-Leibler's.
---
---Formula: `sum(y * log(y / m) + p * log(p / m)) / 2`, where `m = (y + p) / 2`.
---Inputs: a distribution for each sample in both, which is divided by its sum; weights.
---Options:
---  log_input: y_pred holds log-probabilities or logits.
---  log_target: y_true does.
---  axis: the class axis.
---Elsewhere:
---  torchmetrics JensenShannonDivergence
---Differences: SciPy's jensenshannon is the square root of each sample's value.
local lumet = require("lumet")

local losses = lumet.losses

local JensenShannon = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { log_input = false, log_target = false, axis = -1 },
})

function JensenShannon:reset()
  losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function JensenShannon:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local function distribution(x, name, log_option)
    x = losses.vectors(x, self.options.axis)
    if self.options[log_option] then
      return x:softmax()
    end
    local message = ("%s is %%s, which is no probability; for logarithms, set %s=true"):format(
      name,
      log_option
    )
    losses.expect(weight, x:lt(0):logical_not(), message, x)
    return x / x:sum(-1, true)
  end
  local y, p =
    distribution(y_true, "y_true", "log_target"), distribution(y_pred, "y_pred", "log_input")
  local middle = (y + p) / 2
  return (losses.scaled(y, (y / middle):log()) + losses.scaled(p, (p / middle):log())):sum(-1) / 2
end

return JensenShannon
