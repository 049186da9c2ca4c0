---Metric learning over all pairs in a batch, pulling hardest on those furthest off (Sun et al., 2020).
---
---Formula: for each anchor, with `s` its cosines and `m` the margin, `log(1 + P * N)`, where `P` sums
---`exp(gamma * (1 + m - s) * (1 - m - s))` over its class, and `N` sums
---`exp(gamma * max(0, s + m) * (s - m))` over the others. An anchor that lacks either is left out.
---Inputs: class ids, and a matrix with an embedding in each row; weights, which count for partners too.
---Options:
---  gamma: the scale of the logits.
---  margin: the slack allowed to both kinds of pair.
---  remove_diagonal: an anchor is not its own positive.
---Elsewhere:
---  keras.losses Circle
---Differences: embeddings are brought to length 1, which Keras leaves to the model.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.Circle: lumet.Loss
---@field options { gamma: number, margin: number, remove_diagonal: boolean }
local Circle = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { gamma = 80, margin = 0.4, remove_diagonal = true },
  batch_dependent = true,
})

function Circle:reset()
  losses.check_options(self.options, { gamma = "positive", margin = "fraction" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor has_both
function Circle:update(y_true, y_pred, weight)
  losses.expect_both(y_true, y_pred)
  local gamma, m = self.options.gamma, self.options.margin
  local units, counts = losses.unit_rows(y_pred, weight), losses.row_weights(weight, #y_pred)
  local ids = losses.input(y_true, "y_true", counts)
  losses.expect(weight, ids:eq(ids:floor()), "y_true is %s, but a class id is a whole number", ids)

  local is_same = ids:expand_dims(1):eq(ids:expand_dims(0))
  local positives = is_same * counts:expand_dims(0)
  local negatives = is_same:logical_not() * counts:expand_dims(0)
  if self.options.remove_diagonal then
    positives = (positives - lumet.eye(#ids)):relu()
  end
  local s = units:matmul(units:transpose())
  local pull = (gamma * (1 + m - s) * (1 - m - s) + positives:log()):logsumexp(1)
  local push = (gamma * (s + m):relu() * (s - m) + negatives:log()):logsumexp(1)
  return (pull + push):softplus(), positives:any(1):logical_and(negatives:any(1))
end

return Circle
