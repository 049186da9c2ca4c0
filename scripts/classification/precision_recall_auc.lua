---The area under the precision-recall curve, interpolated between its points.
---
---Formula: the integral of precision over recall. Between two points, the counts change in a
---straight line (Davis and Goadrich), or with `interpolation=trapezoid` precision itself does,
---which flatters.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  interpolation: counts or trapezoid.
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn auc: precision_recall_auc(interpolation=trapezoid)
---Differences: It is Keras's `AUC(curve="PR")` with every score as a threshold. scikit-learn's
---`auc` takes the points of any curve; for those of the ROC curve, use roc_auc.
local lumet = require("lumet")

local curves = lumet.classification.curves

local PrecisionRecallAuc = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ interpolation = "counts" }),
  better = "higher",
})

---@type lumet.Measure
local function precision_recall_auc(positives, negatives, options)
  if positives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local called, found = points.tp + points.fp, points.tp:diff()
  if options.interpolation == "trapezoid" then
    local precision = lumet.where(called:gt(0), points.tp / called, 1)
    return (found * (precision:slice(0, 1) - precision:diff() / 2)):sum() / positives.total
  end
  local before, slope = called:slice(0, 0, -1), found / called:diff()
  local intercept = points.tp:slice(0, 0, -1) - slope * before
  local growth = lumet.where(before:gt(0), (called:diff() / before):log1p(), 0)
  return lumet.where(found:gt(0), slope * (found + intercept * growth), 0):sum() / positives.total
end

function PrecisionRecallAuc:reset()
  curves.reset(self, { interpolation = { "counts", "trapezoid" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function PrecisionRecallAuc:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function PrecisionRecallAuc:result()
  return curves.average(self, precision_recall_auc)
end

return PrecisionRecallAuc
