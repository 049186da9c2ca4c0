---One script's state for each group of rows. What a recording shows goes to accumulators with a group
---axis. Any other script is run on each group's rows.
local accumulators = require("lumet.state.accumulators")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local recording = require("lumet.tools.evaluation.recording")
local rows = require("lumet.tools.evaluation.rows")

local ops = core.methods

-- A group, a key and its partner make one float64 exactly.
local KEYS = 2 ^ 18
-- Running a script costs as much as some hundreds of rows do, so rows wait for company.
local AMPLE_ROWS, MOST_WAITING_VALUES = 256, 2 ^ 23

---What has been added to one accumulator, by group.
---@class lumet.GroupedTotal
---@field path any[]
---@field totals lumet.Accumulator?
---@field cells lumet.By? In place of that, for `Counts`.
---@field is_paired boolean?
---@field marker lumet.Tensor?

---@class lumet.GroupStates
---@field instance lumet.Instance It takes on each group's state in turn.
---@field predictions string
---@field recorded table<string, lumet.GroupedTotal>? Nil once a recording has failed.
---@field states table<integer, { state: table, mean: lumet.Accumulator? }> By group, from 0.
---@field waiting { inputs: lumet.Inputs[], ids: lumet.Tensor[], rows: integer, values: integer }
---@field count integer Of groups.
local GroupStates = {}
GroupStates.__index = GroupStates

---@param instance lumet.Instance
---@param predictions string The input that stands for y_pred.
---@return lumet.GroupStates
function GroupStates.new(instance, predictions)
  local self =
    { instance = instance, predictions = predictions, recorded = {}, states = {}, count = 0 }
  self.waiting = { inputs = {}, ids = {}, rows = 0, values = 0 }
  return setmetatable(self, GroupStates)
end

---@param total lumet.GroupedTotal
---@param addition lumet.Addition
---@param ids lumet.Tensor
local function add_cells(total, addition, ids)
  local keys, partners = addition.values:astype("float64"), addition.partners or 0
  local weight = addition.weight and core.line_up(addition.weight, keys)
  core.expect_where(keys:maximum(partners):lt(KEYS), "too many keys", nil, weight)
  local cells = (core.line_up(ids, keys) * KEYS + keys) * KEYS + partners
  total.cells, total.is_paired =
    total.cells or accumulators.By(accumulators.Sum), addition.partners ~= nil
  total.cells:add(weight and ops.where(weight, cells, 0) or cells, 1, weight)
end

---@param additions lumet.Addition[]
---@param ids lumet.Tensor
function GroupStates:add_recorded(additions, ids)
  for _, addition in ipairs(additions) do
    local total = self.recorded[addition.name] or { path = addition.path }
    self.recorded[addition.name] = total
    if addition.is_marker then
      total.marker = addition.values
      core.own(total.marker)
    elseif addition.kind == "Counts" then
      add_cells(total, addition, recording.stretched(addition, ids))
    else
      total.totals = total.totals or core.accumulator(addition.kind, addition.by_column)
      local own_ids = recording.stretched(addition, ids)
      core.add_by(
        total.totals,
        addition.values,
        addition.weight,
        addition.mask,
        own_ids,
        self.count
      )
    end
  end
end

---@param total lumet.GroupedTotal
---@param groups integer
---@return fun(target: any, group: integer) # Adds a group's share to an accumulator.
local function sharer(total, groups)
  local packed = total.totals and select(3, core.pack_totals(total.totals))
  local cells, weights = (total.cells or accumulators.By(accumulators.Sum)):value()
  ---@cast cells lumet.Tensor
  local starts = cells:searchsorted(core.iota(groups + 1, 0) * KEYS ^ 2):totable()
  local keys, partners = core.computed((cells / KEYS):floor() % KEYS), core.computed(cells % KEYS)
  return function(target, group)
    if total.marker then
      target:add(total.marker)
    end
    if packed and group < #packed then
      core.absorb_totals(target, packed[group])
    end
    local start, stop = starts[group + 1], starts[group + 2]
    if start < stop and total.is_paired then
      target:add_pairs(
        keys:slice(0, start, stop),
        partners:slice(0, start, stop),
        weights:slice(0, start, stop)
      )
    elseif start < stop then
      target:add_each(keys:slice(0, start, stop), weights:slice(0, start, stop))
    end
  end
end

---@return { state: table, mean: lumet.Accumulator? }
function GroupStates:fresh()
  return {
    state = self.instance:fresh_state(),
    mean = self.instance.mean and self.instance:new_mean(),
  }
end

---@return fun(kept: { state: table, mean: lumet.Accumulator? }, group: integer) # Adds what was recorded.
function GroupStates:filler()
  local sharers = {}
  for _, total in pairs(self.recorded or {}) do
    sharers[total] = sharer(total, self.count)
  end
  return function(kept, group)
    for total, share in pairs(sharers) do
      share(recording.target(total, kept.state, kept.mean), group)
    end
  end
end

function GroupStates:run_waiting()
  local waiting, instance = self.waiting, self.instance
  if waiting.rows == 0 then
    return
  end
  self.waiting = { inputs = {}, ids = {}, rows = 0, values = 0 }
  for group, inputs in rows.each_group(rows.join(waiting.inputs), ops.concat(waiting.ids)) do
    local kept = self.states[group] or self:fresh()
    instance:install(kept.state, kept.mean, 0)
    rows.feed(instance:alone(), inputs, self.predictions)
    self.states[group] = kept
  end
end

---From now on the script must see all that its groups have had.
function GroupStates:stop_recording()
  local fill = self:filler()
  for group = 0, next(self.recorded) and self.count - 1 or -1 do
    self.states[group] = self.states[group] or self:fresh()
    fill(self.states[group], group)
  end
  self.recorded = nil
end

---@param inputs lumet.Inputs
---@param ids lumet.Tensor Each row's group.
---@param count integer How many groups there now are.
function GroupStates:add(inputs, ids, count)
  self.count = count
  if self.recorded and recording.suits(inputs) then
    local function add(additions)
      self:add_recorded(additions, ids)
    end
    if recording.attempt(self.instance, inputs, self.predictions, add) then
      return
    end
    self:stop_recording()
  end
  local waiting = self.waiting
  if waiting.rows > 0 and not rows.can_join(waiting.inputs[1], inputs) then
    self:run_waiting()
    waiting = self.waiting
  end
  table.insert(waiting.inputs, inputs)
  table.insert(waiting.ids, ids)
  waiting.rows, waiting.values = waiting.rows + #ids, waiting.values + rows.size(inputs)
  local fields = self.instance.definition.fields
  if
    fields.batch_dependent
    or waiting.rows >= AMPLE_ROWS * count
    or waiting.values >= MOST_WAITING_VALUES
  then
    return self:run_waiting()
  end
  rows.own(inputs)
end

---@param sizes integer[] Each group's rows.
---@return fun(group: integer): any # Gives a group's result.
function GroupStates:results(sizes)
  self:run_waiting()
  local instance, fill, mean = self.instance, self:filler(), (self.recorded or {})[""]
  local means = mean and mean.totals:value()
  means = type(means) == "userdata" and means:totable() or {}
  return function(group)
    local value, kept = means[group + 1], self.states[group]
    if value and value == value and not kept then
      return value
    elseif kept and next(self.recorded or {}) then
      kept = copy(kept)
    end
    kept = kept or self:fresh()
    fill(kept, group)
    instance:install(kept.state, kept.mean, sizes[group + 1])
    return instance:result()
  end
end

return GroupStates
