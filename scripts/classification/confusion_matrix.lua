---The weight of the samples of each true class (row) and predicted class (column).
---
---Formula: `matrix[i][j] = sum(w * (y == i) * (predicted == j))`
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  normalize: true, pred or all, to divide by the totals of the rows, the columns or the whole.
---  labels: the classes to show, in order, as in {2, 0}.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn confusion_matrix
---  torchmetrics ConfusionMatrix
---Differences: Rows and columns go by class id, so a class that does not occur has zeros;
---scikit-learn drops it.
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local ConfusionMatrix = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ normalize = lumet.optional, labels = lumet.optional }),
})

local SUMMED_AXES = { [true] = 1, ["true"] = 1, pred = 0, all = { 0, 1 } }

function ConfusionMatrix:reset()
  outcomes.reset_matrix(self, { normalize = { "true", "pred", "all" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ConfusionMatrix:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return lumet.Tensor
function ConfusionMatrix:result()
  local matrix, axes = outcomes.matrix(self), SUMMED_AXES[self.options.normalize]
  return axes and classification.divide(matrix, matrix:sum(axes, true), self.options) or matrix
end

return ConfusionMatrix
