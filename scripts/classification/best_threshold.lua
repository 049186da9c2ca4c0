---The threshold at which a score of the predictions is highest, and that score.
---
---Formula: a table of `threshold` and `score`. The threshold lies midway between the lowest score
---called positive and the next below, or 0; of equally good ones, it is the highest.
---Inputs: labels 0 and 1 with one score of any size; class probabilities need `pos_label`. Takes
---weights.
---Options:
---  score: accuracy, balanced_accuracy, f1, jaccard, matthews, precision, recall, specificity or
---    youden (recall + specificity - 1).
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
local lumet = require("lumet")

local classification = lumet.classification
local curves, outcomes = classification.curves, classification.outcomes

local BestThreshold = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.options({ score = "f1" }),
})

local ROUNDING = 1e-12

function BestThreshold:reset()
  curves.reset(self, { score = outcomes.ratio_names })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function BestThreshold:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|table
function BestThreshold:result()
  local positives, negatives = curves.split(self)
  if positives.total == 0 or negatives.total == 0 then
    return curves.undefined(positives, negatives)
  end
  local points = curves.points(positives, negatives, self.options)
  local numerator, denominator = outcomes.ratios[self.options.score](points, self.options)
  local scores = classification.divide(numerator, denominator, self.options):slice(0, 1)
  local best = scores:ge(scores:max() - ROUNDING):argmax()
  local lowest = points.thresholds[best + 1]
  local below = best + 1 < #scores and points.thresholds[best + 2]
    or (lowest > 0 and 0 or -math.huge)
  if below == lowest then
    error(
      "the best threshold lies between scores that round to one probability; leave out from_logits to get it as a logit"
    )
  end
  return { threshold = self.options.bins and lowest or (lowest + below) / 2, score = scores[best] }
end

return BestThreshold
