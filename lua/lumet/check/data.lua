---The rows that laws are tried on, and choosing among them.
local columns = require("lumet.columns")
local core = require("lumet.core")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Rows
---@field count integer
---@field y_true lumet.Column?
---@field y_pred lumet.Column?
---@field weight lumet.Tensor?
---@field extra table<string, any>?
local Rows = {}
Rows.__index = Rows

local data = {}

---@param value any
---@return integer?
local function length(value)
  return (type(value) == "table" or columns.kind(value)) and columns.length(value) or nil
end

---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@return lumet.Rows
function data.of(y_true, y_pred, weight, extra)
  local rows = { count = 0, extra = extra and {} }
  for name, value in pairs(extra or {}) do
    local is_tensor, tensor = core.attempt(core.tensor, value)
    rows.extra[name] = is_tensor and type(value) ~= "number" and tensor or value
    rows.count = math.max(rows.count, length(rows.extra[name]) or 0)
  end
  for name, value in pairs({ weight = weight, y_pred = y_pred, y_true = y_true }) do
    rows[name] = columns.is_one(value) and value or core.tensor(value)
  end
  rows.count = length(rows.y_true or rows.y_pred) or rows.count
  return setmetatable(rows, Rows)
end

---@param positions integer[] From 0.
---@return lumet.Rows
function Rows:take(positions)
  local function pick(value)
    return length(value) == self.count and columns.take(value, core.tensor(positions)) or value
  end
  local extra = self.extra and {}
  for name, value in pairs(self.extra or {}) do
    extra[name] = pick(value)
  end
  return data.of(pick(self.y_true), pick(self.y_pred), pick(self.weight), extra)
end

---@param start integer
---@param stop integer? Excluded.
---@return lumet.Rows
function Rows:slice(start, stop)
  return self:take(core.iota(self.count, 0):slice(0, start, stop):totable())
end

---@param changes table<string, any>
---@return lumet.Rows
function Rows:with(changes)
  local y_true, y_pred = changes.y_true or self.y_true, changes.y_pred or self.y_pred
  return data.of(y_true, y_pred, changes.weight or self.weight, changes.extra or self.extra)
end

---@param collection lumet.Collection
---@return lumet.Collection
function Rows:feed(collection)
  collection:update(self.y_true, self.y_pred, self.weight, self.extra)
  return collection
end

---@return [string, any][]
function Rows:named()
  local named = {}
  for _, name in ipairs({ "y_true", "y_pred", "weight" }) do
    named[#named + 1] = self[name] and { name, self[name] }
  end
  for _, name in ipairs(suggest.names(self.extra or {})) do
    named[#named + 1] = { "extra." .. name, self.extra[name] }
  end
  return named
end

return data
