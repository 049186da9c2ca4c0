---Labels that are numbers, such as -1 and 1 or 1 to 5, as class ids.
local Numbering = require("lumet.runtime.labels.numbering")
local ambiguity = require("lumet.families.classification.ambiguity")
local class_options = require("lumet.runtime.labels.class_options")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local hints = require("lumet.runtime.hints")

local ops = core.methods

local TRIALS = 16

local numbers = {}

---@param x any
---@return boolean
local function is_float(x)
  return x:dtype():find("float") ~= nil
end

---Which inputs hold labels, and not scores, one-hot rows or features.
---@param instances lumet.Instance[]
---@param batch lumet.LabelBatch
---@return table<string, boolean>
function numbers.find_labels(instances, batch)
  local y_true = type(batch.y_true) == "userdata" and batch.y_true
  local y_pred = type(batch.y_pred) == "userdata" and batch.y_pred
  local has_columns = y_pred and y_pred:size() > #y_pred
  if has_columns and y_true and y_true:size() == y_pred:size() and is_float(y_pred) then
    return {}
  end
  local found, decides = { y_true = y_true and not batch.true_names }, false
  found.y_pred = y_pred and (not has_columns or y_true and y_true:size() == y_pred:size())
  for _, instance in ipairs(instances) do
    local of_true, of_pred = instance.definition.kinds.y_true, instance.definition.kinds.y_pred
    found.y_true = found.y_true and not (of_true == "numbers" and of_pred == "labels")
    found.y_pred = found.y_pred
      and not (of_true == "labels" and of_pred == "numbers" or instance.options.from_logits)
    decides = decides or of_pred == "labels"
  end
  found.y_pred = found.y_pred and (decides or not is_float(y_pred))
  return found
end

---Refuses a y_pred on the labels' own scale, which arithmetic would set against their class ids.
---@param numbering lumet.Numbering
---@param y_pred lumet.Tensor?
function numbers.expect_one_scale(numbering, y_pred)
  if numbering:moves_numbers() and y_pred and y_pred:size() == #y_pred then
    if #numbering.names > 2 or y_pred:lt(0):logical_or(y_pred:gt(1)):any() == 1 then
      local message =
        "the classes (%s) turn y_true into ids from 0, but y_pred holds other numbers; to compare it with y_true as it is, leave out %s"
      core.fail(message:format(numbering:example(), hints.either("--classes", "classes")), "usage")
    end
  end
end

---Refuses a script that computes with the labels, if their ids would give it another result.
---@param journal lumet.Journal
---@param instance lumet.Instance
---@param numbering lumet.Numbering
function numbers.expect_same_as_ids(journal, instance, numbering)
  local kinds = instance.definition.kinds
  if
    kinds.y_true ~= "numbers"
    or kinds.y_pred ~= "numbers"
    or instance.labels.suits_ids
    or #numbering.names < 2
  then
    return
  end
  local labels = {}
  for i, name in ipairs(numbering.names) do
    labels[i] = tonumber(name)
  end
  local function differs_on(seed) -- on a few rows, all missed, so that even a median can show it
    local truth = (core.random(2 + seed % 4, seed) * #labels):floor()
    local steps = 1 + (core.random(#truth, TRIALS + seed) * (#labels - 1)):floor()
    local function result_on(values)
      local twin = instance:blank({})
      core.update_prepared(twin:alone(), values:take(truth), values:take((truth + steps) % #labels))
      return twin:raw_result()
    end
    return differ.find(result_on(core.tensor(labels)), result_on(core.iota(#labels, 0)), 1e-9)
  end
  local ok, differs = errors.muted(core.attempt, function()
    for seed = 1, TRIALS do
      if differs_on(seed) then
        return true
      end
    end
  end)
  if ok and differs then
    local message =
      "%s computes with the labels, but the classes (%s) turn them into ids from 0; run it apart, with no %s"
    local setting = hints.either("--classes", "classes")
    core.fail(message:format(instance.name, numbering:example(), setting), "usage")
  end
  journal:set(instance.labels, "suits_ids", true)
end

---Each number's class id. What `ignore_index` names passes for a class.
---@param instances lumet.Instance[]
---@param numbering lumet.Numbering
---@param given lumet.Tensor
---@return lumet.Tensor ids
---@return lumet.Tensor is_class
local function look_up(instances, numbering, given)
  local values, ids = {}, {}
  for i, name in ipairs(numbering.names) do
    values[i], ids[i] = tonumber(name), i - 1
  end
  for _, instance in ipairs(instances) do
    local ignored = instance.definition.class_options.ignore_index and instance.stated.ignore_index
    if type(ignored) == "number" and not numbering.ids[Numbering.spell(ignored)] then
      values[#values + 1], ids[#ids + 1] = ignored, class_options.outside(ignored, numbering)
    end
  end
  local classes = core.tensor(values)
  local order = classes:argsort()
  local places = order:take(classes:take(order):searchsorted(given):minimum(#order - 1))
  return core.tensor(ids, "int64"):take(places), classes:take(places):eq(given)
end

---@param instances lumet.Instance[]
---@param numbering lumet.Numbering
---@param batch lumet.LabelBatch
---@param side string
---@return lumet.Tensor # For a y_pred that holds probabilities, those.
function numbers.ids(instances, numbering, batch, side)
  local given = batch[side]
  local ids, is_class = look_up(instances, numbering, given)
  local is_excused = batch.weight and core.line_up(batch.weight, given):eq(0) or 0
  if side == "y_pred" and is_float(given) then
    local is_chance = given:eq(given:clip(0, 1))
    local has_chances = is_chance:logical_and(is_class:logical_not()):any() == 1
    local moves_chances = is_chance:logical_and(given:ne(ids)):any() == 1
    if ambiguity.are_probabilities(instances[1].labels, has_chances, moves_chances) then
      ids, is_class = given, is_chance
    end
  end
  local is_sound = ops.logical_or(is_class, is_excused)
  if is_sound:all() == 0 then
    local advice = instances[1].settings.classes and "add it, or correct it"
      or "they come from the names of y_pred's columns; if those go by position, give "
        .. hints.classes("0,1,...")
    local message = "%s has %s, which is not one of the classes (%s); %s"
    core.fail(
      message:format(side, core.describe(given, is_sound:argmin()), numbering:example(), advice),
      "shape"
    )
  end
  return ids
end

return numbers
