---All that a hook can read or change besides its arguments: its upvalues and globals, the fields of
---its script's table, and so on from those. Running it again gives the same state only if these are
---as they were.
local core = require("lumet.core")
local lumet = require("lumet")

local MOST_VALUES = 1000
local UNREPEATABLE = { "%f[%w_]random", "%f[%w_]read%f[^%w_]", "%f[%w_]require", "%f[%w_]load" }

local rawequal, rawget, type = rawequal, rawget, type
local getfenv = rawget(_G, "getfenv") -- LuaJIT's way to a function's globals

---The functions written in C whose results depend on their arguments alone.
local IS_PURE = {}
for name in
  ("assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select setmetatable tonumber tostring type unpack xpcall"):gmatch(
    "%S+"
  )
do
  IS_PURE[rawget(_G, name) or IS_PURE] = true
end
for _, library in ipairs({ math, string, table, lumet, core.methods }) do
  for name, value in pairs(library) do
    IS_PURE[value] = not (name:find("^random") or name == "read") or nil
  end
end

---What a function's upvalues, a table's fields, or some of the globals held at one time.
---@class lumet.Sighting
---@field holder function|table
---@field keys any[]? Those that matter; by default, all of a table's.
---@field values table
---@field count integer

---@class lumet.Surroundings
---@field [integer] lumet.Sighting The latest of each.
---@field size integer
local Surroundings = {}
Surroundings.__index = Surroundings

---@param holder function|table
---@param key any
---@return any
local function get(holder, key)
  if type(holder) == "function" then
    return (select(2, debug.getupvalue(holder, key)))
  end
  return rawget(holder, key)
end

---@param holder function|table
---@param keys any[]?
---@return lumet.Sighting
local function look_at(holder, keys)
  local values, count = {}, 0
  for key, value in
    next,
    keys or holder --[[@as table]]
  do
    key = keys and value or key
    values[key], count = get(holder, key), count + 1
  end
  return { holder = holder, keys = keys, values = values, count = count }
end

---@param sighting lumet.Sighting
---@return boolean
local function still_holds(sighting)
  local holder, keys, values, count = sighting.holder, sighting.keys, sighting.values, 0
  for key, value in
    next,
    keys or holder --[[@as table]]
  do
    if keys then
      key, value = value, get(holder, value)
    end
    count = count + 1
    if not rawequal(values[key], value) then
      return false
    end
  end
  return count == sighting.count
end

---@param value any
---@return boolean
local function is_constant(value)
  local kind = type(value)
  return kind == "number"
    or kind == "string"
    or kind == "boolean"
    or value == nil
    or getmetatable(value) == "lumet.Tensor"
end

---A script has its own copies of these, which are not worth watching.
---@param value table
---@return boolean
local function is_library(value)
  return rawget(value, "floor") == math.floor
    or rawget(value, "format") == string.format
    or rawget(value, "insert") == table.insert
    or rawget(value, "metric") == lumet.metric
end

---@param value table
---@return boolean
local function is_small(value)
  local key
  for _ = 0, MOST_VALUES do
    key = next(value, key)
    if key == nil then
      return true
    end
  end
  return false
end

---@param code string A function's bytecode, which spells out the globals that it uses.
---@param globals table
---@return string[]
local function globals_in(code, globals)
  local names, listed = {}, {}
  for name in code:gmatch("[%a_][%w_]*") do
    names[#names + 1], listed[name] = not listed[name] and name or nil, true
  end
  for name in next, globals do -- the byte after a name may look like a letter
    local is_named = type(name) == "string"
      and name:find("^[%w_]+$")
      and code:find("%f[%w_]" .. name)
    names[#names + 1] = is_named and not listed[name] and name or nil
  end
  return names
end

---@param fn function
---@return lumet.Sighting[]? Nothing if calls of it cannot be repeated.
local function look_into(fn)
  local info = debug.getinfo(fn, "Su")
  if IS_PURE[fn] or info.source:find("^=%[lumet%]") then
    return {}
  elseif info.what == "C" then
    return nil
  end
  local code, upvalues, globals = string.dump(fn, true), {}, getfenv and getfenv(fn)
  for _, pattern in ipairs(UNREPEATABLE) do
    if code:find(pattern) then
      return nil
    end
  end
  for i = 1, info.nups do
    local name, value = debug.getupvalue(fn, i)
    upvalues[#upvalues + 1], globals =
      name ~= "_ENV" and i or nil, name == "_ENV" and value or globals
  end
  return { look_at(fn, upvalues), globals and look_at(globals, globals_in(code, globals)) }
end

---Looks again.
---@return lumet.Sighting[]? changed Nothing if there is now more to watch than there was.
function Surroundings:update()
  local changed = {}
  for i, old in ipairs(self) do
    if not still_holds(old) then
      local new = look_at(old.holder, old.keys)
      for key, value in next, new.values do
        if not (rawequal(old.values[key], value) or is_constant(key) and is_constant(value)) then
          return nil
        end
      end
      self[i], changed[#changed + 1], self.size = new, new, self.size + new.count - old.count
    end
  end
  return self.size <= MOST_VALUES and changed or nil
end

local surroundings = {}

---@param roots any[] Functions and metatables.
---@param state_parts table<any, any> Those of the state, which must be reached through `self` alone.
---@return lumet.Surroundings? Nothing if they are too many, or cannot all be seen.
function surroundings.of(roots, state_parts)
  local self, seen = setmetatable({ size = 0 }, Surroundings), {}
  local function reach(value)
    if not is_constant(value) and not seen[value] then
      seen[value], roots[#roots + 1] = true, value
    end
  end
  for _, value in ipairs(roots) do
    local sightings
    if type(value) == "function" then
      sightings = look_into(value)
    elseif type(value) == "table" and not state_parts[value] then
      sightings = is_library(value) and {} or is_small(value) and { look_at(value) } or nil
      reach(debug.getmetatable(value))
    end
    for _, sighting in ipairs(sightings or {}) do
      for key, item in next, sighting.values do
        reach(key)
        reach(item)
      end
      local can_change = sighting.count > 0 or not sighting.keys
      self[#self + 1], self.size = can_change and sighting or nil, self.size + sighting.count
    end
    if not sightings or self.size > MOST_VALUES then
      return nil
    end
  end
  return self
end

---@param sightings lumet.Sighting[]
---@return lumet.Sighting[] now Of the same things.
function surroundings.look_again(sightings)
  local now = {}
  for i, sighting in ipairs(sightings) do
    now[i] = look_at(sighting.holder, sighting.keys)
  end
  return now
end

---@param sightings lumet.Sighting[]
function surroundings.put_back(sightings)
  for _, sighting in ipairs(sightings) do
    local holder, keys, values = sighting.holder, sighting.keys, sighting.values
    local set = type(holder) == "function" and debug.setupvalue or rawset --[[@as function]]
    for key, value in
      next,
      keys or holder --[[@as table]]
    do
      set(holder, keys and value or key, values[keys and value or key])
    end
    for key, value in next, values do
      set(holder, key, value)
    end
  end
end

return surroundings
