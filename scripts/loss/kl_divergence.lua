---The Kullback-Leibler divergence of the predicted distribution from the true one.
---
---Formula: `sum(y * log(y / p))` over the classes.
---Inputs: a distribution or a class id for each sample, and a probability or logit for each class; weights.
---Options:
---  from_logits: y_pred holds logits.
---  log_input: y_pred holds log-probabilities, which are used as they are.
---  log_target: y_true holds log-probabilities.
---  axis: the class axis.
---  log_floor: the least that the logarithm of a predicted probability can be.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses KLDivergence
---  keras.metrics KLDivergence
---  torch KLDivLoss: kl_divergence(log_input=true)
---  scipy entropy
---  torchmetrics KLDivergence
---Differences: it is torch's reduction "batchmean", not "mean". Keras clips both inputs at 1e-7;
---here a true class of probability 0 costs infinity, unless log_floor is set.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.KlDivergenceOptions: lumet.CategoricalOptions
---@field log_target boolean

---@class lumet.KlDivergence: lumet.Loss
---@field options lumet.KlDivergenceOptions
local KlDivergence = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    from_logits = false,
    log_input = false,
    log_target = false,
    axis = -1,
    ignore_index = lumet.optional,
    log_floor = lumet.optional,
  },
})

function KlDivergence:reset()
  losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function KlDivergence:update(y_true, y_pred, weight)
  losses.expect_both(y_true, y_pred)
  y_true = self.options.log_target and y_true:exp() or y_true
  local y, scores, kept = losses.classes(y_true, y_pred, weight, self.options)
  local function cost(log_p)
    return y:ndim() < scores:ndim() and -log_p or y:log() - log_p
  end
  return losses.expected_cost(y, scores, self.options, cost), kept
end

return KlDivergence
