---How far groups differ in their true and false positive rates.
---
---Formula: of the groups' rates, `difference = max - min` and `ratio = min / max`, each for the
---rate in which it is worse. With no false positive at all, the ratio is that of the true positive rates.
---Inputs: labels 0 and 1; predicted labels, or probabilities of 1; and the extra input `group`, with
---a name or an id for each row. Takes weights.
---Options:
---  rates: both; tpr alone, which is equal opportunity; or fpr alone.
---  pos_label: the class that counts as selected.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  fairlearn equalized_odds_difference
---  fairlearn equalized_odds_ratio
---  fairlearn equal_opportunity_difference: equalized_odds(rates=tpr)
---  fairlearn equal_opportunity_ratio: equalized_odds(rates=tpr)
---  torchmetrics BinaryFairness: equalized_odds(rates=tpr)
---Differences: A group that lacks a label has no such rate, so the result is NaN; those libraries
---take the rate as 0.
local lumet = require("lumet")

local fairness = lumet.fairness

local EqualizedOdds = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels", group = "labels" },
  options = fairness.options({ rates = "both" }),
})

function EqualizedOdds:reset()
  fairness.reset(self, { rates = { "both", "tpr", "fpr" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function EqualizedOdds:update(y_true, y_pred, weight, extra)
  fairness.add(self, y_true, y_pred, weight, extra.group)
end

---@return number|table<string, number>
function EqualizedOdds:result()
  local shares, names = fairness.shares(self)
  if not shares then
    return lumet.undefined(lumet.classification.NOTHING_COUNTED)
  end
  local rates =
    { tpr = shares.tp / (shares.tp + shares.fn), fpr = shares.fp / (shares.fp + shares.tn) }
  local worst
  for _, name in ipairs(self.options.rates == "both" and { "tpr", "fpr" } or { self.options.rates }) do
    local gap = fairness.gap(rates[name])
    if gap.difference ~= gap.difference then
      local group, label =
        names[rates[name]:isnan():argmax() + 1], name == "tpr" and "positive" or "negative"
      local nan =
        lumet.undefined(("the group '%s' has no %s sample in y_true"):format(group, label))
      return { difference = nan, ratio = nan }
    end
    worst = worst or gap
    worst.difference = math.max(worst.difference, gap.difference)
    worst.ratio = gap.ratio < worst.ratio and gap.ratio or worst.ratio
  end
  if worst.ratio ~= worst.ratio then
    lumet.warn("the ratio is NaN: the rate is 0 in every group")
  end
  return worst
end

return EqualizedOdds
