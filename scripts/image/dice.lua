---The Dice coefficient of each class's pixels in all images together, averaged over classes.
---
---Formula: the mean of `2 tp / (2 tp + fp + fn)` over the classes that occur.
---Inputs: a class id or a one-hot row for each pixel, and class scores or class ids; with
---task=binary, masks and probabilities of one shape; weights, for each image or each pixel.
---Options:
---  average: macro, micro, weighted, binary for class 1 alone, or none for a value by class id.
---    With task=binary, the default is to score the foreground alone.
---  pos_label: the class that a binary average scores, 0 or 1.
---  labels: the classes to score, as in {1, 2}; by default, those that occur.
---  zero_division: what 0/0 is: 0 (the default), 1, or nan to leave it out of a mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose pixels are left out.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local Dice = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options({ average = "macro" }),
  better = "higher",
})

---@type lumet.Ratio
local function dice(counts)
  return 2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn
end

function Dice:reset()
  outcomes.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Dice:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight, dice)
end

---@return number|lumet.Tensor
function Dice:result()
  local options = self.options
  if options.task == "binary" and not (options.labels or lumet.is_given(options, "average")) then
    local each = outcomes.average(self, dice, "none")
    return type(each) == "number" and each or each[1]
  end
  return outcomes.average(self, dice)
end

return Dice
