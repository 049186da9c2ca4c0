---Lua values as the bytes of a state file, and back. docs/state.md describes the format.
local accumulators = require("lumet.state.accumulators")
local columns = require("lumet.columns")
local core = require("lumet.core")
local differ = require("lumet.state.differ")

local FORMAT_VERSION = 1
local DEEPEST = 1000

local number_type = rawget(math, "type")
  or function(number) -- LuaJIT has only floats
    return number % 1 == 0 and math.abs(number) <= 2 ^ 53 and 1 / number ~= -math.huge and "integer"
  end

---@class lumet.Encoder
---@field tags string[]
---@field integers integer[]
---@field reals number[]
---@field texts string[]
---@field tensors lumet.Tensor[]
---@field seen table<any, integer> The number of each table, tensor, buffer and accumulator so far.
---@field count integer
---@field keys any[] The way to the value in hand.
---@field name fun(keys: any[]): string
local Encoder = {}
Encoder.__index = Encoder

---@param tag string
---@param integer integer?
function Encoder:put(tag, integer)
  self.tags[#self.tags + 1] = tag
  self.integers[#self.integers + 1] = integer
end

---@param what string
function Encoder:refuse(what)
  local message =
    "%s cannot be saved: it is %s\n  fix: keep only numbers, strings, booleans, plain tables, columns and accumulators there"
  error(message:format(self.name(self.keys), what), 0)
end

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  local kind = type(a)
  if kind ~= type(b) then
    return kind < type(b)
  end
  return (kind == "number" or kind == "string") and a < b or kind == "boolean" and b and not a
end

---Keys go in order, so that equal states give equal bytes.
---@param value table
function Encoder:table(value)
  local keys, depth, is_list = {}, #self.keys + 1, true
  for key in next, value do
    keys[#keys + 1] = key
    is_list = is_list and key == #keys
  end
  if depth > DEEPEST then
    self.keys = { self.keys[1], self.keys[2], self.keys[3] }
    self:refuse(("nested more than %d deep"):format(DEEPEST))
  elseif not is_list then
    table.sort(keys, key_order)
    is_list = keys[1] == 1 and keys[#keys] == #keys
    for i = 2, is_list and #keys or 0 do
      is_list = is_list and keys[i] == i
    end
  end
  self:put(is_list and "l" or "m", #keys)
  for _, key in ipairs(keys) do
    self.keys[depth] = key
    if not is_list then
      self:value(key)
    end
    self:value(rawget(value, key))
  end
  self.keys[depth] = nil
end

---@param value any A table or userdata.
function Encoder:object(value)
  if self.seen[value] then
    return self:put("@", self.seen[value])
  end
  self.count = self.count + 1
  self.seen[value] = self.count
  local class = getmetatable(value)
  if class == "lumet.Tensor" or class == "lumet.Buffer" then
    self.tensors[#self.tensors + 1] = core.tensor(value)
    self:put(class == "lumet.Tensor" and "x" or "b", #self.tensors)
  elseif accumulators.is_one(value) then
    self:put("a")
    self:object(accumulators.pack(value))
  elseif columns.is_one(value) then
    self:put("a")
    self:object(columns.to_state(value))
  elseif type(value) == "table" and class == nil then
    self:table(value)
  else
    self:refuse(type(value) == "table" and "a table with a metatable" or "a " .. type(value))
  end
end

---@param value any
function Encoder:value(value)
  local kind = type(value)
  if kind == "number" and number_type(value) == "integer" then
    self:put("i", value)
  elseif kind == "number" then
    self:put("r")
    self.reals[#self.reals + 1] = value
  elseif kind == "string" then
    self:put("s", #value)
    self.texts[#self.texts + 1] = value
  elseif kind == "boolean" then
    self:put(value and "t" or "f")
  else
    self:object(value)
  end
end

local encoding = {}

---@param value any
---@param name fun(keys: any[]): string What to call the value that some keys lead to.
---@return string
function encoding.encode(value, name)
  local encoder = { tags = {}, integers = {}, reals = {}, texts = {}, tensors = {}, keys = {} }
  encoder.seen, encoder.count, encoder.name = {}, 0, name
  setmetatable(encoder, Encoder):value(value)
  local arrays = {
    { "integers", core.tensor(encoder.integers, "int64") },
    { "reals", core.tensor(encoder.reals, "float64") },
    { "tags", table.concat(encoder.tags) },
    { "text", table.concat(encoder.texts) },
  }
  for i, tensor in ipairs(encoder.tensors) do
    arrays[#arrays + 1] = { ("tensor.%d"):format(i), tensor }
  end
  return core.write_state(arrays, ("%d"):format(FORMAT_VERSION))
end

---@param arrays table<string, any>
---@return any
local function decode(arrays)
  local tags, text = core.bytes_of(arrays.tags), core.bytes_of(arrays.text)
  local integers, reals = arrays.integers:totable(), arrays.reals:totable()
  local tag_at, integer_at, real_at, text_at, objects = 0, 0, 0, 0, {}
  local function integer()
    integer_at = integer_at + 1
    return assert(integers[integer_at])
  end
  ---@return any
  local function value(depth)
    tag_at = tag_at + 1
    local tag = tags:sub(tag_at, tag_at)
    if tag == "i" then
      return integer()
    elseif tag == "r" then
      real_at = real_at + 1
      return assert(reals[real_at])
    elseif tag == "s" then
      local first = text_at + 1
      text_at = text_at + integer()
      return text:sub(first, text_at)
    elseif tag == "t" or tag == "f" then
      return tag == "t"
    elseif tag == "@" then
      return assert(objects[integer()])
    end
    local number, made = #objects + 1, {}
    objects[number] = made
    assert(depth <= 2 * DEEPEST and tag:find("^[xbalm]$"))
    if tag == "x" or tag == "b" then
      local tensor = assert(arrays[("tensor.%d"):format(integer())])
      objects[number] = tag == "x" and tensor or core.buffer(tensor)
    elseif tag == "a" then
      local packed = value(depth + 1)
      objects[number] = columns.from_state(packed) or accumulators.unpack(packed)
    else
      for i = 1, integer() do
        local key = tag == "l" and i or value(depth + 1)
        made[key] = value(depth + 1)
      end
    end
    return objects[number]
  end
  return value(0)
end

---@param bytes string
---@param origin string For messages.
---@return any
function encoding.decode(bytes, origin)
  local arrays, version = core.read_state(bytes)
  if not arrays then
    core.fail(("%s %s"):format(origin, version), "file")
  elseif version ~= ("%d"):format(FORMAT_VERSION) then
    local message = "%s has format version %s, and this lumet reads up to %d; upgrade lumet"
    core.fail(message:format(origin, version, FORMAT_VERSION), "file")
  end
  local ok, value = core.attempt(decode, arrays)
  if not ok then
    core.fail(origin .. " has a sound checksum, but holds no state that lumet wrote", "file")
  end
  return value
end

---@param keys any[]
---@param first integer
---@return string
function encoding.path(keys, first)
  local path = ""
  for i = first, #keys do
    path = path .. differ.field(keys[i])
  end
  return path
end

return encoding
