---How much a positive prediction, and a negative one, multiply the odds of the positive class.
---
---Formula: a table of `positive = recall / (1 - specificity)` and `negative = (1 - recall) /
---specificity`.
---Inputs: labels 0 and 1, and predicted labels or probabilities of class 1. Takes weights.
---Options:
---  pos_label: the positive class, 0 or 1.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn class_likelihood_ratios
---Differences: An undefined ratio is always NaN.
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local LikelihoodRatios = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ pos_label = 1 }),
})

function LikelihoodRatios:reset()
  outcomes.reset(self, { task = classification.ONE_LABEL_TASKS })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function LikelihoodRatios:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number|{ positive: number, negative: number }
function LikelihoodRatios:result()
  local counts = outcomes.counts(self)
  if not counts then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local positives, negatives = counts.tp + counts.fn, counts.tn + counts.fp
  local function ratio(of_positives, of_negatives, missing)
    if positives == 0 or of_negatives == 0 then
      return lumet.undefined(positives == 0 and "y_true has no positive sample" or missing)
    end
    return (of_positives / positives) / (of_negatives / negatives)
  end
  return {
    positive = ratio(counts.tp, counts.fp, "the positive ratio needs a false positive"),
    negative = ratio(counts.fn, counts.tn, "the negative ratio needs a true negative"),
  }
end

return LikelihoodRatios
