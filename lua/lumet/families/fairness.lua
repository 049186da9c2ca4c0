---`lumet.fairness`: a classifier's outcomes in each group, and how far the groups differ.
---The functions take a script's `self`, and keep their accumulator in it.
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local lumet = require("lumet")

---@class lumet.Fairness
local fairness = {}

---The defaults of a score of groups, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function fairness.options(more)
  return classification.options(classification.extended({ pos_label = 1 }, more))
end

---Checks the options, and makes the state.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule> For the script's own options.
function fairness.reset(self, rules)
  rules = classification.extended({ task = classification.ONE_LABEL_TASKS }, rules)
  classification.check_options(self.options, rules)
  self.outcomes = lumet.By(lumet.Mean, { axis = 0 })
end

---Counts a batch.
---@param self lumet.Metric
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param group lumet.Keys?
function fairness.add(self, y_true, y_pred, weight, group)
  local options = self.options
  if group == nil then
    return core.fail("the extra input 'group' is needed; " .. hints.input("group"))
  end
  local labels, predicted, _, counted = classification.decide(y_true, y_pred, weight, options)
  local groups = type(group) == "table" and #group or lumet.size(group)
  if labels:size() ~= #labels or groups ~= #labels then
    core.fail("each row needs one label, one prediction and one `group`", "shape")
  elseif not lumet.is_given(options, "pos_label") then
    local advice = " is %s, but the classes are 0 and 1; to score one of more, set pos_label"
    classification.expect(counted, labels:le(1), "y_true" .. advice, labels)
    classification.expect(counted, predicted:le(1), "y_pred" .. advice, predicted)
  end
  local cells = 2 * labels:eq(options.pos_label) + predicted:eq(options.pos_label)
  local keys = type(group) == "table" and group or lumet.flatten(group)
  self.outcomes:add(keys, cells:flatten():one_hot(4), counted and counted:flatten())
end

---The share of each group's samples that has each outcome. It gives nothing if none has counted.
---@param self lumet.Metric
---@return lumet.OutcomeCounts? shares
---@return string[] names Of the groups, in the same order.
function fairness.shares(self)
  local keys, shares = self.outcomes:value()
  local names = {}
  for i, key in ipairs(require("lumet.state.accumulators.by").listed(keys)) do
    names[i] = type(key) == "number" and ("%.17g"):format(key) or key
  end
  if #names == 0 then
    return nil, names
  end
  shares = shares:transpose()
  return { tn = shares[0], fp = shares[1], fn = shares[2], tp = shares[3] }, names
end

---How far apart the extreme groups are. The ratio is NaN if every rate is 0.
---@param rates lumet.Tensor
---@return { difference: number, ratio: number }
function fairness.gap(rates)
  return { difference = rates:max() - rates:min(), ratio = rates:min() / rates:max() }
end

return fairness
