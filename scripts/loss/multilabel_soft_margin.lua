---Binary cross-entropy of logits, with one value for each sample: the mean over its labels.
---
---Formula: the mean over the last axis of `-(y * log(sigmoid(x)) + (1 - y) * log(sigmoid(-x)))`.
---Inputs: labels from 0 to 1, and logits of the same shape; weights.
---Options:
---  label_weight: a factor on every label's term, or a list with one for each column.
---Elsewhere:
---  torch MultiLabelSoftMarginLoss
---Differences: torch calls label_weight weight.
local lumet = require("lumet")

local losses = lumet.losses

local LOGITS = { from_logits = true }

---@class lumet.MultilabelSoftMargin: lumet.Loss
---@field options { label_weight: number|number[]|nil }
local MultilabelSoftMargin = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { label_weight = lumet.optional },
})

function MultilabelSoftMargin:reset()
  losses.check_options(self.options, { label_weight = "weights" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function MultilabelSoftMargin:update(y_true, y_pred, weight)
  lumet.expect(y_pred:ndim() > 1, "y_pred needs a row of logits for each sample")
  local y = losses.binary_targets(y_true, y_pred, weight, LOGITS)
  local label_weight = losses.by_column(self.options, "label_weight", y_pred)
  local values = losses.binary_surprise(y, 1 - y, y_pred, LOGITS)
  return (label_weight and label_weight * values or values):mean(-1)
end

return MultilabelSoftMargin
