---The area under the ROC curve with a logarithmic axis of false positives, which stresses the top scores.
---
---Formula: the trapezoids of tpr over `log(fpr)` from `min_fpr` to `max_fpr`, divided by that width.
---Inputs: labels 0 and 1 with one score of any size, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  min_fpr, max_fpr: the range of false positive rates.
---  average: macro, micro, weighted, or none for a value by class id.
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  torchmetrics LogAUC: log_auc(average=none)
---Differences: torchmetrics may take the wrong end of a vertical step when it interpolates at the
---range's ends, which changes the third digit.
local lumet = require("lumet")

local curves = lumet.classification.curves

local LogAuc = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.average_options({ min_fpr = 0.001, max_fpr = 0.1 }),
  better = "higher",
})

---@type lumet.Measure
local function log_auc(positives, negatives, options)
  if positives.total == 0 or negatives.total == 0 then
    return nil
  end
  local points = curves.points(positives, negatives, options)
  local fpr, tpr = points.fp / negatives.total, points.tp / positives.total
  local limited = fpr:clip(options.min_fpr, options.max_fpr)
  local heights = lumet.where(limited:eq(fpr), tpr, limited:interp(fpr, tpr))
  local area = (limited:log():diff() * (heights:slice(0, 1) + heights:slice(0, 0, -1))):sum() / 2
  return area / math.log(options.max_fpr / options.min_fpr)
end

function LogAuc:reset()
  curves.reset(self, { min_fpr = "share", max_fpr = "share" })
  lumet.expect(self.options.min_fpr < self.options.max_fpr, "min_fpr must be below max_fpr")
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function LogAuc:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|lumet.Tensor
function LogAuc:result()
  return curves.average(self, log_auc)
end

return LogAuc
