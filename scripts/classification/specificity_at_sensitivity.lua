---The best specificity of any threshold that gives at least a certain sensitivity.
---
---Formula: `max(tn / (tn + fp))` over the thresholds where `sensitivity` is reached.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  sensitivity: the least sensitivity allowed.
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  keras.metrics SpecificityAtSensitivity: specificity_at_sensitivity(sensitivity=0.9)
---  torchmetrics SpecificityAtSensitivity: specificity_at_sensitivity(sensitivity=0.9)
---Differences: Every score is tried as a threshold, where Keras tries 200. Its `class_id` is
---`pos_label`, and it pools columns, as `task=multilabel, average=micro` does.
local lumet = require("lumet")

local curves = lumet.classification.curves

local SpecificityAtSensitivity = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ sensitivity = lumet.required }),
  better = "higher",
})

---@type lumet.Measure
local function specificity_at_sensitivity(positives, negatives, options)
  if positives.total == 0 or negatives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local sensitivity, specificity = points.tp / positives.total, points.tn / negatives.total
  return curves.best_where(specificity, sensitivity, options.sensitivity)
end

function SpecificityAtSensitivity:reset()
  curves.reset(self, { sensitivity = "fraction" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function SpecificityAtSensitivity:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function SpecificityAtSensitivity:result()
  return curves.average(self, specificity_at_sensitivity)
end

return SpecificityAtSensitivity
