---The generalised Dice score of each image, in which small classes count as much as large ones.
---
---Formula: `2 sum(c * shared) / sum(c * (true + predicted))` over the classes' pixel counts, averaged
---over images. A class that an image lacks gets the greatest weight `c` of those that it has.
---Inputs: a class id or a one-hot row for each pixel, and class scores or class ids; with
---task=binary, masks and probabilities of one shape; a weight for each image.
---Options:
---  weighting: square for `c = 1 / true^2`, simple for `1 / true`, or linear for 1.
---  labels: the classes to score, as in {1, 2} to leave out the background; by default, all.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose pixels are left out.
---Elsewhere:
---  torchmetrics GeneralizedDiceScore: generalized_dice(axis=1, task=multilabel)
---Differences: torchmetrics takes the weight of a class that an image lacks from the batch's other
---images, and gives 0 to an image with none of the classes, which here is left out.
local lumet = require("lumet")

local classification = lumet.classification

local POWERS = { square = -2, simple = -1, linear = 0 }

local GeneralizedDice = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ weighting = "square", labels = lumet.optional }),
  better = "higher",
})

function GeneralizedDice:reset()
  classification.check_options(self.options, { weighting = { "square", "simple", "linear" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor scores
---@return lumet.Tensor counted
function GeneralizedDice:update(y_true, y_pred, weight)
  local options = self.options
  local found = lumet.segmentation.overlaps(y_true, y_pred, weight, options, options.labels)
  local sizes = found.true_size
  local smallest = lumet.where(sizes, sizes, y_true:size()):min(1, true)
  local factors = sizes:maximum(smallest) ^ POWERS[options.weighting]
  local total = (factors * (sizes + found.predicted_size)):sum(1)
  return 2 * (factors * found.shared):sum(1) / total, total:gt(0)
end

return GeneralizedDice
