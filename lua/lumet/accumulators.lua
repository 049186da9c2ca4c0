---State that the engine understands. The totals are kept by the core; `List` is made of tensors.
local core = require("lumet.core")

local ops = core.methods

local accumulators = {}

core.accumulator_metatable.__tostring = function(accumulator)
  return ("accumulator(%s)"):format(tostring(accumulator:value()))
end

---@param statistic string
---@return fun(settings?: { axis: 0 }): lumet.Accumulator
local function total(statistic)
  return core.public(statistic, function(settings)
    local advice = "it takes nothing, or { axis = 0 } for one value per column"
    if settings ~= nil and type(settings) ~= "table" then
      core.fail(advice)
    end
    for name, value in pairs(settings or {}) do
      if name ~= "axis" or value ~= 0 then
        core.fail(advice)
      end
    end
    return core.accumulator(statistic, settings ~= nil and settings.axis == 0)
  end)
end

accumulators.Sum = total("Sum")
accumulators.Mean = total("Mean")
accumulators.Min = total("Min")
accumulators.Max = total("Max")

---Every row added, oldest first and in its own dtype.
---@class lumet.List
---@field package rows lumet.Tensor?
---@field package row_weights lumet.Tensor? Absent while every weight is 1.
local List = {}
List.__index = List

---@param kept lumet.Tensor?
---@param more lumet.Tensor
---@return lumet.Tensor
local function extended(kept, more)
  return ops.concat(kept and { kept, more } or { more })
end

---@param self lumet.List
---@param values lumet.Operand
---@param weight? lumet.Operand
local function add_rows(self, values, weight)
  if getmetatable(self) ~= List then
    core.fail("call it with a colon, as in self.rows:add(values)")
  end
  local rows = core.tensor(values):detach()
  if rows:ndim() == 0 then
    rows = rows:reshape(1)
  end
  local weights = self.row_weights and core.full(#rows, 1)
  if weight ~= nil then
    local ones = core.full(#rows, 1)
    weights = core.line_up(ops.detach(weight), ones) * ones
    rows, weights = rows:filter(weights), weights:filter(weights)
  end
  local all_rows = extended(self.rows, rows)
  if weights then
    self.row_weights = extended(self:weights(), weights)
  end
  self.rows = all_rows
end

---Adds rows. One with weight 0 is left out.
---@type fun(self: lumet.List, values: lumet.Operand, weight?: lumet.Operand)
List.add = core.public("add", add_rows)

---@return lumet.Tensor
function List:value()
  return self.rows or core.full(0, 0)
end

---The weight of each row of `value()`.
---@return lumet.Tensor
function List:weights()
  return self.row_weights or core.full(#self:value(), 1)
end

---@return string
function List:__tostring()
  return ("accumulator(%s)"):format(tostring(self:value()))
end

---@return lumet.List
function accumulators.List()
  return setmetatable({}, List)
end

return accumulators
