---The mean recall of the classes that occur in y_true, so that rare ones count as much as common
---ones.
---
---Formula: the mean of `tp / (tp + fn)` over those classes.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  adjusted: whether to rescale so that chance scores 0.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn balanced_accuracy_score
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local BalancedAccuracy = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ adjusted = false }),
  better = "higher",
})

function BalancedAccuracy:reset()
  outcomes.reset(self, { task = classification.ONE_LABEL_TASKS })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function BalancedAccuracy:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number
function BalancedAccuracy:result()
  local counts = outcomes.counts(self, true)
  if not counts then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local support = counts.tp + counts.fn
  local recalls = (counts.tp / support):filter(support)
  if not self.options.adjusted then
    return recalls:mean()
  elseif #recalls == 1 then
    return lumet.undefined("y_true has one class, so there is no chance level to adjust for")
  end
  return (recalls:mean() - 1 / #recalls) / (1 - 1 / #recalls)
end

return BalancedAccuracy
