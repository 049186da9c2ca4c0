---A language model's perplexity: among how many equally likely tokens it might as well be choosing.
---
---Formula: `exp(mean(-log(p)))` over all tokens, where `p` is the probability given to the true one.
---Inputs: token ids, and a probability or logit for each token of the vocabulary; weights.
---Options:
---  from_logits: y_pred holds logits.
---  log_input: y_pred holds log-probabilities.
---  axis: the vocabulary's axis.
---  ignore_index: leave out the tokens with this id, such as padding.
---Elsewhere:
---  torchmetrics Perplexity: perplexity(from_logits=true)
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.Perplexity: lumet.Metric
---@field options lumet.CategoricalOptions
local Perplexity = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { from_logits = false, log_input = false, axis = -1, ignore_index = lumet.optional },
  better = "lower",
})

function Perplexity:reset()
  losses.check_options(self.options)
  self.surprise = lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Perplexity:update(y_true, y_pred, weight)
  local labels, scores, kept = losses.classes(y_true, y_pred, weight, self.options)
  self.surprise:add(
    losses.expected_cost(labels, scores, self.options, lumet.negative),
    weight,
    kept
  )
end

---@return number
function Perplexity:result()
  return math.exp(lumet.regression.warn_of_nan(self.surprise:value()))
end

return Perplexity
