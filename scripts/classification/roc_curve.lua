---The false and true positive rates at each threshold.
---
---Formula: a table of `fpr`, `tpr` and `thresholds`, from an infinite threshold down. A score at
---the threshold is called positive.
---Inputs: labels 0 and 1 with one score of any size; class probabilities need `pos_label`. Takes
---weights.
---Options:
---  drop_intermediate: whether to leave out a point that lies midway between its neighbours.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn roc_curve
---  torchmetrics ROC: roc_curve(drop_intermediate=false)
---Differences: With only one class in y_true, the whole result is NaN.
local lumet = require("lumet")

local curves = lumet.classification.curves

local RocCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.options({ drop_intermediate = true }),
})

---@param counts lumet.Tensor
---@return lumet.Tensor mask Where a step differs from the last by more than rounding can explain.
local function bends(counts)
  return counts:diff():diff():abs():gt(1e-14 * counts[-1])
end

function RocCurve:reset()
  curves.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function RocCurve:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|table
function RocCurve:result()
  local positives, negatives = curves.split(self)
  if positives.total == 0 or negatives.total == 0 then
    return curves.undefined(positives, negatives)
  end
  local points = curves.points(positives, negatives, self.options)
  local fp, tp, thresholds = points.fp, points.tp, points.thresholds
  if self.options.drop_intermediate and #thresholds > 3 then
    local kept = bends(fp):logical_or(bends(tp)):slice(0, 1):pad({ { 2, 1 } }, 1)
    fp, tp, thresholds = fp:filter(kept), tp:filter(kept), thresholds:filter(kept)
  end
  return { fpr = fp / negatives.total, tpr = tp / positives.total, thresholds = thresholds }
end

return RocCurve
