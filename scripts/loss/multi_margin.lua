---A hinge for every wrong class whose score comes within a margin of the true one's.
---
---Formula: `sum(max(0, margin - true score + other score)^power) / classes`.
---Inputs: class ids or one-hot rows, and a score for each class; weights.
---Options:
---  margin: the lead that the true class should have.
---  power: 1 for hinges, 2 for their squares.
---  class_weight: a list with a factor for the samples of each class.
---  axis: the class axis.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  torch MultiMarginLoss
---Differences: torch calls power p, and class_weight weight.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.MultiMarginOptions: lumet.CategoricalOptions
---@field margin number
---@field power number

---@class lumet.MultiMargin: lumet.Loss
---@field options lumet.MultiMarginOptions
local MultiMargin = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    margin = 1,
    power = 1,
    class_weight = lumet.optional,
    axis = -1,
    ignore_index = lumet.optional,
  },
})

function MultiMargin:reset()
  losses.check_options(self.options, { power = "count" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? kept
function MultiMargin:update(y_true, y_pred, weight)
  local labels, scores, kept, counted = losses.classes(y_true, y_pred, weight, self.options)
  local score, is_true = losses.true_scores(labels, scores, counted)
  local hinges = (self.options.margin - score:expand_dims(-1) + scores):relu()
  local values = lumet.where(is_true, 0, hinges ^ self.options.power):mean(-1)
  local class_weight = losses.by_column(self.options, "class_weight", scores)
  return class_weight and losses.of_true_class(labels, class_weight) * values or values, kept
end

return MultiMargin
