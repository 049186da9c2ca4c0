---Means, variances and covariances: `Moments` of one series, and `Comoments` of two.
---
---Sums are taken about a centre near the data, so a batch is read once and a large mean costs no
---digits. The centre starts as a row of the data, and moves to the mean each time the rows double.
local core = require("lumet.core")
local totals = require("lumet.accumulators.totals")

local ops, tensor = core.methods, core.tensor

---@class lumet.Moments
---@field package kind "Moments"|"Comoments"
---@field package by_column boolean Whether a column is multiplied only with itself, or its partner.
---@field package rows integer How many have been added,
---@field package centred_at integer and how many had been when the centre last moved.
---@field package x_centre lumet.Tensor? Like all tensors here, it has a first axis of length 1.
---@field package y_centre lumet.Tensor?
---@field [string] any The sums that SUMS names.
---@field merge fun(self: lumet.Moments, other: lumet.Moments)
local Moments = {}
Moments.__index = Moments

local SERIES = { Moments = { "x" }, Comoments = { "x", "y" } }
local SUMS = {
  Moments = { "weight", "x", "xx" },
  Comoments = { "weight", "x", "y", "xx", "yy", "xy" },
}
local FUSED_SUMS = { "x", "xx", "y", "yy", "xy" }
local CENTRES = { x = "x_centre", y = "y_centre" }

---@param self lumet.Moments
local function empty_sums(self)
  for _, name in ipairs(SUMS[self.kind]) do
    self[name] = core.accumulator("Sum", name ~= "weight")
  end
end

---@param kind "Moments"|"Comoments"
---@param by_column boolean
---@return lumet.Moments
local function new(kind, by_column)
  local self =
    setmetatable({ kind = kind, by_column = by_column, rows = 0, centred_at = 0 }, Moments)
  empty_sums(self)
  return self
end

---@param self lumet.Moments
---@param a lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor
local function product(self, a, b)
  if self.by_column or a:ndim() == 1 then
    return a * b
  end
  return a:transpose():matmul(b):expand_dims(0)
end

---@param self lumet.Moments
---@param name string
---@return lumet.Tensor
local function sum_of(self, name)
  return tensor(self[name]:value()):expand_dims(0)
end

---The sums as they would be about other centres.
---@param self lumet.Moments
---@param centres table<string, lumet.Tensor>
---@return table<string, lumet.Tensor>
local function sums_about(self, centres)
  local weight, gaps, sums = self.weight:value(), {}, {}
  for _, name in ipairs(SUMS[self.kind]) do
    if #name == 1 then
      gaps[name] = self[CENTRES[name]] - centres[name]
      sums[name] = sum_of(self, name) + weight * gaps[name]
    elseif #name == 2 then
      local a, b = name:sub(1, 1), name:sub(2, 2)
      sums[name] = sum_of(self, name)
        + product(self, gaps[a], sums[b])
        + product(self, sum_of(self, a), gaps[b])
    end
  end
  sums.weight = weight
  return sums
end

---Makes `self` the sum of some parts, about their mean.
---@param self lumet.Moments
---@param parts lumet.Moments[]
local function pool(self, parts)
  local centres = {}
  for _, name in ipairs(SERIES[self.kind]) do
    local start, offset, weight = parts[1][CENTRES[name]], 0, 0
    for _, part in ipairs(parts) do
      offset = offset + sum_of(part, name) + part.weight:value() * (part[CENTRES[name]] - start)
      weight = weight + part.weight:value()
    end
    local mean = start + offset / weight
    centres[name] = ops.where(mean:isfinite(), mean, start)
  end
  local moved, rows = {}, 0
  for i, part in ipairs(parts) do
    moved[i], rows = sums_about(part, centres), rows + part.rows
  end
  empty_sums(self)
  for _, sums in ipairs(moved) do
    for name, sum in pairs(sums) do
      self[name]:add(sum)
    end
  end
  self.x_centre, self.y_centre, self.rows, self.centred_at = centres.x, centres.y, rows, rows
end

---@param values lumet.Operand
---@return lumet.Tensor
local function as_rows(values)
  local rows = core.stored(tensor(values))
  return rows:ndim() == 0 and rows:reshape(1) or rows
end

---@param x lumet.Tensor
---@param row integer
---@return lumet.Tensor
local function centre_from(x, row)
  local centre = x:slice(0, row, row + 1):astype("float64")
  return ops.concat({ ops.where(centre:isfinite(), centre, 0) })
end

---@param x lumet.Tensor
---@return string
local function row_shape(x)
  return "(" .. table.concat({ x:shape() }, ", ", 2) .. ")"
end

---@param self lumet.Moments
---@param x lumet.Tensor
---@param y lumet.Tensor?
local function check_shapes(self, x, y)
  local centre = self.x_centre
  if y and (#y ~= #x or y:ndim() + x:ndim() > 2 and row_shape(x) ~= row_shape(y)) then
    core.fail("the two series must have the same shape", "shape")
  elseif not self.by_column and x:ndim() > 2 then
    core.fail(
      "it takes shape (N) or (N, D); reshape, or use Moments({ covariance = false })",
      "shape"
    )
  elseif centre and centre:ndim() + x:ndim() > 2 and row_shape(x) ~= row_shape(centre) then
    local message =
      "rows of shape %s cannot follow rows of shape %s; every batch needs the same columns"
    core.fail(message:format(row_shape(x), row_shape(centre)), "shape")
  end
end

---Takes all the sums in one step, if the rows suit that.
---@param self lumet.Moments
---@param x lumet.Tensor
---@param y lumet.Tensor?
---@return boolean
local function add_one_column(self, x, y)
  local centres = y and ops.concat({ self.x_centre, self.y_centre }) or self.x_centre
  local sums = { core.centred_sums(x, y, assert(centres)) }
  for i, sum in ipairs(sums) do
    self[FUSED_SUMS[i]]:add(sum)
  end
  return #sums > 0
end

---@param self lumet.Moments
---@param x lumet.Tensor
---@param y lumet.Tensor?
---@param weight lumet.Tensor? One for each row.
local function add_rows(self, x, y, weight)
  if not self.x_centre then
    if #x == 0 or weight and weight:any() == 0 then
      return
    end
    local heaviest = weight and weight:argmax() or 0
    self.x_centre, self.y_centre = centre_from(x, heaviest), y and centre_from(y, heaviest)
    self.centred_at = #x
  elseif self.rows >= 2 * self.centred_at then
    pool(self, { self })
  end
  self.rows = self.rows + #x
  self.weight:add(weight or #x)
  if not weight and (self.by_column or x:ndim() == 1) and add_one_column(self, x, y) then
    return
  end
  x = x - self.x_centre
  self.x:add(x, weight)
  if y then
    y = y - self.y_centre
    self.y:add(y, weight)
    self.yy:add(y:square(), weight)
    self.xy:add(x * y, weight)
  end
  if self.by_column or x:ndim() == 1 then
    self.xx:add(x:square(), weight)
  else
    weight = weight and weight:expand_dims(1)
    x = weight and ops.where(weight, x, 0) or x
    self.xx:add(product(self, weight and x * weight or x, x))
  end
end

---`Moments` takes `(values, weight)`, and `Comoments` `(x, y, weight)`. A weight is for a row.
---@type fun(self: lumet.Moments, values: lumet.Operand, ...: lumet.Operand?)
Moments.add = core.public("add", function(self, x, y, weight)
  if getmetatable(self) ~= Moments then
    core.fail("call it with a colon, as in self.moments:add(values)")
  elseif self.kind == "Moments" then
    y, weight = nil, y
  else
    y = as_rows(y)
  end
  x = as_rows(x)
  check_shapes(self, x, y)
  if weight ~= nil then
    local ones = core.full(#x, 1)
    weight = core.line_up(core.stored(weight), ones)
    weight = weight:ndim() == 0 and weight * ones or weight
  end
  add_rows(self, x, y, weight)
end)

---Centred, and divided by the total weight. They are numbers for one column, and NaN when empty.
---@return table<string, any>
function Moments:value()
  local weight = self.weight:value()
  local function mean(name)
    return self.x_centre and (self[CENTRES[name]] + sum_of(self, name) / weight):take(0, 0) or 0 / 0
  end
  local function spread(a, b)
    if not self.x_centre then
      return 0 / 0
    end
    local squares = sum_of(self, a .. b) - product(self, sum_of(self, a), sum_of(self, b)) / weight
    return (squares / weight):take(0, 0)
  end
  local xx = spread("x", "x")
  if self.kind == "Comoments" then
    return {
      weight = weight,
      x_mean = mean("x"),
      y_mean = mean("y"),
      x_variance = ops.relu(xx),
      y_variance = ops.relu(spread("y", "y")),
      covariance = spread("x", "y"),
    }
  end
  local is_matrix = not self.by_column and type(xx) ~= "number"
  local variance = ops.relu(is_matrix and xx:diagonal() or xx)
  local covariance = is_matrix and (xx + xx:transpose()) / 2 or not self.by_column and variance
  return { weight = weight, mean = mean("x"), variance = variance, covariance = covariance or nil }
end

local moments = {}

---With `{ covariance = false }` only means and variances, of any number of columns.
---@type fun(settings?: { covariance: boolean }): lumet.Moments
moments.Moments = core.public("Moments", function(settings)
  for name, value in pairs(type(settings) == "table" and settings or { settings }) do
    if name ~= "covariance" or type(value) ~= "boolean" then
      core.fail("it takes nothing, or { covariance = false } for means and variances alone")
    end
  end
  return new("Moments", settings ~= nil and settings.covariance == false)
end)

---The moments of two series of one shape, column by column.
---@return lumet.Moments
function moments.Comoments()
  return new("Comoments", true)
end

---@param self lumet.Moments An empty one.
---@param packed lumet.Packed
---@return lumet.Moments
local function fill(self, packed)
  for _, name in ipairs(SUMS[self.kind]) do
    totals.family.absorb(self[name], packed[name])
  end
  self.x_centre, self.y_centre = packed.x_centre, packed.y_centre
  self.rows, self.centred_at = packed.rows, packed.centred_at
  return self
end

---@type lumet.Family
moments.family = {
  class = Moments,
  make = function(packed)
    return new(packed.kind, packed.setting == true)
  end,
  pack = function(self)
    local packed = { kind = self.kind, setting = self.by_column }
    for _, name in ipairs(SUMS[self.kind]) do
      packed[name] = totals.family.pack(self[name])
    end
    packed.x_centre, packed.y_centre = self.x_centre, self.y_centre
    packed.rows, packed.centred_at = self.rows, self.centred_at
    return packed
  end,
  absorb = function(self, packed)
    if packed.x_centre and self.x_centre then
      check_shapes(self, packed.x_centre)
      pool(self, { self, fill(new(self.kind, self.by_column), packed) })
    elseif packed.x_centre then
      fill(self, packed)
    end
  end,
}

return moments
