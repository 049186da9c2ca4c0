---The accumulators that keep rows: `List` all of them, and `Window` the latest.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")

local ops = core.methods

---Rows, oldest first and in their own dtype.
---@class lumet.List
---@field package most integer? How many a window keeps.
---@field package rows lumet.Column? Packed.
---@field package row_weights lumet.Tensor? Absent while every weight is 1.
---@field merge fun(self: lumet.List, other: lumet.List)
local List = {}
List.__index = List

---@param kept lumet.Column?
---@param more lumet.Column
---@param most integer?
---@return lumet.Column
local function extended(kept, more, most)
  if layout.kind(more) ~= "numbers" or kept and layout.kind(kept) ~= "numbers" then
    local all = layout.concat(kept and { kept, more } or { more })
    return most and layout.take(all, core.iota(layout.length(all), 0):slice(0, -most)) or all
  elseif not most then
    return ops.concat(kept and { kept, more } or { more })
  elseif #more >= most or not kept then
    return ops.concat({ more:slice(0, -most) })
  end
  return ops.concat({ kept:slice(0, #more - most), more })
end

---@param self lumet.List
---@param rows lumet.Column
---@param weights lumet.Tensor?
local function append(self, rows, weights)
  local all_rows = extended(self.rows, rows, self.most)
  if weights or self.row_weights then
    self.row_weights =
      extended(self:weights(), weights or core.full(layout.length(rows), 1), self.most)
  end
  self.rows = all_rows
end

---@param self lumet.List
---@param values lumet.Operand|lumet.Column
---@param weight? lumet.Operand
local function add_rows(self, values, weight)
  if getmetatable(self) ~= List then
    core.fail("call it with a colon, as in self.rows:add(values)")
  end
  local rows = type(values) == "string" and { values } or values
  if (layout.kind(rows) or "numbers") == "numbers" then
    rows = core.stored(core.tensor(rows))
    rows = rows:ndim() == 0 and rows:reshape(1) or rows
  end
  rows = layout.pack(rows)
  if weight == nil then
    return append(self, rows)
  end
  local ones = core.full(layout.length(rows), 1)
  local weights = core.line_up(core.stored(weight), ones) * ones
  local counts = weights:ne(0)
  append(
    self,
    layout.kind(rows) == "numbers" and rows:filter(counts) or layout.take(rows, (counts:nonzero())),
    weights:filter(counts)
  )
end

---Adds rows. One with weight 0 is left out.
---@type fun(self: lumet.List, values: lumet.Operand|lumet.Column, weight?: lumet.Operand)
List.add = core.public("add", add_rows)

---The rows, oldest first.
---@return lumet.Tensor|any
function List:value()
  core.note_fetching()
  return layout.unpack(self.rows) or core.full(0, 0)
end

---The weight of each row of `value()`.
---@return lumet.Tensor
function List:weights()
  core.note_fetching()
  return self.row_weights or core.full(self.rows and layout.length(self.rows) or 0, 1)
end

local rows = {}

---Keeps every row that is added, in its dtype.
---@return lumet.List
function rows.List()
  return setmetatable({}, List)
end

---The last n rows added.
---@type fun(n: integer): lumet.List
rows.Window = core.public("Window", function(n)
  if type(n) ~= "number" or not (n >= 1 and n <= 2 ^ 48) or n % 1 ~= 0 then
    core.fail(("it takes the number of rows to keep, 1 or more, not %s"):format(tostring(n)))
  end
  return setmetatable({ most = math.floor(n) }, List)
end)

---@type lumet.Family
rows.family = {
  class = List,
  make = function(packed)
    return packed.kind == "Window" and rows.Window(packed.setting --[[@as integer]]) or rows.List()
  end,
  pack = function(list)
    local kind = list.most and "Window" or "List"
    return { kind = kind, setting = list.most, rows = list.rows, weights = list.row_weights }
  end,
  absorb = function(list, packed)
    if not list.rows then
      list.rows, list.row_weights = packed.rows, packed.weights
    elseif packed.rows then
      append(list, packed.rows, packed.weights)
    end
  end,
}

return rows
