---The mean of the precisions at which the positive samples are found: a step-wise area under the
---precision-recall curve.
---
---Formula: the mean, over positive samples, of the precision among all that score at least as
---high. It is exact; with `bins`, it is off by at most the mean gap between the best and the worst
---precision that a positive could have within its bin.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn average_precision_score
---  torchmetrics AveragePrecision
---Differences: A class with no positive sample has no score, and is left out of a mean with a
---warning; scikit-learn gives it 0. Class scores must be probabilities or logits. For
---`average=samples`, use mean_average_precision.
local lumet = require("lumet")

local curves = lumet.classification.curves

local AveragePrecision = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options(),
  better = "higher",
})

---@type lumet.Measure
local function average_precision(positives, negatives, options)
  if positives.total == 0 then
    return nil
  end
  local scores = positives.values
  local tp, fp = positives:at_least(scores), negatives:at_least(scores)
  local mean_precision = positives:mean(tp / (tp + fp))
  if not options.bins then
    return mean_precision
  end
  local tp_above = positives:above(scores)
  local worst = lumet.where(fp:eq(0), 1, tp_above / (tp_above + fp))
  return mean_precision, positives:mean(tp / (tp + negatives:above(scores)) - worst)
end

function AveragePrecision:reset()
  curves.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function AveragePrecision:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function AveragePrecision:result()
  return curves.average(self, average_precision)
end

return AveragePrecision
