---The scores of the positive samples, or of the negative ones, in order.
local core = require("lumet.core")
local scales = require("lumet.tensor.scales")

local ops = core.methods

---@class lumet.SortedScores
---@field values lumet.Tensor Ascending.
---@field total number Their weight.
---@field private weights lumet.Tensor? Absent where each is 1.
---@field private from_each lumet.Tensor? The weight from each position on, and then 0.
local SortedScores = {}
SortedScores.__index = SortedScores

---@param values lumet.Tensor
---@param weights lumet.Tensor?
---@param chosen lumet.Tensor A mask of the values to keep.
---@return lumet.SortedScores
function SortedScores.new(values, weights, chosen)
  values = values:filter(chosen)
  if not weights then
    return setmetatable({ values = values:sort(), total = #values }, SortedScores)
  end
  local order = values:argsort()
  weights = weights:filter(chosen):take(order)
  local from_each = ops.concat({ core.full(1, 0), weights:flip():cumsum() }):flip()
  return setmetatable(
    { values = values:take(order), total = from_each[0], weights = weights, from_each = from_each },
    SortedScores
  )
end

---@private
---@param positions lumet.Tensor
---@return lumet.Tensor
function SortedScores:from(positions)
  return self.from_each and self.from_each:take(positions) or self.total - positions
end

---The weight of the scores that reach each threshold.
---@param thresholds lumet.Tensor
---@return lumet.Tensor
function SortedScores:at_least(thresholds)
  return self:from(self.values:searchsorted(thresholds, "left"))
end

---The weight of the scores that exceed each threshold.
---@param thresholds lumet.Tensor
---@return lumet.Tensor
function SortedScores:above(thresholds)
  return self:from(self.values:searchsorted(thresholds, "right"))
end

---The weighted mean of a number for each of `values`.
---@param numbers lumet.Tensor
---@return number
function SortedScores:mean(numbers)
  local unit = scales.unit_near(self.total)
  return (self.weights and self.weights / unit * numbers or numbers):sum() / (self.total / unit)
end

return SortedScores
