---Merges one state into another. Accumulators merge by themselves, wherever they are nested. All
---else needs the script's `merge` hook, unless it is still as `reset` made it.
local accumulators = require("lumet.accumulators")
local copy = require("lumet.state.copy")
local differ = require("lumet.state.differ")
local explain = require("lumet.explain")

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
---@param member lumet.Member
---@param state table
---@return string?
function merge.needs_hook(member, state)
  local path = first_plain_field(state, member:fresh_state(), {})
  return path and "self" .. path
end

---@class lumet.Merging
---@field done table<any, boolean> Parts of the other state that are already accounted for.
---@field before table<any, lumet.Packed>? With a hook, our accumulators as they were before it.

---@param ours table
---@param theirs table
---@param path string
---@param merging lumet.Merging
local function merge_accumulators(ours, theirs, path, merging)
  local done, before = merging.done, merging.before
  for key, their in next, theirs do
    local our = rawget(ours, key)
    local is_due = (type(their) == "table" or accumulators.is_one(their)) and not done[their]
    if is_due then
      done[their] = true
    end
    if is_due and our == nil then
      rawset(ours, key, (not before or holds_accumulator(their)) and their or nil)
    elseif is_due and is_container(our) and is_container(their) then
      merge_accumulators(our, their, path .. differ.field(key), merging)
    elseif
      is_due
      and (not before or before[our] and not differ.find(before[our], accumulators.pack(our)))
    then
      local ok, failure = pcall(accumulators.merge, our, their)
      if not ok then
        error(
          ("%s%s: %s"):format(path, differ.field(key), tostring(failure):gsub("^.-:%d+: ", "")),
          0
        )
      end
    end
  end
end

---A new state with all that both have counted. Neither is changed.
---@param member lumet.Member
---@param ours table
---@param theirs table
---@return table
function merge.states(member, ours, theirs)
  local hook, merging = member.definition.fields.merge, { done = {} }
  ours, theirs = setmetatable(copy(ours), member.class), setmetatable(copy(theirs), member.class)
  if hook then
    merging.before = {}
    for part in pairs(parts_of(ours, {})) do
      merging.before[part] = accumulators.is_one(part) and accumulators.pack(part) or nil
    end
    explain.call(hook, ours, theirs)
    parts_of(ours, merging.done)
  else
    local field = merge.needs_hook(member, ours) or merge.needs_hook(member, theirs)
    if field then
      local message =
        "%s cannot be merged: %s is not an accumulator\n  fix: keep it in lumet.Sum(), lumet.List() or the like, or add `function Metric:merge(other)`"
      error(message:format(member.name, field), 0)
    end
  end
  merge_accumulators(ours, theirs, member.name .. " cannot be merged: self", merging)
  return ours
end

return merge
