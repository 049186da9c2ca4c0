---Derivatives by central differences in float64. Where rows are seen not to affect each other, all
---of them are moved at once, so the number of calls depends on the width of a row and not the batch.
local core = require("lumet.core")

local ops = core.methods

local MOST_MOVES = 5000
local FIRST_STEP, SECOND_STEP = 6e-6, 1e-3 -- relative; each balances rounding against curvature

---From the values and mask that `update` gave to the terms of a sum, a row for each sample.
---@alias lumet.Objective fun(values: lumet.Tensor, mask: lumet.Tensor?, weight: lumet.Tensor?): lumet.Tensor

---@class lumet.Differences
---@field package probe fun(moved: lumet.Tensor): lumet.Tensor
---@field package point lumet.Tensor
---@field package dtype lumet.DType Of the results.
---@field package centre lumet.Tensor The terms at `point`.
---@field package is_weight boolean? Weights have no natural size, and must not go below 0.
---@field package parts integer How many rows move at once: all, or 1 if the batch is one whole.
local Differences = {}
Differences.__index = Differences

---@param relative number
---@param least number
---@return lumet.Tensor
function Differences:steps(relative, least)
  if self.is_weight then
    local usual = self.point:mean()
    return relative * self.point:maximum(usual > 0 and least * usual or 1)
  end
  local is_usual = self.point:isfinite():logical_and(self.point:ne(0))
  return relative * ops.where(is_usual, self.point:abs():maximum(least), 1)
end

---@param move lumet.Tensor
---@return lumet.Tensor
function Differences:terms_at(move)
  return self.probe(self.point + move:reshape({ self.point:shape() }))
end

---Any two rows differ in some bit of their positions. So if one affects another, then for some bit
---moving the rows that have it, or those that lack it, changes a term of the other kind.
---@return boolean
function Differences:rows_are_independent()
  local point, centre = self.point, self.centre
  if point:ndim() == 0 or centre:ndim() == 0 or #point ~= #centre then
    return false
  end
  local move = self:steps(FIRST_STEP, 0.01) * (core.random({ point:shape() }, 1) + 0.5)
  local bit = 1
  while bit < #point do
    for side = 0, 1 do
      local moved = ((core.iota(#point, 0) / bit):floor() % 2):eq(side)
      local terms = self:terms_at(ops.where(core.line_up(moved, move), move, 0))
      local same = terms:eq(centre):logical_or(terms:isnan():logical_and(centre:isnan()))
      if same:logical_or(core.line_up(moved, same)):all() == 0 then
        return false
      end
    end
    bit = 2 * bit
  end
  return true
end

---@param steps lumet.Tensor
---@param other number Where the second point lies, in steps.
---@param formula fun(above: lumet.Tensor, other: lumet.Tensor): lumet.Tensor
---@return lumet.Tensor
function Differences:each_column(steps, other, formula)
  steps = steps:reshape(self.parts, -1)
  local columns = {}
  for column = 0, steps:size(1) - 1 do
    local move = ops.where(core.iota({ steps:shape() }, 1):eq(column), steps, 0)
    local change = formula(self:terms_at(move), self:terms_at(other * move))
    columns[column + 1] = ops.concat({ change:reshape(self.parts, -1):sum(1) })
  end
  return ops.stack(columns, 1):reshape({ self.point:shape() })
end

---@return lumet.Tensor
function Differences:first()
  local steps = self:steps(FIRST_STEP, 0.01)
  local function upwards(near, far)
    return 4 * (near - self.centre) - (far - self.centre)
  end
  local rises = self.is_weight and self:each_column(steps, 2, upwards)
    or self:each_column(steps, -1, ops.subtract)
  return (rises / (2 * steps)):astype(self.dtype)
end

---@return lumet.Tensor
function Differences:second()
  local steps = self:steps(SECOND_STEP, 0.1)
  local bends = self:each_column(steps, -1, function(above, below)
    return (above - self.centre) + (below - self.centre)
  end)
  return (bends / steps ^ 2):astype(self.dtype)
end

local numeric = {}

---@param probe fun(moved: lumet.Tensor): lumet.Tensor The terms, with the input moved.
---@param source lumet.Tensor
---@param place string
---@param is_weight boolean?
---@return lumet.Differences
function numeric.new(probe, source, place, is_weight)
  local point = source:detach():astype("float64")
  local self = setmetatable({ probe = probe, point = point, centre = probe(point) }, Differences)
  self.dtype, self.is_weight = (source * 1):dtype(), is_weight
  self.parts = self:rows_are_independent() and #point or 1
  local moves = point:size() / self.parts
  if moves > MOST_MOVES then
    local cause = self.parts == 1 and "the samples affect each other, so each of the batch's"
      or "each of a sample's"
    local message =
      "%sa numeric gradient is too slow here: %s %d values must be moved in turn, and the limit is %d; use tensor operations, a gradient hook%s"
    error(
      message:format(
        place,
        cause,
        moves,
        MOST_MOVES,
        self.parts == 1 and ", or a smaller batch" or ""
      ),
      0
    )
  end
  return self
end

return numeric
