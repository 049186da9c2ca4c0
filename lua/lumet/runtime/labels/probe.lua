---Finds out whether a script's result depends on how text labels happen to be numbered, by running
---it on made-up rows under two numberings. Accuracy does not; recall and a mean error do.
---The same runs show which axes of the result have an entry for each class.
local Numbering = require("lumet.runtime.labels.numbering")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local rows = require("lumet.tools.evaluation.rows")

local ops = core.methods

local FEWEST_CLASSES, MOST_CLASSES = 5, 256
local FEWEST_ROWS, USUAL_ROWS, MOST_ELEMENTS = 16, 251, 2 ^ 20

-- Two results can agree by chance, so there are several turns, each with its own rows and numbering.
local TURNS = 3

---For each tensor in a result that is by class, its class axes; in the result's own nesting.
---@alias lumet.ClassAxes { axes: integer[]?, fields: table<any, lumet.ClassAxes>? }

---@class lumet.Trial
---@field inputs lumet.Inputs
---@field count integer Of classes.
---@field turn integer
---@field is_label table<string, boolean> By input.
---@field has_named_columns boolean?

local probe = {}

---Every class occurs, and the low ones more often, so that no two are alike by chance.
---@param length integer
---@param count integer
---@param seed integer
---@return lumet.Tensor
local function some_ids(length, count, seed)
  local places = core.iota(length, 0)
  local drawn = (core.random(length, seed) ^ 2 * count):floor()
  return ops.where(places:lt(count), places, drawn):astype("int64")
end

---@param like lumet.Tensor
---@param labels lumet.Tensor
---@param count integer
---@param seed integer
---@return lumet.Tensor
local function some_predictions(like, labels, count, seed)
  local shape = { #labels, select(2, like:shape()) }
  if #shape == 1 and not like:dtype():find("float") then
    return ops.where(
      core.random(#labels, seed):lt(0.5),
      labels,
      some_ids(#labels, count, seed + 1):flip()
    )
  end
  local scores = core.random(shape, seed)
  return #shape > 1 and shape[#shape] > 1 and scores / scores:sum(-1, true) or scores
end

---@param batch lumet.Inputs
---@param trial lumet.Trial
local function make_up_rows(batch, trial)
  -- On the last turn, inputs that are not labels are the batch's own, whose range may matter.
  local keeps_numbers = trial.turn == TURNS and not trial.has_named_columns
  local width = batch.y_pred and batch.y_pred:size() / #batch.y_pred or 1
  local length =
    math.max(FEWEST_ROWS, math.min(USUAL_ROWS + 8 * trial.count, math.floor(MOST_ELEMENTS / width)))
  local labels = some_ids(length, trial.count, 10 * trial.turn)
  trial.inputs = rows.take(batch, (core.iota(length, 0) % rows.count(batch)):astype("int64"))
  for _, name in ipairs({ "y_true", "y_pred" }) do
    if batch[name] and (trial.is_label[name] or not keeps_numbers) then
      local is_truth = trial.is_label[name] and (name == "y_true" or not trial.is_label.y_true)
      trial.inputs[name] = is_truth and labels
        or some_predictions(batch[name], labels, trial.count, 10 * trial.turn + 1)
    end
  end
end

---The result when class `id` is numbered `moved[id + 1]`.
---@param instance lumet.Instance
---@param trial lumet.Trial
---@param moved integer[]
---@return any
local function result_under(instance, trial, moved)
  local known, names, inputs = instance.labels.numbering.names, {}, {}
  for i = 1, math.max(#moved, #known) do
    names[(moved[i] or i - 1) + 1] = known[i] or ("\0%d"):format(i)
  end
  local new_ids = core.tensor(moved, "int64")
  for name, input in pairs(trial.inputs) do
    inputs[name] = trial.is_label[name] and new_ids:take(input) or input
  end
  if trial.has_named_columns then
    inputs.y_pred = inputs.y_pred:take(new_ids:argsort(), -1)
  end
  local twin = instance:blank({ numbering = Numbering.new(names, true), knows_axis = true })
  for i = #names, #moved + 1, -1 do -- those were only for the options
    twin.labels.numbering.names[i] = nil
  end
  rows.feed(twin:alone(), inputs, "y_pred")
  return twin:raw_result()
end

---@param before any
---@param after any
---@param moved integer[]
---@return boolean agrees
---@return lumet.ClassAxes?
local function compare(before, after, moved)
  if type(before) == "table" and type(after) == "table" then
    local agrees, fields = true, {}
    for key in pairs(after) do
      agrees = agrees and before[key] ~= nil
    end
    for key, field in pairs(before) do
      local same
      same, fields[key] = compare(field, after[key], moved)
      agrees = agrees and same
    end
    return agrees, next(fields) and { fields = fields } or nil
  elseif not differ.find(before, after, 1e-9) then
    return true
  elseif type(before) ~= "userdata" or type(after) ~= "userdata" then
    return false
  end
  local axes = {}
  for axis = 0, after:ndim() - 1 do
    if after:size(axis) == #moved then
      axes[#axes + 1], after = axis, after:take(moved, axis)
    end
  end
  local agrees = not differ.find(before, after, 1e-9)
  return agrees, agrees and { axes = axes } or nil
end

---@param instance lumet.Instance
---@param trial lumet.Trial
---@param fixed integer? A class id that has a meaning.
---@return boolean? agrees Nil if the script does not take such rows.
---@return lumet.ClassAxes?
local function try(instance, trial, fixed)
  local same, moved, ring = {}, {}, {}
  for i, id in ipairs(core.random(trial.count, trial.turn):argsort():totable()) do
    same[i], moved[id + 1], ring[#ring + 1] = i - 1, id, id ~= fixed and id or nil
  end
  for i, id in ipairs(ring) do -- so that none keeps its id
    moved[id + 1] = ring[i % #ring + 1]
  end
  local ok, before = core.attempt(result_under, instance, trial, same)
  if not ok then
    return core.stopped() and error(before, 0) or nil
  end
  local after
  ok, after = core.attempt(result_under, instance, trial, moved)
  if not ok then
    return false
  end
  return compare(before, after, moved)
end

---@param instance lumet.Instance
---@param batch lumet.Inputs
---@param trial lumet.Trial
---@return boolean needs_order
---@return lumet.ClassAxes?
local function examine(instance, batch, trial)
  local known = #instance.labels.numbering.names
  local columns = trial.is_label.y_true
    and batch.y_pred
    and batch.y_pred:ndim() == 2
    and batch.y_pred:size(1)
  columns = columns ~= 1 and columns
  -- Beside one score, pos_label says that the score is for that class.
  local is_named = type(instance.stated.pos_label) == "string" and instance.options.pos_label == 1
  local fixed = is_named and not columns and not trial.is_label.y_pred and 1 or nil
  for _, count in
    ipairs(columns and { columns } or { probe.reach(known), math.min(known, MOST_CLASSES) })
  do
    trial.count = math.max(count, 2)
    local agrees, axes
    for turn = 1, TURNS do
      trial.turn = turn
      make_up_rows(batch, trial)
      local same, found = try(instance, trial, fixed)
      if same == false then
        return true, found or axes
      end
      agrees, axes = agrees or same, axes or found
    end
    if agrees then
      return false, axes
    end
  end
  -- It took none of those. If it fails on the real rows too, it has a better message than ours.
  return core.attempt(
    rows.feed,
    instance:blank({ numbering = instance.labels.numbering }):alone(),
    batch,
    "y_pred"
  ) and true or false
end

---How many classes a probe tries, where so many are known. Past that, it is run again.
---@param known integer
---@return integer
function probe.reach(known)
  return math.max(FEWEST_CLASSES, math.min(2 * known + 1, MOST_CLASSES))
end

---@param instance lumet.Instance
---@param batch lumet.Inputs With class ids.
---@param is_label table<string, boolean> Which of y_true and y_pred were text.
---@param has_named_columns boolean? Whether y_pred's columns are known by their classes.
---@return boolean needs_order
---@return lumet.ClassAxes?
function probe.run(instance, batch, is_label, has_named_columns)
  if not (is_label.y_true or is_label.y_pred) then
    return false
  end
  local trial = { is_label = is_label, has_named_columns = has_named_columns }
  local needs_order, axes = errors.muted(examine, instance, batch, trial)
  if
    not axes
    and is_label.y_true
    and not is_label.y_pred
    and instance.definition.kinds.y_pred == "labels"
  then
    -- One probability cannot be renumbered, but predicted labels give a result of the same form.
    batch.y_pred, trial = batch.y_true, { is_label = { y_true = true, y_pred = true } }
    axes = select(2, errors.muted(examine, instance, batch, trial))
  end
  return needs_order, axes
end

return probe
