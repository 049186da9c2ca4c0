---Matches the columns of y_pred to classes, or to the columns of y_true, by their names.
local Numbering = require("lumet.labels.numbering")
local columns = require("lumet.labels.columns")
local core = require("lumet.core")

local scores = {}

---@param names string[]
---@return string
local function listing(names)
  return table.concat(names, ", ", 1, math.min(#names, 8)) .. (#names > 8 and ", ..." or "")
end

---Puts y_pred's columns in an order.
---@param batch lumet.LabelBatch
---@param positions integer[]? From 0.
function scores.reorder(batch, positions)
  local wanted, is_moved = {}, false
  for i, position in ipairs(positions or {}) do
    wanted[i], is_moved = batch.pred_names[position + 1], is_moved or position ~= i - 1
  end
  if is_moved and batch.keeps_columns then -- or its gradient would be in another order than it
    core.fail(
      "for a gradient, give the columns of y_pred in this order: " .. listing(wanted),
      "usage"
    )
  elseif is_moved then
    batch.y_pred = batch.y_pred:take(positions, -1)
  end
end

---@param label string
---@param names string[]
---@return any # It never returns.
local function refuse_missing(label, names)
  local message =
    "the columns of y_pred (%s) are named after classes, but none after '%s'; correct the label, or add its column"
  return core.fail(message:format(listing(names), label:sub(1, 60)), "shape")
end

---Where each listed class has its column, unless they go by position.
---@param numbering lumet.Numbering
---@param names string[]
---@return integer[]?
function scores.of_listed(numbering, names)
  local numbers, spelled = numbering.are_numbers and columns.numbers(names), {}
  for i, name in ipairs(names) do
    spelled[i] = numbers and ("p%d"):format(numbers[i]) or name
  end
  local _, found = columns.match(spelled, numbering.names --[[@as string[] ]])
  local positions, is_moved, missing = {}, false, nil
  for i, class in ipairs(numbering.names) do
    positions[#positions + 1] = found[class] and found[class] - 1
    is_moved, missing = is_moved or (found[class] or i) ~= i, missing or not found[class] and class
  end
  if not missing and #positions == #names then
    return positions
  elseif is_moved and not columns.numbers(names) then
    local message =
      "the columns of y_pred (%s) are named after other classes than those listed (%s); make them the same"
    core.fail(message:format(listing(names), listing(numbering:shown())), "usage")
  end
end

---Makes each column a class, if their names hold the labels.
---@param journal lumet.Journal
---@param numbering lumet.Numbering Not listed.
---@param names string[]
---@param new string[] Labels that have no id yet.
---@return integer[]? positions By class id.
function scores.of_text(journal, numbering, names, new)
  local labels = {}
  for _, list in ipairs({ numbering.names, new }) do
    for _, label in ipairs(list) do
      labels[#labels + 1] = not numbering.unseen[label] and label or nil
    end
  end
  local stems, found = columns.match(names, labels)
  if not stems then
    return nil
  end
  local classes, positions = {}, {}
  for _, label in ipairs(labels) do
    classes[found[label] or refuse_missing(label, names)] = label
  end
  if #stems == 2 and #numbering.names == 0 and Numbering.is_positive(classes[1] or stems[1]) then
    numbering:add(journal, classes[1] or stems[1], true)
    journal:set(numbering.unseen, stems[1], not classes[1] or nil)
  end
  for position, stem in ipairs(stems) do
    local class = classes[position] or stem
    if not numbering.ids[class] and numbering.unseen[stem] then -- the label's own spelling wins
      numbering:put(journal, class, numbering.ids[stem])
      journal:set(numbering.ids, stem, nil)
    elseif not numbering.ids[class] then
      numbering:add(journal, class)
      journal:set(numbering.unseen, class, not classes[position] or nil)
    end
    positions[numbering.ids[class] + 1] = position - 1
  end
  for id, class in ipairs(numbering.names) do
    positions[id] = positions[id] or refuse_missing(class or "", names)
  end
  return positions
end

---For labels that are numbers: the classes that the columns' names hold, if the labels are among them.
---@param names string[]
---@param labels lumet.Tensor Those that count.
---@return integer[]? classes Ascending.
---@return integer[]? positions
function scores.of_numbers(names, labels)
  local numbers = columns.numbers(names)
  if not numbers then
    return nil
  end
  local order = core.tensor(numbers, "int64"):argsort()
  local sorted = core.tensor(numbers, "int64"):take(order)
  if sorted:take(sorted:searchsorted(labels):minimum(#sorted - 1)):eq(labels):all() == 1 then
    return sorted:totable(), order:totable()
  end
end

---Refuses one score whose column is named after another class than the one that it is taken for.
---@param member lumet.Member
---@param numbering lumet.Numbering
---@param name string
function scores.expect_for_positive(member, numbering, name)
  local kinds = member.definition.kinds
  local positive = kinds.y_pred == "numbers" and member.options.pos_label or 1
  local class = kinds.y_true == "labels" and columns.class_in(name, numbering.names)
  if
    class
    and not numbering.are_numbers
    and (numbering:is_ordered() or member.given.pos_label)
    and numbering.ids[class] ~= positive
  then
    local message =
      "y_pred's column '%s' is named after '%s', which is not the positive class; give the positive class's score, or make '%s' positive"
    core.fail(message:format(name, class, class), "usage")
  end
end

return scores
