---The shares of true and false positives and negatives in each group.
---
---Formula: a table by group of `tp`, `fp`, `tn` and `fn`, which add up to 1.
---Inputs: labels 0 and 1; predicted labels, or probabilities of 1; and the extra input `group`, with
---a name or an id for each row. Takes weights.
---Options:
---  pos_label: the class that counts as selected.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  torchmetrics BinaryGroupStatRates
local lumet = require("lumet")

local fairness = lumet.fairness

local GroupRates = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels", group = "labels" },
  options = fairness.options(),
})

function GroupRates:reset()
  fairness.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function GroupRates:update(y_true, y_pred, weight, extra)
  fairness.add(self, y_true, y_pred, weight, extra.group)
end

---@return number|table<string, table<string, number>>
function GroupRates:result()
  local shares, names = fairness.shares(self)
  if not shares then
    return lumet.undefined(lumet.classification.NOTHING_COUNTED)
  end
  local groups = {}
  for i, name in ipairs(names) do
    groups[name] = {}
    for outcome, each in pairs(shares) do
      groups[name][outcome] = each[i - 1]
    end
  end
  return groups
end

return GroupRates
