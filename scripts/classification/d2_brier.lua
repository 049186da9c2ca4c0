---The share of the Brier score that a model saves over always predicting the class frequencies:
---the Brier skill score.
---
---Formula: `1 - brier(model) / brier(frequencies)`
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  task: binary or multiclass, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn d2_brier_score
---Differences: With one class in y_true, it is NaN.
local lumet = require("lumet")

local classification = lumet.classification

local D2Brier = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options(),
  better = "higher",
})

function D2Brier:reset()
  classification.check_options(self.options, { task = classification.ONE_LABEL_TASKS })
  self.loss, self.labels = lumet.Mean(), lumet.Counts()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function D2Brier:update(y_true, y_pred, weight)
  local labels, chances, _, counted, classes =
    classification.probabilities(y_true, y_pred, weight, self.options)
  local errors = classes and ((chances - labels:one_hot(classes)) ^ 2):sum(-1)
    or 2 * (chances - labels) ^ 2
  self.loss:add(errors, counted)
  self.labels:add_each(labels, counted)
end

---@return number
function D2Brier:result()
  local counts = self.labels:value(2)
  if counts:gt(0):sum() < 2 then
    return lumet.undefined("y_true has fewer than two classes")
  end
  local shares = counts / counts:sum()
  return 1 - self.loss:value() / (shares * (1 - shares)):sum()
end

return D2Brier
