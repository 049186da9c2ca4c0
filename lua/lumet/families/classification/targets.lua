---The one reader of y_true as classes, for metrics and losses alike: class ids, or a distribution
---over the classes for each sample, less what `ignore_index` names.
local core = require("lumet.core")
local expect = require("lumet.families.classification.shapes").expect

local ops, within = core.methods, core.within

local INFINITY = math.huge
local SUM_TOLERANCE = 0.05 -- many classes, each written with two decimals

local targets = {}

---By option, and then by the number of classes. Formatting one would cost as much as the check.
---@type table<string, table<number, string>>
local messages = {}

---@param classes number
---@param option string
---@return string
local function not_a_class_id(classes, option)
  messages[option] = messages[option] or {}
  messages[option][classes] = messages[option][classes]
    or ("y_true is %%s, but a class id is a whole number from 0%s; list other labels as classes, or to leave one out, set %s"):format(
      classes == INFINITY and "" or (" to %d"):format(classes - 1),
      option
    )
  return messages[option][classes]
end

---@param counted lumet.Tensor?
---@param ids lumet.Tensor
---@param classes number Infinite where it is not known.
---@param message string? By default, one about y_true.
---@param option string? That would leave a label out, if not `ignore_index`.
---@return boolean # Whether all are already known to be sound.
function targets.expect_class_ids(counted, ids, classes, message, option)
  local are_ids = within(ids, 0, classes - 1, true)
  if are_ids ~= true then
    expect(counted, are_ids, message or not_a_class_id(classes, option or "ignore_index"), ids)
  end
  return are_ids == true
end

---Checked ids, with 0 in place of the bad ones that do not count, so that `pick` can take them.
---@param ids lumet.Tensor
---@param classes integer
---@return lumet.Tensor
function targets.safe_ids(ids, classes)
  local are_ids = within(ids, 0, classes - 1, true, true)
  return are_ids == true and ids or ops.where(are_ids --[[@as lumet.Tensor]], ids, 0)
end

---@param counted lumet.Tensor?
---@param x lumet.Tensor With the classes last.
---@param message string
function targets.expect_sums_of_one(counted, x, message)
  local sums = x:sum(-1)
  expect(counted, (sums - 1):abs():le(SUM_TOLERANCE), message, sums)
end

---@param labels lumet.Tensor
---@param weight lumet.Tensor?
---@param ignore_index integer?
---@return lumet.Tensor? kept The labels that are not ignored.
---@return lumet.Tensor? counted The weights times that mask.
function targets.masks(labels, weight, ignore_index)
  local kept = ignore_index and labels:ne(ignore_index)
  local weights = weight and core.line_up(weight, labels)
  return kept, kept and weights and ops.where(kept, weights, 0) or kept or weights
end

---@param y_true lumet.Tensor With any class axis last.
---@param classes integer? Given, y_true has to be ids below it.
---@param has_rows boolean Whether y_true has to be distributions.
---@param weight lumet.Tensor?
---@param options { ignore_index: integer? }
---@return lumet.Tensor ids Of a distribution, the likeliest class.
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
---@return boolean? are_safe Whether `pick` can take the ids as they are.
function targets.read(y_true, classes, has_rows, weight, options)
  local ids = has_rows and y_true:argmax(-1) or y_true
  local kept, counted
  if weight or options.ignore_index then
    kept, counted = targets.masks(ids, weight, options.ignore_index)
  end
  if has_rows then
    local message =
      "the classes of y_true add up to %s, not 1; if each element is its own yes-or-no label, set task=binary or task=multilabel, or use a binary loss such as binary_cross_entropy"
    expect(counted, y_true:ge(0), "y_true is %s, which is not a probability", y_true)
    targets.expect_sums_of_one(counted, y_true, message)
  elseif classes then
    return ids, kept, counted, targets.expect_class_ids(counted, ids, classes)
  end
  return ids, kept, counted
end

return targets
