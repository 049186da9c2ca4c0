---Refuses a script that needs an order of the classes, where the labels have none.
local class_options = require("lumet.runtime.labels.class_options")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local probe = require("lumet.runtime.labels.probe")
local rows = require("lumet.tools.evaluation.rows")

local order = {}

---@param instance lumet.Instance
---@param batch lumet.LabelBatch
---@param has_named_columns boolean
---@return string
local function advise_on_order(instance, batch, has_named_columns)
  local numbering, y_pred = instance.labels.numbering, batch.y_pred
  ---@cast numbering -?
  local listing, names = hints.classes(), numbering:example():gsub(",", ", ")
  if not has_named_columns and y_pred and y_pred:ndim() == 2 and y_pred:size(1) > 1 then
    local message =
      "list them (%s) in the order of y_pred's columns with %s, or name the columns after them"
    return message:format(names, listing)
  elseif #numbering.names > 2 then
    return ("list them (%s) from first to last with %s"):format(names, listing)
  end
  local naming = instance.definition.class_options.pos_label and instance.given.pos_label == nil
  return ("say which of them (%s) is positive, with %s%s"):format(
    names,
    naming and ("%s(pos_label=NAME) or "):format(instance.name) or "",
    hints.classes("NEGATIVE,POSITIVE")
  )
end

---Refuses rows with text labels beside rows with class ids, unless it is known which id each label has.
---@param instance lumet.Instance
---@param numbering lumet.Numbering
---@param state table
function order.expect_for_mixture(instance, numbering, state)
  if not numbering:is_ordered() and next(state) ~= nil then
    local message =
      "%s has had labels both as text and as numbers; say which id each label has, with %s"
    core.fail(message:format(instance.name, hints.classes()), "usage")
  end
end

---Refuses to merge a part that took its classes from numbered columns with one that did not.
---@param instance lumet.Instance
---@param numbering lumet.Numbering The first part's.
function order.expect_read_alike(instance, numbering)
  if numbering.are_numbers and not instance.settings.classes then
    local message =
      "one part of %s has the classes %s, and another has class ids from 0; give every part the same %s"
    core.fail(message:format(instance.name, numbering:example(), hints.classes()), "usage")
  end
end

---@param instance lumet.Instance
---@param side string
---@param text string?
local function expect_no_arithmetic(instance, side, text)
  if text and instance.definition.kinds[side] == "numbers" then
    local message =
      "%s takes numbers as %s, but that holds text, such as '%s'; give plain numbers, or if these are classes with an order, list them with %s"
    core.fail(message:format(instance.name, side, text:sub(1, 60), hints.classes()), "shape")
  end
end

---@param journal lumet.Journal
---@param instance lumet.Instance
---@param batch lumet.LabelBatch
---@param texts table<string, string?>
---@param has_named_columns boolean
local function run_probe(journal, instance, batch, texts, has_named_columns)
  local known, is_label, y_pred = instance.labels, {}, batch.y_pred
  local count, is_listed = #known.numbering.names, known.numbering.is_listed
  for side, x in pairs({ y_true = batch.y_true, y_pred = y_pred }) do
    is_label[side] = texts[side] ~= nil
      or is_listed and x:ndim() == 1 and not x:dtype():find("float")
  end
  has_named_columns = has_named_columns
    or is_listed and y_pred and y_pred:ndim() == 2 and y_pred:size(1) == count
  local inputs = rows.named(batch.y_true, y_pred, nil, batch.extra)
  local needs_order, axes = probe.run(instance, inputs, is_label, has_named_columns)
  journal:set(known, "needs_order", needs_order or class_options.by_id(instance) ~= nil)
  journal:set(known, "axes", axes)
  journal:set(known, "reach", probe.reach(count))
end

---Refuses a script that would compute with the ids of labels that have no order.
---@param journal lumet.Journal
---@param instance lumet.Instance
---@param batch lumet.LabelBatch With class ids.
---@param texts table<string, string?> The first label of each input that had text.
---@param has_named_columns boolean
function order.expect_not_needed(journal, instance, batch, texts, has_named_columns)
  local known, numbering = instance.labels, instance.labels.numbering
  ---@cast numbering -?
  local is_ordered, count = numbering:is_ordered(), #numbering.names
  if not is_ordered then
    expect_no_arithmetic(instance, "y_true", texts.y_true)
    expect_no_arithmetic(instance, "y_pred", texts.y_pred)
  end
  if batch.y_true and batch.y_pred and #batch.y_true ~= #batch.y_pred then
    return -- for the engine to refuse
  elseif not known.reach or known.reach < math.min(count, probe.reach(count)) then
    run_probe(journal, instance, batch, texts, has_named_columns)
  end
  if known.needs_order and not is_ordered then
    local message = "%s depends on the order of the classes, and text labels have none; %s"
    core.fail(
      message:format(instance.name, advise_on_order(instance, batch, has_named_columns)),
      "usage"
    )
  end
end

return order
