---The confusion counts at each threshold, and optionally a score of them.
---
---Formula: a table of descending `thresholds`, `tp`, `fp`, `fn`, `tn` and perhaps `score`. A score
---at the threshold is called positive.
---Inputs: labels 0 and 1 with one score of any size; class probabilities need `pos_label`. Takes
---weights.
---Options:
---  score: accuracy, balanced_accuracy, f1, jaccard, matthews, precision, recall, specificity or
---    youden (recall + specificity - 1).
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn confusion_matrix_at_thresholds
---  sklearn metric_at_thresholds: threshold_curve(score=f1)
---Differences: The score is chosen by name; for any other, copy this script and compute it from
---the counts.
local lumet = require("lumet")

local classification = lumet.classification
local curves, outcomes = classification.curves, classification.outcomes

local ThresholdCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.options({ score = lumet.optional }),
})

function ThresholdCurve:reset()
  curves.reset(self, { score = outcomes.ratio_names })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ThresholdCurve:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|table
function ThresholdCurve:result()
  local positives, negatives = curves.split(self)
  if positives.total + negatives.total == 0 then
    return curves.undefined(positives, negatives)
  end
  local points = curves.points(positives, negatives, self.options)
  local curve = {}
  for name, values in pairs(points) do
    curve[name] = values:slice(0, 1)
  end
  if self.options.score then
    local numerator, denominator = outcomes.ratios[self.options.score](curve, self.options)
    curve.score = classification.divide(numerator, denominator, self.options)
  end
  return curve
end

return ThresholdCurve
