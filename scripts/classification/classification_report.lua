---Precision, recall, F1 and support for each class, and their averages.
---
---Formula: a table of `precision`, `recall`, `f1` and `support` by class id; and of `micro`,
---`macro` and `weighted`, each a table of the three scores. For one label a sample, the micro
---scores are the accuracy.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  labels: the classes to score, as in {1, 2}; by default, those that occur.
---  zero_division: what 0/0 is: 0 (the default), 1, or nan to leave it out of a mean.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn classification_report
---  sklearn precision_recall_fscore_support
---Differences: It is a table of numbers, not text, with an entry for every class id. For another
---beta or `average=samples`, use fbeta.
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local ClassificationReport = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ labels = lumet.optional, zero_division = lumet.optional }),
})

function ClassificationReport:reset()
  outcomes.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ClassificationReport:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number|table
function ClassificationReport:result()
  local counts = outcomes.counts(self)
  if not counts then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local report = { support = counts.tp + counts.fn, micro = {}, macro = {}, weighted = {} }
  for _, name in ipairs({ "precision", "recall", "f1" }) do
    report[name] = outcomes.average(self, outcomes.ratios[name], "none")
    for _, average in ipairs({ "micro", "macro", "weighted" }) do
      report[average][name] = outcomes.average(self, outcomes.ratios[name], average)
    end
  end
  for i, class in pairs(classification.class_names(self.options) or {}) do
    report.by_class = report.by_class or {}
    report.by_class[class] = {
      precision = report.precision[i],
      recall = report.recall[i],
      f1 = report.f1[i],
      support = report.support[i],
    }
  end
  return report
end

return ClassificationReport
