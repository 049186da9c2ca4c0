---Turns the labels of a batch into class ids, for any script and in every host.
local Numbering = require("lumet.runtime.labels.numbering")
local class_options = require("lumet.runtime.labels.class_options")
local columns = require("lumet.runtime.labels.columns")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local is_text = require("lumet.runtime.intake").is_text
local numbers = require("lumet.runtime.labels.numbers")
local order = require("lumet.runtime.labels.order")
local scores = require("lumet.runtime.labels.scores")
local spellings = require("lumet.runtime.labels.spellings")
local suggest = require("lumet.runtime.suggest")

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

---@param instances lumet.Instance[]
---@param input string
---@param kind lumet.InputKind
---@return lumet.Instance?
local function one_that_takes(instances, input, kind)
  for _, instance in ipairs(instances) do
    if instance.definition.kinds[input] == kind then
      return instance
    end
  end
end

---The numbering that the instances have, as one object.
---@param instances lumet.Instance[]
---@return lumet.Numbering?
local function shared_numbering(instances)
  local shared
  for _, instance in ipairs(instances) do
    local own = instance.labels.numbering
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
---@param instances lumet.Instance[]
---@param numbering lumet.Numbering Not listed.
---@param batch lumet.LabelBatch
---@return integer[]? positions Of the classes' columns in y_pred, if their names tell.
local function extend(journal, instances, numbering, batch)
  local new, inputs = new_labels(numbering, batch)
  local is_exact, named = false, {}
  for _, instance in ipairs(instances) do
    is_exact = is_exact or instance.settings.exact_text == true
    for _, name in ipairs(class_options.names(instance)) do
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
      numbering:add(journal, name, instances[1].stated.pos_label == name or #instances > 1)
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
---@param instances lumet.Instance[]
---@param batch lumet.LabelBatch
---@return lumet.Numbering? # Absent if the labels are class ids as they are.
---@return integer[]? positions
local function numbering_of_columns(journal, instances, batch)
  local instance, y_true = one_that_takes(instances, "y_true", "labels"), batch.y_true
  if not instance or not y_true or y_true:size() ~= #y_true or instance.labels.by_position then
    return nil
  end
  y_true = y_true:flatten()
  local ignored = instance.stated.ignore_index
  y_true = batch.weight and y_true:filter(core.tensor(batch.weight):flatten()) or y_true
  y_true = type(ignored) == "number" and y_true:filter(y_true:ne(ignored)) or y_true
  local classes, positions = scores.of_numbers(batch.pred_names, y_true)
  if not classes then
    journal:set(instance.labels, "by_position", true)
  elseif classes[1] == 0 and classes[#classes] == #classes - 1 then
    return nil, positions
  end
  return classes and Numbering.listed(classes), positions
end

---@param journal lumet.Journal
---@param instances lumet.Instance[]
---@param batch lumet.LabelBatch
---@param texts table<string, string?>
---@return lumet.Numbering?
---@return integer[]? positions Of the classes' columns in y_pred, if their names tell.
local function find_numbering(journal, instances, batch, texts)
  local numbering = shared_numbering(instances)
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
    if names and not positions and numbering.are_numbers and not instances[1].settings.classes then
      scores.expect_unnumbered(names, numbering)
    end
    return numbering, positions
  elseif next(texts) then
    numbering = numbering or Numbering.new({})
    return numbering, extend(journal, instances, numbering, batch)
  elseif names and not numbering then
    return numbering_of_columns(journal, instances, batch)
  end
  return numbering
end

---Gives an instance the numbering, unless it has met or named its classes in another way.
---@param journal lumet.Journal
---@param instance lumet.Instance
---@param numbering lumet.Numbering?
---@param has_text boolean
local function share(journal, instance, numbering, has_text)
  local name = not numbering and class_options.unresolved(instance)
  if name then
    local message =
      "%s names the class '%s', but the labels are numbers; give its id, or name them all with %s"
    core.fail(message:format(instance.name, name, hints.classes()), "usage")
  elseif
    numbering
    and (not has_text or not instance.labels.numbering and core.progress(instance.native) > 0)
  then
    order.expect_for_mixture(instance, numbering, instance.state)
  end
  if numbering and instance.labels.numbering ~= numbering then
    instance:number(numbering, journal)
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
---@param collection lumet.Collection
---@param batch lumet.LabelBatch
function labels.read(journal, collection, batch)
  local instances, texts, score_name = collection.instances, find_texts(batch), nil
  if not texts then
    return
  elseif not texts.y_pred and batch.pred_names and #batch.pred_names == 1 then
    score_name, batch.pred_names = batch.pred_names[1], nil
  end
  local numbering, positions = find_numbering(journal, instances, batch, texts)
  for _, instance in ipairs(instances) do
    share(journal, instance, numbering, next(texts) ~= nil)
    if batch.is_preview then
      class_options.expect_positive_seen(instance)
    elseif batch.y_pred and not texts.y_pred and batch.y_pred:size() == #batch.y_pred then
      scores.expect_for_positive(instance, numbering, batch.y_pred, score_name)
    end
  end
  if
    batch.is_sorted
    and not (positions or batch.true_names)
    and one_that_takes(instances, "y_true", "labels")
  then
    scores.refuse_alphabet(batch.pred_names)
  end
  scores.reorder(batch, not batch.is_preview and positions or nil)
  if not numbering then
    return
  end
  collection.needs_intake = true
  local renumbered = numbering.are_numbers and numbers.find_labels(instances, batch) or {}
  local is_lopsided = (renumbered.y_true or texts.y_true)
    and not (renumbered.y_pred or texts.y_pred)
  if is_lopsided and numbering.are_numbers and one_that_takes(instances, "y_true", "numbers") then
    numbers.expect_one_scale(numbering, batch.y_pred)
  end
  local are_moved = numbering:moves_numbers() and (renumbered.y_pred or texts.y_pred)
  for _, instance in ipairs(are_moved and instances or {}) do
    numbers.expect_same_as_ids(journal, instance, numbering)
  end
  for _, side in ipairs(SIDES) do
    batch[side] = texts[side] and ids_of_text(numbering, batch[side])
      or renumbered[side] and numbers.ids(instances, numbering, batch, side)
      or batch[side]
  end
  for _, instance in ipairs(batch.is_preview and {} or instances) do
    order.expect_not_needed(journal, instance, batch, texts, positions ~= nil)
  end
end

return labels
