---Refuses a script that needs an order of the classes, where the labels have none.
local class_options = require("lumet.labels.class_options")
local core = require("lumet.core")
local hints = require("lumet.hints")
local probe = require("lumet.labels.probe")
local rows = require("lumet.evaluation.rows")

local order = {}

---@param member lumet.Member
---@param batch lumet.LabelBatch
---@param has_named_columns boolean
---@return string
local function advise_on_order(member, batch, has_named_columns)
  local numbering, y_pred = member.labels.numbering, batch.y_pred
  ---@cast numbering -?
  local listing = hints.classes(numbering:example())
  if
    not has_named_columns
    and type(y_pred) == "userdata"
    and y_pred:ndim() == 2
    and y_pred:size(1) > 1
  then
    return ("list them in the order of y_pred's columns, as in %s, or name the columns after them"):format(
      listing
    )
  elseif
    member.definition.class_options.pos_label
    and #numbering.names <= 2
    and member.given.pos_label == nil
  then
    local message = "name the positive class, as in %s(pos_label=%s), or list it second, as in %s"
    return message:format(member.name, numbering.names[#numbering.names], listing)
  end
  return ("list them from first to last, as in %s; of two, the second is the positive class"):format(
    listing
  )
end

---Refuses a script that would compute with the ids of labels that have no order.
---@param journal lumet.Journal
---@param member lumet.Member
---@param batch lumet.LabelBatch With class ids.
---@param texts table<string, string?> The first label of each input that had text.
---@param has_named_columns boolean
function order.expect_not_needed(journal, member, batch, texts, has_named_columns)
  local known, numbering = member.labels, member.labels.numbering
  ---@cast numbering -?
  local is_ordered, is_label = numbering:is_ordered(), {}
  for _, side in ipairs({ "y_true", "y_pred" }) do
    is_label[side] = texts[side] ~= nil
    if texts[side] and not is_ordered and member.definition.kinds[side] == "numbers" then
      local message =
        "%s takes numbers as %s, but that holds text, such as '%s'; give plain numbers, or if these are classes with an order, list them as in %s"
      core.fail(message:format(member.name, side, texts[side]:sub(1, 60), hints.classes()), "shape")
    end
  end
  if
    not known.reach
    or known.reach < #numbering.names and known.reach < probe.reach(#numbering.names)
  then
    local inputs = rows.named(batch.y_true, batch.y_pred, nil, batch.extra)
    local needs_order, axes = probe.run(member, inputs, is_label, has_named_columns)
    journal:set(known, "needs_order", needs_order or class_options.by_id(member) ~= nil)
    journal:set(known, "axes", axes)
    journal:set(known, "reach", probe.reach(#numbering.names))
  end
  if known.needs_order and not is_ordered then
    local message = "%s depends on the order of the classes, and text labels have none; %s"
    core.fail(
      message:format(member.name, advise_on_order(member, batch, has_named_columns)),
      "usage"
    )
  end
end

return order
