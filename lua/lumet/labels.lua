---Turns the labels of a batch into class ids, for any script and in every host.
local Numbering = require("lumet.labels.numbering")
local class_options = require("lumet.labels.class_options")
local columns = require("lumet.labels.columns")
local core = require("lumet.core")
local hints = require("lumet.hints")
local is_text = require("lumet.intake").is_text
local numbers = require("lumet.labels.numbers")
local order = require("lumet.labels.order")
local scores = require("lumet.labels.scores")
local spellings = require("lumet.labels.spellings")
local suggest = require("lumet.suggest")

local SIDES = { "y_true", "y_pred" }

---@class lumet.LabelBatch
---@field y_true any
---@field y_pred any
---@field weight any
---@field extra table<string, any>?
---@field true_names string[]? The order of y_true's labels, or the names of its columns.
---@field pred_names string[]? The same for y_pred.
---@field is_sorted boolean? Whether those were in another order before a glob sorted them.
---@field keeps_columns boolean? Whether y_pred's columns may not be moved.
---@field is_preview boolean? Whether it only lists labels, and is not to be counted.

local labels = {}

---@param members lumet.Member[]
---@param input string
---@param kind lumet.InputKind
---@return lumet.Member?
local function one_that_takes(members, input, kind)
  for _, member in ipairs(members) do
    if member.definition.kinds[input] == kind then
      return member
    end
  end
end

---The numbering that the members have, as one object.
---@param members lumet.Member[]
---@return lumet.Numbering?
local function shared_numbering(members)
  local shared
  for _, member in ipairs(members) do
    local own = member.labels.numbering
    shared = (not shared or shared == own) and own or own and Numbering.join(shared, own) or shared
  end
  return shared
end

---The texts that have no id yet, in order, with where each first stands.
---@param numbering lumet.Numbering
---@param batch lumet.LabelBatch
---@return string[] new
---@return table<string, string> inputs
local function new_labels(numbering, batch)
  local new, inputs, ids, unseen = {}, {}, numbering.ids, numbering.unseen
  for _, side in ipairs(SIDES) do
    for row, text in ipairs(is_text(batch[side]) and batch[side] or {}) do
      if (not ids[text] or unseen[text]) and not inputs[text] then
        if type(text) ~= "string" then
          core.fail(
            ("%s is text, but row %d of it is a %s; make them all text"):format(
              side,
              row - 1,
              type(text)
            ),
            "shape"
          )
        end
        new[#new + 1], inputs[text] = text, side
      end
    end
  end
  table.sort(new)
  return new, inputs
end

---@param numbering lumet.Numbering
---@param new string[]
---@param inputs table<string, string>
local function expect_listed(numbering, new, inputs)
  if new[1] then
    local nearest = suggest.nearest(new[1], numbering:shown())
    local message = "%s has '%s', which is not one of the classes (%s); %s"
    local advice = nearest and ("did you mean '%s'?"):format(nearest) or "add it, or correct it"
    core.fail(
      message:format(inputs[new[1]], new[1]:sub(1, 60), numbering:example(), advice),
      "shape"
    )
  end
end

---Gives an id to each new label, and to each class that an option or a column names.
---@param journal lumet.Journal
---@param members lumet.Member[]
---@param numbering lumet.Numbering Not listed.
---@param batch lumet.LabelBatch
---@return integer[]? positions Of the classes' columns in y_pred, if their names tell.
local function extend(journal, members, numbering, batch)
  local new, inputs = new_labels(numbering, batch)
  local is_exact, named = false, {}
  for _, member in ipairs(members) do
    is_exact = is_exact or member.settings.exact_text == true
    for _, name in ipairs(class_options.names(member)) do
      named[#named + 1] = not numbering.ids[name] and name or nil
    end
  end
  for _, text in ipairs(new) do
    journal:set(numbering.unseen, text, nil)
    if not is_exact then
      local input = batch.is_preview and "the labels" or inputs[text]
      spellings.note(journal, numbering.spellings, text, input, true)
    end
  end
  local has_columns = batch.pred_names and not is_text(batch.y_pred)
  local positions = has_columns and scores.of_text(journal, numbering, batch.pred_names, new)
  if positions then
    return positions
  end
  for _, name in ipairs(named) do
    if not numbering.ids[name] then
      if not is_exact then
        spellings.note(journal, numbering.spellings, name, "an option", true)
      end
      numbering:add(journal, name, members[1].stated.pos_label == name or #members > 1)
      journal:set(numbering.unseen, name, not inputs[name] or nil)
    end
  end
  for _, text in ipairs(new) do
    if not numbering.ids[text] then
      numbering:add(journal, text, #new <= 2 and Numbering.is_positive(text))
    end
  end
  return has_columns and numbering:is_ordered() and scores.of_known_pair(batch.pred_names) or nil
end

---@param numbering lumet.Numbering
---@param texts string[]
---@return lumet.Tensor
local function ids_of_text(numbering, texts)
  local ids, known = {}, numbering.ids
  for i = 1, #texts do
    ids[i] = known[texts[i]]
  end
  return core.tensor(ids, "int64")
end

---Classes from columns such as p1, p2 and p3. The first batch settles whether they are.
---@param journal lumet.Journal
---@param members lumet.Member[]
---@param batch lumet.LabelBatch
---@return lumet.Numbering? # Absent if the labels are class ids as they are.
---@return integer[]? positions
local function numbering_of_columns(journal, members, batch)
  local member, y_true = one_that_takes(members, "y_true", "labels"), batch.y_true
  if not member or not y_true or y_true:size() ~= #y_true or member.labels.by_position then
    return nil
  end
  y_true = y_true:flatten()
  local ignored = member.stated.ignore_index
  y_true = batch.weight and y_true:filter(core.tensor(batch.weight):flatten()) or y_true
  y_true = type(ignored) == "number" and y_true:filter(y_true:ne(ignored)) or y_true
  local classes, positions = scores.of_numbers(batch.pred_names, y_true)
  if not classes then
    journal:set(member.labels, "by_position", true)
  elseif classes[1] == 0 and classes[#classes] == #classes - 1 then
    return nil, positions
  end
  return classes and Numbering.listed(classes), positions
end

---@param journal lumet.Journal
---@param members lumet.Member[]
---@param batch lumet.LabelBatch
---@param texts table<string, string?>
---@return lumet.Numbering?
---@return integer[]? positions Of the classes' columns in y_pred, if their names tell.
local function find_numbering(journal, members, batch, texts)
  local numbering = shared_numbering(members)
  local listed = texts.y_true and batch.true_names or texts.y_pred and batch.pred_names
  local names = not texts.y_pred and batch.pred_names
  if listed and not (numbering and numbering.is_listed) then
    numbering = Numbering.join(numbering, Numbering.new(listed, true))
  end
  if names and not texts.y_true and batch.true_names then
    return numbering, columns.pair(batch.true_names, names)
  elseif numbering and numbering.is_listed then
    expect_listed(numbering, new_labels(numbering, batch))
    local positions = names and scores.of_listed(numbering, names) or nil
    if names and not positions and numbering.are_numbers and not members[1].settings.classes then
      scores.expect_unnumbered(names, numbering)
    end
    return numbering, positions
  elseif next(texts) then
    numbering = numbering or Numbering.new({})
    return numbering, extend(journal, members, numbering, batch)
  elseif names and not numbering then
    return numbering_of_columns(journal, members, batch)
  end
  return numbering
end

---Gives a member the numbering, unless it has met or named its classes in another way.
---@param journal lumet.Journal
---@param member lumet.Member
---@param numbering lumet.Numbering?
---@param has_text boolean
local function share(journal, member, numbering, has_text)
  local name = not numbering and class_options.unresolved(member)
  if name then
    local message =
      "%s names the class '%s', but the labels are numbers; give its id, or name them all with %s"
    core.fail(message:format(member.name, name, hints.classes()), "usage")
  elseif
    numbering and (not has_text or not member.labels.numbering and core.progress(member.native) > 0)
  then
    order.expect_for_mixture(member, numbering, member.state)
  end
  if numbering and member.labels.numbering ~= numbering then
    member:number(numbering, journal)
  end
end

---Makes tensors of what is not text.
---@param batch lumet.LabelBatch
---@return table<string, string?>? texts The first label of each input that is text. Nil for no rows.
local function find_texts(batch)
  local texts = {}
  for _, side in ipairs(SIDES) do
    texts[side] = is_text(batch[side]) and batch[side][1] or nil
    if batch[side] ~= nil and not texts[side] then
      batch[side] = core.tensor(batch[side])
      if batch[side]:ndim() == 0 or #batch[side] == 0 then
        return nil
      end
    end
  end
  return texts
end

---Replaces the batch's labels with class ids, and moves y_pred's columns to match.
---@param journal lumet.Journal
---@param runner lumet.Runner
---@param batch lumet.LabelBatch
function labels.read(journal, runner, batch)
  local members, texts, score_name = runner.members, find_texts(batch), nil
  if not texts then
    return
  elseif not texts.y_pred and batch.pred_names and #batch.pred_names == 1 then
    score_name, batch.pred_names = batch.pred_names[1], nil
  end
  local numbering, positions = find_numbering(journal, members, batch, texts)
  for _, member in ipairs(members) do
    share(journal, member, numbering, next(texts) ~= nil)
    if batch.is_preview then
      class_options.expect_positive_seen(member)
    elseif batch.y_pred and not texts.y_pred and batch.y_pred:size() == #batch.y_pred then
      scores.expect_for_positive(member, numbering, batch.y_pred, score_name)
    end
  end
  if
    batch.is_sorted
    and not (positions or batch.true_names)
    and one_that_takes(members, "y_true", "labels")
  then
    scores.refuse_alphabet(batch.pred_names)
  end
  scores.reorder(batch, not batch.is_preview and positions or nil)
  if not numbering then
    return
  end
  runner.has_classes = true
  local renumbered = numbering.are_numbers and numbers.find_labels(members, batch) or {}
  local is_lopsided = (renumbered.y_true or texts.y_true)
    and not (renumbered.y_pred or texts.y_pred)
  if is_lopsided and numbering.are_numbers and one_that_takes(members, "y_true", "numbers") then
    numbers.expect_one_scale(numbering, batch.y_pred)
  end
  for _, side in ipairs(SIDES) do
    batch[side] = texts[side] and ids_of_text(numbering, batch[side])
      or renumbered[side] and numbers.ids(members, numbering, batch, side)
      or batch[side]
  end
  for _, member in ipairs(batch.is_preview and {} or members) do
    order.expect_not_needed(journal, member, batch, texts, positions ~= nil)
  end
end

return labels
