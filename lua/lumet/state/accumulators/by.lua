---`By`: a total for each key. The core numbers the keys, and keeps totals by those ids.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local totals = require("lumet.state.accumulators.totals")
local notes = require("lumet.runtime.notes")

local ops = core.methods
local unpack = table.unpack or rawget(_G, "unpack")

local STATISTICS =
  { [totals.Sum] = "Sum", [totals.Mean] = "Mean", [totals.Min] = "Min", [totals.Max] = "Max" }
local WEIGHT = 2 -- its place among packed totals

---@alias lumet.Keys lumet.Tensor|string[]

---@class lumet.By
---@field package keys userdata A key stays after a failed batch, but has no weight.
---@field package totals lumet.Accumulator
---@field package statistic string
---@field package by_column boolean
---@field merge fun(self: lumet.By, other: lumet.By)
local By = {}
By.__index = By

---@param statistic string
---@param by_column boolean
---@return lumet.By
local function new(statistic, by_column)
  local self = { keys = core.keys(), totals = core.accumulator(statistic, by_column) }
  self.statistic, self.by_column = statistic, by_column
  return setmetatable(self, By)
end

---Adds each row of the values under its key. One key may stand for all the rows.
---@type fun(self: lumet.By, keys: lumet.Operand|string[]|string, values: lumet.Operand, weight?: lumet.Operand, mask?: lumet.Operand)
By.add = core.public("add", function(self, keys, values, weight, mask)
  if getmetatable(self) ~= By then
    core.fail("call it with a colon, as in self.errors:add(keys, values)")
  elseif keys == nil then
    core.fail("the keys are nil; give one for each row")
  end
  values = core.tensor(values)
  if core.fields_of(keys) then
    core.fail("the keys are lists; for their items, give keys:values()", "shape")
  elseif type(keys) == "string" or type(keys) == "number" then
    keys, values = { keys }, values:ndim() == 0 and values:reshape(1) or values
    local ids, count = core.number_keys(self.keys, keys)
    return core.add_by(self.totals, values, weight, mask, ids:take(core.full(#values, 0), 0), count)
  elseif type(keys) == "userdata" and keys:dtype():find("float") then
    core.expect_where(keys:eq(keys), "a key is %s; drop such rows", keys, weight)
  end
  local ids, count = core.number_keys(self.keys, keys)
  values = values:ndim() == 0 and core.full({ ids:shape() }, values) or values
  if ids:ndim() > 1 then -- a key for each element of the leading axes
    local shape, ones = { values:shape() }, core.full({ ids:shape() }, 1)
    core.line_up(ids, values)
    shape[ids:ndim()] = ids:size()
    values = values:reshape({ select(ids:ndim(), unpack(shape)) })
    weight = weight and (core.line_up(weight, ones) * ones):flatten()
    mask = mask and (core.line_up(mask, ones) * ones):flatten()
  end
  if ids:size() > 0 then
    core.add_by(self.totals, values, weight, mask, ids, count)
  end
end)

---The keys that have any weight, ascending, with their ids and their packed totals.
---@param self lumet.By
---@return lumet.Keys keys
---@return lumet.Tensor? ids
---@return lumet.Tensor? packed
local function in_order(self)
  local keys, _, _, packed = core.keys_by_id(self.keys), core.pack_totals(self.totals)
  if not packed then
    return core.full(0, 0, "int64")
  end
  local weighted = packed:take(WEIGHT, -1):reshape(#packed, -1):any(1)
  local ids = core.iota(#packed, 0):filter(weighted)
  if type(keys) == "userdata" then
    ids = ids:take(keys:take(ids):argsort())
    return keys:take(ids), ids, packed
  end
  local listed, sorted = ids:totable(), {}
  table.sort(listed, function(a, b)
    return keys[a + 1] < keys[b + 1]
  end)
  for i, id in ipairs(listed) do
    sorted[i] = keys[id + 1]
  end
  return setmetatable(sorted, layout.Text), core.tensor(listed, "int64"), packed
end

---The keys, ascending, and a value for each.
---@return lumet.Keys keys
---@return lumet.Tensor values
function By:value()
  local keys, ids = in_order(self)
  notes.keys_of_by[keys] = true
  return keys, ids and ops.take(self.totals:value(), ids, 0) or core.full(0, 0)
end

local by = {}

---How many keys have any weight.
---@param self lumet.By Not by column.
---@return integer
function by.count(self)
  local packed = select(3, core.pack_totals(self.totals))
  return packed and math.floor(packed:take(WEIGHT, -1):ne(0):sum()) or 0
end

---Keys as those of a Lua table. An id that no Lua number holds exactly becomes text, or it would
---merge with its neighbours.
---@param keys lumet.Keys
---@return (string|number)[]
function by.listed(keys)
  if type(keys) == "table" then
    return keys
  end
  local listed = keys:totable()
  for i, key in ipairs(keys:dtype():find("int64") and listed or {}) do
    local exact = math.abs(key) >= 2 ^ 53 and core.describe(keys, i - 1)
    listed[i] = exact and exact ~= tostring(key) and exact or key
  end
  return listed
end

---The values by key, as `result` may give them.
---@return table<string|number, any>
function By:totable()
  local keys, values = self:value()
  local found, numbers = {}, values:ndim() == 1 and values:totable()
  for i, key in ipairs(by.listed(keys)) do
    found[key == key and key or "NaN"] = numbers and numbers[i] or values[i - 1]
  end
  return found
end

---One `lumet.Sum`, `Mean`, `Min` or `Max` for each key, which is text or any number.
---@type fun(kind: function, settings?: { axis: 0 }): lumet.By
by.By = core.public("By", function(kind, settings)
  if not STATISTICS[kind] then
    core.fail(
      "it takes lumet.Sum, Mean, Min or Max, as in lumet.By(lumet.Mean); keep other accumulators in a table, under their keys"
    )
  end
  return new(core.pack_totals(kind(settings)))
end)

---@type lumet.Family
by.family = {
  class = By,
  make = function(packed)
    return new(packed.statistic, packed.by_column == true)
  end,
  pack = function(self)
    local keys, ids, packed = in_order(self)
    local made = { kind = "By", statistic = self.statistic, by_column = self.by_column }
    made.setting = self.statistic .. (self.by_column and " by column" or "")
    made.keys, made.totals =
      #keys > 0 and (type(keys) == "table" and setmetatable(keys, nil) or keys) or nil,
      #keys > 0 and ops.take(packed --[[@as lumet.Tensor]], ids --[[@as lumet.Tensor]], 0) or nil
    return made
  end,
  absorb = function(self, packed)
    if packed.totals then
      core.absorb_totals(self.totals, packed.totals, core.number_keys(self.keys, packed.keys))
    end
  end,
}

return by
