---A script's results on bootstrap resamples of some rows.
local columns = require("lumet.columns")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local recording = require("lumet.tools.evaluation.recording")
local rows = require("lumet.tools.evaluation.rows")
local sandbox = require("lumet.runtime.scripts.sandbox")

local resampling = {}

---One resample, in whichever form is asked for.
---@class lumet.Sampler
---@field units integer How many rows or groups are drawn.
---@field counts fun(seed: integer): lumet.Tensor How often each row comes.
---@field inputs fun(seed: integer): lumet.Inputs

---@param count integer
---@param seed integer
---@return lumet.Tensor # The draws that `core.resample` counts.
local function draw(count, seed)
  return (core.random(count, seed) * count):floor():astype("int64")
end

---Several scripts and models want the same resample in turn.
---@generic T
---@param make fun(seed: integer): T
---@return fun(seed: integer): T
local function keeping_latest(make)
  local latest, made
  return function(seed)
    latest, made = seed, latest == seed and made or make(seed)
    return made
  end
end

---Draws as many rows, with replacement. Where order means nothing, they are sorted by y_pred once
---and drawn in that order, which leaves a script's own sorting nothing to do.
---@param inputs lumet.Inputs
---@param keeps_order boolean
---@param agrees fun(others: lumet.Inputs): boolean Whether the result is as for `inputs`.
---@return lumet.Sampler
function resampling.of_rows(inputs, keeps_order, agrees)
  local count, y_pred = rows.count(inputs), inputs.y_pred
  local counts = keeping_latest(function(seed)
    return core.resample(count, seed)
  end)
  local sorted, order
  local function take(seed)
    if
      sorted == nil
      and not keeps_order
      and columns.kind(y_pred) == "numbers"
      and y_pred:size() == count
    then
      order = y_pred:flatten():argsort()
      sorted = rows.own(rows.take(inputs, order))
      sorted = agrees(sorted) and sorted
    end
    if sorted then
      return rows.take(sorted, core.positions_drawn(counts(seed):take(order)))
    end
    return rows.take(
      inputs,
      keeps_order and core.positions_drawn(counts(seed)) or draw(count, seed)
    )
  end
  return { units = count, counts = counts, inputs = keeping_latest(take) }
end

---The names that stand for things of which a resample may have two copies. Each copy needs a name of
---its own, or a query that is drawn twice would be one query with every item doubled.
---@param inputs lumet.Inputs
---@param unit string
---@param groups lumet.Grouping
---@param agrees fun(others: lumet.Inputs): boolean
---@return table<string, lumet.Grouping>
local function names_to_renew(inputs, unit, groups, agrees)
  local found = {}
  if unit ~= "y_true" and agrees(rows.renamed(inputs, unit, groups.count - groups.ids)) then
    found[unit] = groups
  end
  if rows.length(inputs.query) == #groups.ids then
    local queries = rows.group(inputs, "query")
    local is_nested = #(queries.ids * groups.count + groups.ids):unique() == queries.count
    found.query = is_nested and queries or nil
  end
  return found
end

---Draws as many whole groups, with replacement.
---@param inputs lumet.Inputs
---@param unit string The input that names them.
---@param agrees fun(others: lumet.Inputs): boolean
---@return lumet.Sampler
function resampling.of_groups(inputs, unit, agrees)
  local groups = rows.group(inputs, unit)
  local order, sizes = groups.ids:argsort(), groups.ids:bincount()
  local group_ends, renewed = sizes:cumsum(), names_to_renew(inputs, unit, groups, agrees)
  local function take(seed)
    local drawn = draw(groups.count, seed)
    local ends = sizes:take(drawn):cumsum()
    local places = core.iota(ends[-1], 0)
    local turn = ends:searchsorted(places + 1)
    local positions = order:take(places + (group_ends:take(drawn) - ends):take(turn))
    local taken = rows.take(inputs, positions)
    for name, named in pairs(renewed) do
      local numbers = named == groups and turn or turn * named.count + named.ids:take(positions)
      taken = rows.renamed(taken, name, numbers)
    end
    return taken
  end
  local function counts(seed)
    return core.resample(groups.count, seed):take(groups.ids)
  end
  return { units = groups.count, counts = keeping_latest(counts), inputs = keeping_latest(take) }
end

---Leaves a total one number for each row, where that is all that it needs, and makes it last.
---@param addition lumet.Addition
local function condense(addition)
  local values, weight, mask = addition.values, addition.weight, addition.mask
  local count = #values
  if mask then
    mask = core.line_up(mask, values):astype("float64")
    weight = weight and core.times(core.line_up(weight, values), mask) or mask
  end
  weight = weight and core.line_up(weight, values):astype("float64")
  local is_pooled = (addition.kind == "Sum" or addition.kind == "Mean") and not addition.by_column
  if is_pooled and values:size() > count then
    local weights = ((weight or 1) * core.full({ values:shape() }, 1)):reshape(count, -1)
    weight = weights:sum(1)
    values = core.times(weights, values:reshape(count, -1)):sum(1) / weight
  end
  addition.values = addition.kind == "Counts" and values or values:astype("float64")
  addition.weight, addition.mask = weight, nil
  for _, part in ipairs({ "values", "partners", "weight" }) do
    addition[part] = addition[part] and core.deliver(addition[part])
  end
end

---@param instance lumet.Instance
---@param additions lumet.Addition[]
---@param counts lumet.Tensor
local function replay(instance, additions, counts)
  local state, mean = instance:fresh_state(), instance.mean and instance:new_mean()
  for _, addition in ipairs(additions) do
    local target, values = recording.target(addition, state, mean), addition.values
    local weight = not addition.is_marker and recording.stretched(addition, counts) or nil
    if weight and addition.weight then
      weight = core.times(core.line_up(weight, values), addition.weight)
    end
    if addition.partners then
      target:add_pairs(values, addition.partners, weight)
    else
      (addition.kind == "Counts" and target.add_each or target.add)(target, values, weight)
    end
  end
  instance:install(state, mean, #counts)
end

---Gives a function that puts an instance in the state that a resample would leave. Where the script
---can be recorded, a resample is only a weight for each row.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string The input that stands for y_pred.
---@param result any On the inputs themselves.
---@param sampler lumet.Sampler
---@return fun(seed: integer)
function resampling.feeder(instance, inputs, predictions, result, sampler)
  local kept = {}
  local is_recorded = recording.suits(inputs)
    and recording.attempt(instance, inputs, predictions, function(additions)
      for i, addition in ipairs(additions) do
        kept[i] = sandbox.copy(addition)
        condense(kept[i])
      end
    end)
  if is_recorded then -- a value that overflowed can no longer be mended
    replay(instance, kept, core.full(rows.count(inputs), 1))
    local ok, again = core.attempt(instance.result, instance)
    is_recorded = ok and not differ.find(again, result, 1e-6, 0)
  end
  return function(seed)
    if is_recorded then
      return replay(instance, kept, sampler.counts(seed))
    end
    instance:install(instance:fresh_state(), instance.mean and instance:new_mean(), 0)
    rows.feed(instance:alone(), sampler.inputs(seed), predictions)
  end
end

return resampling
