---Intersection over union of each class's pixels in all images together, averaged over classes.
---
---Formula: the mean of `tp / (tp + fp + fn)` over the classes that occur.
---Inputs: a class id or a one-hot row for each pixel, and class scores or class ids; with
---task=binary, masks and probabilities of one shape; weights, for each image or each pixel.
---Options:
---  average: macro, micro, weighted, binary for class 1 alone, or none for a value by class id.
---  per_image: score each class in each image that has it, and take the mean of all those scores.
---  pos_label: the class that a binary average scores, 0 or 1.
---  labels: the classes to score, as in {1, 2}; by default, those that occur.
---  zero_division: what 0/0 is: 0 (the default), 1, or nan to leave it out of a mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose pixels are left out.
---Elsewhere:
---  keras.metrics MeanIoU
---  keras.metrics OneHotMeanIoU
---  torchmetrics MeanIoU: mean_iou(per_image=true, axis=1, task=multilabel)
---Differences: the number of classes need not be given, and Keras's ignore_class is ignore_index.
local lumet = require("lumet")

local outcomes = lumet.classification.outcomes

local MeanIou = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = outcomes.options({ average = "macro", per_image = false }),
  better = "higher",
})

---@type lumet.Ratio
local function iou(counts)
  return counts.tp, counts.tp + counts.fp + counts.fn
end

function MeanIou:reset()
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
function MeanIou:update(y_true, y_pred, weight)
  local options = self.options
  if not options.per_image then
    return outcomes.add(self, y_true, y_pred, weight, iou)
  end
  local found = lumet.segmentation.overlaps(y_true, y_pred, weight, options, options.labels)
  local union = found.true_size + found.predicted_size - found.shared
  self.image_scores:add(found.shared / union, weight, union:gt(0))
end

---@return number|lumet.Tensor
function MeanIou:result()
  if self.options.per_image then
    return lumet.regression.warn_of_nan(self.image_scores:value(), "no image has a class to score")
  end
  return outcomes.average(self, iou)
end

return MeanIou
