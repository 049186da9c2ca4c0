---Merges one state into another. Accumulators merge by themselves, wherever they are nested. All
---else needs the script's `merge` hook, unless it is still as `reset` made it.
local accumulators = require("lumet.state.accumulators")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")

local unpack = table.unpack or rawget(_G, "unpack")

local merge = {}

---@param value any
---@return boolean
local function is_container(value)
  return type(value) == "table" and not accumulators.is_one(value)
end

---@param value any
---@param found table<any, boolean>
---@return table<any, boolean> found Every table and accumulator within `value`.
local function parts_of(value, found)
  if (type(value) == "table" or accumulators.is_one(value)) and not found[value] then
    found[value] = true
    for _, item in next, is_container(value) and value or {} do
      parts_of(item, found)
    end
  end
  return found
end

---@param value any
---@return boolean
local function holds_accumulator(value)
  for part in pairs(parts_of(value, {})) do
    if accumulators.is_one(part) then
      return true
    end
  end
  return false
end

---@param state table
---@param fresh any What `reset` puts in its place.
---@param seen table<table, boolean>
---@return string? path
local function first_plain_field(state, fresh, seen)
  seen[state] = true
  fresh = is_container(fresh) and fresh or {}
  for _, side in ipairs({ state, fresh }) do
    for key in next, side do
      local value, made = rawget(state, key), rawget(fresh, key)
      local path
      if is_container(value) then
        path = not seen[value] and first_plain_field(value, made, seen)
      elseif not accumulators.is_one(value) and type(value) ~= "function" then
        path = differ.find(value, made)
      end
      if path then
        return differ.field(key) .. path
      end
    end
  end
end

---A field that only a hook could merge, as in "self.count", if the state has one.
---@param instance lumet.Instance
---@param state table
---@return string?
function merge.needs_hook(instance, state)
  local path = first_plain_field(state, instance:fresh_state(), {})
  return path and "self" .. path
end

---Two accumulators at the same place in two states.
---@class lumet.Pair
---@field ours any
---@field theirs any
---@field keys any[] The way to them from `self`.

---@class lumet.Merging
---@field done table<any, boolean> Parts of the other state that are already accounted for.
---@field pairs lumet.Pair[]
---@field has_hook boolean

---Finds the pairs, and takes over what only the other state has.
---@param ours table
---@param theirs table
---@param keys any[]
---@param merging lumet.Merging
local function pair_up(ours, theirs, keys, merging)
  for key, their in next, theirs do
    if (type(their) == "table" or accumulators.is_one(their)) and not merging.done[their] then
      local our, inner = rawget(ours, key), { unpack(keys) }
      merging.done[their], inner[#inner + 1] = true, key
      if our == nil then
        rawset(ours, key, (not merging.has_hook or holds_accumulator(their)) and their or nil)
      elseif is_container(our) and is_container(their) then
        pair_up(our, their, inner, merging)
      else
        merging.pairs[#merging.pairs + 1] = { ours = our, theirs = their, keys = inner }
      end
    end
  end
end

---@param state table
---@param keys any[]
---@param depth integer
---@return any
local function follow(state, keys, depth)
  local part = state ---@type any
  for i = 1, depth do
    part = is_container(part) and rawget(part, keys[i]) or nil
  end
  return part
end

---Of accumulators that the hook changed, those to which it gave nothing of their counterparts, as
---when it only adds a term for the seam. With the counterparts emptied, these end up the same.
---@param hook function
---@param changed lumet.Pair[]
---@param ours table A copy from before the hook, as is `theirs`.
---@param theirs table
---@return lumet.Pair[]
local function unmerged_by(hook, changed, ours, theirs)
  for _, pair in ipairs(changed) do
    local holder = follow(theirs, pair.keys, #pair.keys - 1)
    if is_container(holder) then
      rawset(holder, pair.keys[#pair.keys], accumulators.empty_like(pair.theirs))
    end
  end
  local unmerged = {}
  if not core.attempt(errors.muted, errors.call, hook, ours, theirs) then
    return unmerged
  end
  for _, pair in ipairs(changed) do
    local again = follow(ours, pair.keys, #pair.keys)
    local is_same = accumulators.is_one(again)
      and not differ.find(accumulators.pack(again), accumulators.pack(pair.ours))
    unmerged[#unmerged + 1] = is_same and pair or nil
  end
  return unmerged
end

---@param hook function
---@param copies fun(): table, table
---@return table ours After the hook.
---@return lumet.Pair[] due
local function run_hook(hook, copies)
  local ours, theirs = copies()
  local before, due, changed = {}, {}, {}
  for part in pairs(parts_of(ours, {})) do
    before[part] = accumulators.is_one(part) and accumulators.pack(part) or nil
  end
  errors.call(hook, ours, theirs)
  local merging = { done = parts_of(ours, {}), pairs = {}, has_hook = true }
  pair_up(ours, theirs, {}, merging)
  for _, pair in ipairs(merging.pairs) do
    if before[pair.ours] then
      local is_changed = differ.find(before[pair.ours], accumulators.pack(pair.ours))
      table.insert(is_changed and accumulators.is_one(pair.theirs) and changed or due, pair)
    end
  end
  for _, pair in ipairs(changed[1] and unmerged_by(hook, changed, copies()) or {}) do
    due[#due + 1] = pair
  end
  return ours, due
end

---@param instance lumet.Instance
---@param ours table
---@param theirs table
---@return table ours
---@return lumet.Pair[] due
local function run_without_hook(instance, ours, theirs)
  local field = merge.needs_hook(instance, ours) or merge.needs_hook(instance, theirs)
  if field then
    local message =
      "%s cannot be merged: %s is not an accumulator\n  fix: keep it in lumet.Sum(), lumet.List() or the like, or add `function Metric:merge(other)`"
    error(message:format(instance.name, field), 0)
  end
  local merging = { done = {}, pairs = {}, has_hook = false }
  pair_up(ours, theirs, {}, merging)
  return ours, merging.pairs
end

---A new state with all that both have counted. Neither is changed.
---@param instance lumet.Instance
---@param ours table
---@param theirs table
---@return table
function merge.states(instance, ours, theirs)
  if instance:breaks("merge") then
    local message =
      "%s cannot be merged: its skip_laws has merge\n  fix: give one metric all the rows"
    error(message:format(instance.name), 0)
  end
  local function copies()
    return setmetatable(copy(ours), instance.class), setmetatable(copy(theirs), instance.class)
  end
  local hook = instance.definition.fields.merge
  local merged, due
  if hook then
    merged, due = run_hook(hook, copies)
  else
    merged, due = run_without_hook(instance, copies())
  end
  for _, pair in ipairs(due) do
    local ok, failure = core.attempt(accumulators.merge, pair.ours, pair.theirs)
    if not ok then
      local path = "self"
      for _, key in ipairs(pair.keys) do
        path = path .. differ.field(key)
      end
      local reason = tostring(failure):gsub("^.-:%d+: ", "")
      error(("%s cannot be merged: %s: %s"):format(instance.name, path, reason), 0)
    end
  end
  return merged
end

return merge
