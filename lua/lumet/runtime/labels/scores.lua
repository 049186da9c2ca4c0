---Matches the columns of y_pred to classes, or to the columns of y_true, by their names.
local Numbering = require("lumet.runtime.labels.numbering")
local columns = require("lumet.runtime.labels.columns")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")

-- What stands beside p_cat and p_dog in a table, and is no class.
local NOT_CLASSES = {}
for word in ("label class id idx index pred prediction max argmax top"):gmatch("%a+") do
  NOT_CLASSES[word] = true
end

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

---Refuses numbered columns that are not those from which the classes were taken.
---@param names string[]
---@param numbering lumet.Numbering
function scores.expect_unnumbered(names, numbering)
  if columns.numbers(names) then
    local message =
      "the columns %s are numbered otherwise than earlier scores (%s); number them alike, or to read both by position, give %s"
    core.fail(message:format(listing(names), numbering:example(), hints.classes()), "usage")
  end
end

---@param names string[]
function scores.refuse_alphabet(names)
  local message =
    "the glob takes the columns in the order %s, but the file has another, and the labels do not say which is which; list them with commas, in the order of the classes"
  core.fail(message:format(listing(names)), "usage")
end

---For labels such as no and yes: the positions of columns such as p_0 and p_1, or p_neg and p_pos.
---@param names string[]
---@return integer[]?
function scores.of_known_pair(names)
  local numbers = #names == 2 and columns.numbers(names)
  return numbers and numbers[1] * numbers[2] == 0 and numbers[1] + numbers[2] == 1 and numbers
    or nil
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
  for position, stem in ipairs(stems) do
    if not classes[position] and NOT_CLASSES[stem:lower()] then
      local message =
        "y_pred's column '%s' does not seem to be a class's score; leave it out, or if it is one, list it in %s"
      core.fail(message:format(names[position], hints.either("--classes", "classes")), "usage")
    end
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

---@param instance lumet.Instance
---@param numbering lumet.Numbering?
---@param name string Of the score's column.
---@return string? # The class that it is named after, if that is not the one that it is taken for.
local function other_class_in(instance, numbering, name)
  local positive = instance.definition.kinds.y_pred == "numbers" and instance.options.pos_label or 1
  if not numbering then -- labels that were true and false
    local class = columns.class_in(name, { "false", "no", "negative", "neg" })
    return positive == 1 and class or nil
  elseif not numbering.are_numbers and (numbering:is_ordered() or instance.given.pos_label) then
    local class = columns.class_in(name, numbering.names)
    return class and numbering.ids[class] ~= positive and class or nil
  end
end

---Refuses one score for each sample, if it could be for another class than it would be taken for.
---@param instance lumet.Instance
---@param numbering lumet.Numbering?
---@param y_pred lumet.Tensor
---@param name string? Of its column.
function scores.expect_for_positive(instance, numbering, y_pred, name)
  local kinds, named = instance.definition.kinds, instance.given.pos_label
  if kinds.y_true ~= "labels" or not y_pred:dtype():find("float") then
    return
  end
  local class = name and other_class_in(instance, numbering, name)
  if class then
    local message =
      "the column '%s' is named after '%s', which is not the positive class; give the positive class's score, or make '%s' positive"
    core.fail(message:format(name, class, class), "usage")
  elseif
    kinds.y_pred == "labels"
    and numbering
    and numbering.is_listed
    and not numbering.are_numbers
    and #numbering.names == 2
    and numbering.names[1] == named
  then
    local message =
      "y_pred could be the score of '%s', which pos_label names, or of '%s', which is listed second; give only pos_label, or list '%s' second"
    core.fail(message:format(named, numbering.names[2], named), "usage")
  end
end

return scores
