---Precision and recall at each threshold.
---
---Formula: a table of `precision`, `recall` and ascending `thresholds`. A score at the threshold
---is called positive. A last point, of precision 1 and recall 0, has no threshold.
---Inputs: labels 0 and 1 with one score of any size; class probabilities need `pos_label`. Takes
---weights.
---Options:
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn precision_recall_curve
---  torchmetrics PrecisionRecallCurve
---Differences: No point is dropped. With no positive sample, the result is NaN.
local lumet = require("lumet")

local curves = lumet.classification.curves

local PrecisionRecallCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.options(),
})

function PrecisionRecallCurve:reset()
  curves.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function PrecisionRecallCurve:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|table
function PrecisionRecallCurve:result()
  local positives, negatives = curves.split(self)
  if positives.total == 0 then
    return curves.undefined(positives, negatives)
  end
  local points = curves.points(positives, negatives, self.options)
  local called = points.tp + points.fp
  return {
    precision = lumet.where(called:gt(0), points.tp / called, 1):flip(),
    recall = (points.tp / positives.total):flip(),
    thresholds = points.thresholds:slice(0, 1):flip(),
  }
end

return PrecisionRecallCurve
