---The way back from a failed update, for a state that is too large to note before each one: a
---checkpoint, and the batches since. The checkpoint is renewed when those have grown to about its
---own size, so an update's share of the cost stays the same as the state grows.
local accumulators = require("lumet.state.accumulators")
local columns = require("lumet.columns")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local surroundings = require("lumet.state.surroundings")

local size_of = columns.size

-- Sizes are counted in entries of a table.
local OBJECT_SIZE, BATCH_SIZE, NUMBERS_PER_ENTRY = 16, 32, 4
local LEAST_ROOM = 2e4 -- a checkpoint has a cost of its own, however small the state

local IS_SCALAR = { number = true, string = true, boolean = true }
local type = type

---@class lumet.Step
---@field batch lumet.Batch? Absent if it was refused.
---@field first_row integer
---@field changed lumet.Sighting[] What had changed around the hook since the step before.

---@class lumet.History
---@field checkpoint table?
---@field around lumet.Surroundings
---@field first_seen lumet.Sighting[] The surroundings at the checkpoint.
---@field steps lumet.Step[]
---@field room number What the steps may still take up.
---@field wait integer Updates for which to do without, after one that could not be kept.
---@field next_wait integer
local History = {}
History.__index = History

---@param value any
---@return any twin
---@return number size
---@return any[] code The functions and metatables in it, and whatever else a copy only shares.
---@return table<any, any> parts
local function copy_and_survey(value)
  local parts, size, code, seen = {}, 0, {}, {}
  local twin = copy(value, parts)
  local function note(item)
    if getmetatable(item) == "lumet.Tensor" or getmetatable(item) == "lumet.Lists" then
      size = size + size_of(item) / NUMBERS_PER_ENTRY
    elseif item and not (IS_SCALAR[type(item)] or parts[item] or seen[item]) then
      seen[item], code[#code + 1] = true, item
    end
  end
  for part in pairs(parts) do
    size = size + OBJECT_SIZE
    if getmetatable(part) == "lumet.Buffer" then
      size = size + #part / NUMBERS_PER_ENTRY
    elseif not accumulators.is_one(part) then
      note(part ~= value and not columns.is_one(part) and debug.getmetatable(part))
      for key, item in next, part do
        size = size + 1
        if not (IS_SCALAR[type(key)] and IS_SCALAR[type(item)]) then
          note(key)
          note(item)
        end
      end
    end
  end
  return twin, size, code, parts
end

---@param instance lumet.Instance
---@param state table
---@return boolean
function History:start(instance, state)
  self.checkpoint, self.steps = nil, {}
  local roots = { instance.definition.update, debug.getmetatable(state) }
  if not surroundings.of({ roots[1], roots[2] }, { [state] = true }) then
    return false
  end
  local ok, checkpoint, size, code, parts = core.attempt(copy_and_survey, state)
  for _, item in ipairs(ok and code or {}) do
    roots[#roots + 1] = item
  end
  local around = ok and surroundings.of(roots, parts)
  if around then
    self.around, self.first_seen = around, surroundings.look_again(around)
    self.checkpoint, self.room = checkpoint, 2 * size + LEAST_ROOM
  end
  return self.checkpoint ~= nil
end

---@param rows integer That the instance has counted.
function History:forget_refused(rows)
  local last = self.steps[#self.steps]
  if last and last.first_row == rows then
    last.batch = nil
  end
end

---@param instance lumet.Instance
---@param state table
---@param rows integer
---@param batch lumet.Batch
---@return boolean
function History:add(instance, state, rows, batch)
  local size = BATCH_SIZE
  if next(batch.extra) then -- its lists are the host's, which may fill them anew
    local extra, extra_size, code = copy_and_survey(batch.extra)
    if code[1] then
      return false
    end
    batch.extra, size = extra, size + extra_size
  end
  if self.checkpoint and self.room < 0 then
    self.checkpoint, self.next_wait = nil, 1
  end
  local changed = (self.checkpoint or self:start(instance, state)) and self.around:update()
  if not changed then
    return false
  end
  local y_true, y_pred = copy(batch.y_true), copy(batch.y_pred)
  batch.y_true, batch.y_pred = y_true, y_pred
  for _, input in pairs(batch.extra) do
    columns.own(input)
  end
  columns.own(y_true)
  columns.own(y_pred)
  size = size
    + ((y_true and size_of(y_true) or 0) + (y_pred and size_of(y_pred) or 0)) / NUMBERS_PER_ENTRY
  for _, sighting in ipairs(changed) do
    size = size + sighting.count
  end
  self:forget_refused(rows)
  self.steps[#self.steps + 1] = { batch = batch, first_row = rows, changed = changed }
  self.room = self.room - size
  return true
end

---Keeps a batch that is about to be counted.
---@param instance lumet.Instance
---@param state table
---@param rows integer Counted so far.
---@return boolean kept If not, the engine must note the whole state for this one.
function History:keep(instance, state, rows, y_true, y_pred, weight, extra)
  if self.wait > 0 then
    self.wait = self.wait - 1
    return false
  end
  local batch = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
  local ok, kept = pcall(self.add, self, instance, state, rows, batch)
  if not (ok and kept) then
    self.checkpoint, self.steps = nil, {}
    self.wait, self.next_wait = self.next_wait, 2 * self.next_wait
  end
  return ok and kept
end

---@param instance lumet.Instance
---@param state table
function History:replay(instance, state)
  for key in next, state do
    rawset(state, key, nil)
  end
  local checkpoint = self.checkpoint --[[@as table]]
  local copies = { [checkpoint] = state }
  for key, value in next, checkpoint do
    rawset(state, copy(key, copies), copy(value, copies))
  end
  surroundings.put_back(self.first_seen)
  local function update(_, batch)
    instance:call_update(state, batch)
  end
  for _, step in ipairs(self.steps) do
    surroundings.put_back(step.changed)
    if step.batch then
      instance:rehearse({}, step.batch, update)
    end
  end
end

---Makes the state what it was before the update that failed. If this fails, it may be tried again.
---@param instance lumet.Instance
---@param state table
---@param rows integer
function History:mend(instance, state, rows)
  self:forget_refused(rows)
  local now = surroundings.look_again(self.around)
  local ok, failure = pcall(self.replay, self, instance, state)
  surroundings.put_back(now)
  if not ok then
    error(failure, 0)
  end
  self.room = -1 -- so that the next failure does not repeat all this
end

---@return lumet.History
return function()
  return setmetatable({ steps = {}, wait = 0, next_wait = 1 }, History)
end
