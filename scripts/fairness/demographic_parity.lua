---How far groups differ in how often they are selected, whatever their true labels.
---
---Formula: of the groups' shares of positive predictions, `difference = max - min` and
---`ratio = min / max`.
---Inputs: labels 0 and 1; predicted labels, or probabilities of 1; and the extra input `group`, with
---a name or an id for each row. Takes weights. y_true may be left out.
---Options:
---  pos_label: the class that counts as selected.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  fairlearn demographic_parity_difference
---  fairlearn demographic_parity_ratio
---  torchmetrics BinaryFairness
local lumet = require("lumet")

local fairness = lumet.fairness

local DemographicParity = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels", group = "labels" },
  options = fairness.options(),
})

function DemographicParity:reset()
  fairness.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function DemographicParity:update(y_true, y_pred, weight, extra)
  fairness.add(self, y_true or y_pred and lumet.zeros(#y_pred), y_pred, weight, extra.group)
end

---@return number|table<string, number>
function DemographicParity:result()
  local shares = fairness.shares(self)
  if not shares then
    return lumet.undefined(lumet.classification.NOTHING_COUNTED)
  end
  local gap = fairness.gap(shares.tp + shares.fp)
  if gap.ratio ~= gap.ratio then
    lumet.warn("the ratio is NaN: nobody is selected")
  end
  return gap
end

return DemographicParity
