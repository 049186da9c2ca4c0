---The Dice coefficient of each class's pixels in all images together, averaged over classes.
---
---Formula: the mean of `2 tp / (2 tp + fp + fn)` over the classes that occur.
---Inputs: a class id or a one-hot row for each pixel, and class scores or class ids; with
---task=binary, masks and probabilities of one shape; weights, for each image or each pixel.
---Options:
---  average: macro, micro, weighted, binary for class 1 alone, or none for a value by class id.
---    With task=binary, the default is to score the foreground alone.
---  per_image: take the mean over the classes in each image, and then over images.
---  pos_label: the class that a binary average scores, 0 or 1.
---  labels: the classes to score, as in {1, 2}; by default, those that occur.
---  zero_division: what 0/0 is: 0 (the default), 1, or nan to leave it out of a mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose pixels are left out.
---Elsewhere:
---  torchmetrics DiceScore: dice(per_image=true, axis=1, task=multilabel)
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local Dice = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options({ average = "macro", per_image = false }),
  better = "higher",
})

---@type lumet.Ratio
local function dice(counts)
  return 2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn
end

---@param options table<string, any>
---@return boolean
local function scores_foreground(options)
  return options.task == "binary" and not (options.labels or lumet.is_given(options, "average"))
end

function Dice:reset()
  if self.options.per_image then
    lumet.segmentation.check_per_image(self.options)
    self.image_scores = lumet.Mean()
  else
    outcomes.reset(self)
  end
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Dice:update(y_true, y_pred, weight)
  local options = self.options
  if not options.per_image then
    return outcomes.add(self, y_true, y_pred, weight, dice)
  end
  local scored = scores_foreground(options) and { 1 } or options.labels
  local found = lumet.segmentation.overlaps(y_true, y_pred, weight, options, scored)
  local sizes = found.true_size + found.predicted_size
  local total, classes = lumet.where(sizes, 2 * found.shared / sizes, 0):sum(1), sizes:gt(0):sum(1)
  self.image_scores:add(total / classes, weight, classes:gt(0))
end

---@return number|lumet.Tensor
function Dice:result()
  if self.options.per_image then
    return lumet.regression.warn_of_nan(self.image_scores:value(), "no image has a class to score")
  elseif scores_foreground(self.options) then
    local each = outcomes.average(self, dice, "none")
    return type(each) == "number" and each or each[1]
  end
  return outcomes.average(self, dice)
end

return Dice
