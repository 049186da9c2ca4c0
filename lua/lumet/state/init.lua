---The methods of a collection that merge, copy, save and load its state. Each does all or nothing.
local Journal = require("lumet.runtime.journal")
local Numbering = require("lumet.runtime.labels.numbering")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local encoding = require("lumet.state.encoding")
local record = require("lumet.state.record")

---@class lumet.LoadSettings
---@field merge? boolean Whether to add the saved state to what is there, and not replace it.

---@class lumet.Stateful
local state = {}

---@param collection any
---@param advice string
---@return lumet.Record[]
local function records_of(collection, advice)
  if type(collection) ~= "table" or not collection.instances then
    core.fail(advice, "usage")
  end
  local records = {}
  for i, instance in ipairs(collection.instances) do
    records[i] = record.of(instance, collection.labels and collection.labels[i] or collection.label)
  end
  return records
end

---The record with the instance's label if that matches, or else the first that does.
---@param instance lumet.Instance
---@param ours lumet.Record
---@param offered lumet.Record[]
---@return lumet.Record?
---@return string? reason
local function counterpart(instance, ours, offered)
  local found, reason, labels = nil, nil, {}
  for i, theirs in ipairs(offered) do
    local mismatch = record.mismatch(instance, ours, theirs)
    if not mismatch and (not found or theirs.label == ours.label) then
      found = theirs
    elseif
      #offered == 1
      or theirs.label == ours.label
      or theirs.name == ours.name and not reason
    then
      reason = mismatch
    end
    labels[i] = theirs.label
  end
  return found, reason or ("it holds only " .. table.concat(labels, ", "))
end

---@param collection lumet.Collection
---@param offered lumet.Record[]
---@param origin string For messages.
---@param merging boolean?
local function take_in(collection, offered, origin, merging)
  local ours, made = {}, {}
  for i, instance in ipairs(collection.instances) do
    local label = collection.labels and collection.labels[i] or collection.label --[[@as string]]
    ours[i] = merging and record.of(instance, label) or record.identity(instance, label)
    local theirs, reason = counterpart(instance, ours[i], offered)
    if not theirs then
      core.fail(("%s does not suit %s: %s"):format(origin, label, reason), "file")
    end
    made[i] = record.combine(instance, ours[i], theirs --[[@as lumet.Record]], merging)
  end
  for i, instance in ipairs(collection.instances) do
    if made[i] ~= ours[i] then
      instance:restore(made[i])
    end
  end
  collection:_note_classes()
end

---Adds all that another collection of the same metric has counted. That one is left as it is.
---@param self lumet.Collection
---@param other lumet.Collection
function state.merge(self, other)
  local offered = records_of(other, "merge takes another metric, as in metric:merge(other)")
  take_in(self, offered, "the other metric", true)
end

---A collection with the same script, options and state, which then goes its own way.
---@param self lumet.Collection
---@return lumet.Collection
function state.copy(self)
  local offered = records_of(self, "call it with a colon, as in metric:copy()")
  local twin = self:blank()
  for i, instance in ipairs(twin.instances) do
    instance:restore(record.combine(instance, offered[i], offered[i]))
  end
  twin:_note_classes()
  return twin
end

---Whether a hook has an accumulator in an upvalue, or in a field of one.
---@param hook function
---@return boolean
local function reads_accumulator(hook)
  local reached = {}
  for i = 1, debug.getinfo(hook, "u").nups do
    reached[i] = select(2, debug.getupvalue(hook, i))
  end
  for _, value in pairs(reached) do
    local is_holder = type(value) == "table" and not accumulators.is_one(value)
    for _, field in next, is_holder and value or { value } do
      if accumulators.is_one(field) then
        return true
      end
    end
  end
  return false
end

---What `save` would write.
---@param self lumet.Collection
---@return string
function state.save_bytes(self)
  local records = records_of(self, "call it with a colon, as in metric:save(path)")
  for i, each in ipairs(records) do
    local result = self.instances[i].definition.fields.result
    if each.rows > 0 and next(each.state) == nil and result and reads_accumulator(result) then
      local message = "%s has counted rows, but has nothing in self to save; keep its state there"
      core.fail(message:format(self.instances[i].name))
    end
  end
  return encoding.encode(records, function(keys)
    local field = keys[2] == "state" and "self" or "self." .. keys[2]
    return ("%s: %s%s"):format(self.instances[keys[1]].name, field, encoding.path(keys, 3))
  end)
end

---Writes the state. Whatever happens meanwhile, the file is either the old one or the new one.
---@param self lumet.Collection
---@param path string
function state.save(self, path)
  core.refuse_in_script("write files")
  core.write_file(path, state.save_bytes(self))
end

local FIELDS =
  { label = "string", version = "number", options = "table", rows = "number", state = "table" }

---@param records any
---@return boolean
local function are_records(records)
  for _, each in ipairs(type(records) == "table" and records or {}) do
    for name, kind in pairs(FIELDS) do
      if type(each) ~= "table" or type(each[name]) ~= kind then
        return false
      end
    end
    if each.mean ~= nil and getmetatable(each.mean) ~= "lumet.Accumulator" then
      return false
    end
  end
  return type(records) == "table" and #records > 0
end

---@param collection lumet.Collection
---@param bytes string
---@param origin string
---@param settings lumet.LoadSettings?
local function load_from(collection, bytes, origin, settings)
  local records = encoding.decode(bytes, origin)
  if not are_records(records) then
    core.fail(origin .. " has a sound checksum, but holds no state that lumet wrote", "file")
  end
  take_in(collection, records, origin, settings and settings.merge)
end

---@param self lumet.Collection
---@param bytes string From `save_bytes`.
---@param settings? lumet.LoadSettings
function state.load_bytes(self, bytes, settings)
  load_from(self, bytes, "the saved state", settings)
end

---Replaces the state with a saved one of the same metric and options.
---@param self lumet.Collection
---@param path string
---@param settings? lumet.LoadSettings
function state.load(self, path, settings)
  if type(path) ~= "string" then
    core.fail("load takes a path, as in metric:load(path)", "usage")
  end
  local file, failure = io.open(path, "rb")
  if not file then
    return core.fail(("cannot open %s; check the path"):format(failure), "file")
  end
  local bytes, unreadable = file:read(16)
  if bytes and bytes:sub(9, 9) == "{" then -- or else it is no use, however long it goes on
    bytes = bytes .. file:read("*a")
  end
  file:close()
  if unreadable then
    core.fail(("cannot read %s: %s"):format(path, unreadable), "file")
  end
  load_from(self, bytes or "", path, settings)
end

---Says what text the class ids stand for, in order, until the next reset.
---@param self lumet.Collection
---@param names string[]
function state.name_classes(self, names)
  Journal.attempt(function(journal)
    for _, instance in ipairs(self.instances) do
      local joined = Numbering.join(instance.labels.numbering, Numbering.new(names, true))
      instance:number(joined --[[@as lumet.Numbering]], journal)
    end
  end)
  self:_note_classes()
end

return state
