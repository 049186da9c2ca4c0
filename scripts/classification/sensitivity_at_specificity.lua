---The best sensitivity of any threshold that gives at least a certain specificity.
---
---Formula: `max(tp / (tp + fn))` over the thresholds where `specificity` is reached.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  specificity: the least specificity allowed.
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  keras.metrics SensitivityAtSpecificity: sensitivity_at_specificity(specificity=0.9)
---  torchmetrics SensitivityAtSpecificity: sensitivity_at_specificity(specificity=0.9)
---Differences: Every score is tried as a threshold, where Keras tries 200. Its `class_id` is
---`pos_label`, and it pools columns, as `task=multilabel, average=micro` does.
local lumet = require("lumet")

local curves = lumet.classification.curves

local SensitivityAtSpecificity = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ specificity = lumet.required }),
  better = "higher",
})

---@type lumet.Measure
local function sensitivity_at_specificity(positives, negatives, options)
  if positives.total == 0 or negatives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local sensitivity, specificity = points.tp / positives.total, points.tn / negatives.total
  return curves.best_where(sensitivity, specificity, options.specificity)
end

function SensitivityAtSpecificity:reset()
  curves.reset(self, { specificity = "fraction" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function SensitivityAtSpecificity:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function SensitivityAtSpecificity:result()
  return curves.average(self, sensitivity_at_specificity)
end

return SensitivityAtSpecificity
