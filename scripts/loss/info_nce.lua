---Contrastive loss: each predicted vector should pick out its own true one from the batch.
---
---Formula: cross-entropy of `cosine(y_pred[i], y_true[j]) / temperature` over j, with i as the label.
---Inputs: two matrices with an embedding in each row; weights, which count for negatives too.
---Options:
---  temperature: the lower, the more the hardest negatives count.
---  symmetric: average with the loss in the other direction, as CLIP does.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.InfoNce: lumet.Loss
---@field options { temperature: number, symmetric: boolean }
local InfoNce = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { temperature = 0.1, symmetric = false },
  batch_dependent = true,
})

function InfoNce:reset()
  losses.check_options(self.options, { temperature = "positive" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function InfoNce:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local keys = losses.unit_rows(y_true, weight)
  local queries = losses.unit_rows(y_pred, weight) / self.options.temperature
  local log_weights = losses.row_weights(weight, #keys):log():expand_dims(0)
  local rivals = (queries:matmul(keys:transpose()) + log_weights):logsumexp(1)
  if self.options.symmetric then
    rivals = (rivals + (keys:matmul(queries:transpose()) + log_weights):logsumexp(1)) / 2
  end
  return rivals - (queries * keys):sum(1)
end

return InfoNce
