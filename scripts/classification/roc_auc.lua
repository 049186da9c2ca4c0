---The area under the ROC curve: the chance that a positive sample outscores a negative one.
---
---Formula: that chance, with a tie counting half. It is exact; with `bins`, it is off by at most
---half the share of positive-negative pairs that fall in one bin.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  average: macro, micro, weighted, or none for a value by class id.
---  multi_class: ovr scores each class against the rest, and ovo against each other class.
---  max_fpr: take the area only up to this false positive rate, rescaled so that chance is 0.5.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn roc_auc_score
---  keras.metrics AUC
---  torchmetrics AUROC
---Differences: A class with no positive or no negative sample is left out of a mean, with a
---warning. Two columns are one binary score, unless `task=multiclass`. For `average=samples`, use
---query_auc. Keras always bins, much as `bins=199` does, and pools columns, as `task=multilabel,
---average=micro` does; for its PR curve, see precision_recall_auc.
---For its `label_weights`, weight the values of `average=none`.
local lumet = require("lumet")

local curves = lumet.classification.curves

local RocAuc = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ multi_class = "ovr", max_fpr = 1 }),
  better = "higher",
})

---Between points the curve is straight, so each piece is a trapezoid, cut off at `limit`.
---@param points lumet.CurvePoints
---@param limit number
---@return number
local function partial_area(points, limit)
  local fpr, tpr = points.fp / points.fp[-1], points.tp / points.tp[-1]
  local widths = fpr:minimum(limit):diff()
  local heights = tpr:slice(0, 0, -1) + tpr:diff() * widths / fpr:diff() / 2
  return lumet.where(widths:gt(0), widths * heights, 0):sum()
end

---@type lumet.Measure
local function roc_auc(positives, negatives, options)
  if positives.total == 0 or negatives.total == 0 then
    return nil
  elseif options.max_fpr < 1 then
    local limit, chance = options.max_fpr, options.max_fpr ^ 2 / 2
    local area = partial_area(curves.points(positives, negatives, options), limit)
    return (1 + (area - chance) / (limit - chance)) / 2
  end
  local beaten_by = negatives:mean(positives:above(negatives.values)) / positives.total
  local reached_by = negatives:mean(positives:at_least(negatives.values)) / positives.total
  return (beaten_by + reached_by) / 2, (reached_by - beaten_by) / 2
end

function RocAuc:reset()
  curves.reset(self, { multi_class = { "ovr", "ovo" }, max_fpr = "share" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function RocAuc:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function RocAuc:result()
  return curves.average(self, roc_auc)
end

return RocAuc
