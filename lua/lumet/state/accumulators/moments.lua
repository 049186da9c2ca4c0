---Means, variances and covariances: `Moments` of one series, and `Comoments` of two.
---
---Sums are taken about a centre near the data, so a batch is read once and a large mean costs no
---digits. The centre starts as a row of the data, and moves to the mean each time the rows double.
local core = require("lumet.core")
local scales = require("lumet.tensor.scales")
local totals = require("lumet.state.accumulators.totals")

local ops, tensor = core.methods, core.tensor

---@class lumet.Moments
---@field package kind "Moments"|"Comoments"
---@field package by_column boolean Whether a column is multiplied only with itself, or its partner.
---@field package rows integer How many have been added,
---@field package centred_at integer and how many had been when the centre last moved.
---@field package counted integer How many had weight, up to 2.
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
  local self = setmetatable(
    { kind = kind, by_column = by_column, rows = 0, centred_at = 0, counted = 0 },
    Moments
  )
  empty_sums(self)
  return self
end

---Lines up two rows, so that their product has the shape of the sums of products.
---@param self lumet.Moments
---@param a lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor
---@return lumet.Tensor
local function paired(self, a, b)
  if self.by_column or a:ndim() == 1 then
    return a, b
  end
  local ones = core.full({ 1, a:size(1), b:size(1) }, 1)
  return a:expand_dims(2) * ones, b:expand_dims(1) * ones
end

---A sum over the weight and any other divisors. The sum itself may not fit in float64.
---@param self lumet.Moments
---@param name string
---@param ... lumet.Operand
---@return lumet.Tensor
local function mean_of(self, name, ...)
  return tensor(self[name]:over(self.weight, ...)):expand_dims(0)
end

---Adds the sums of a part, as they would be about the centres of `self`.
---@param self lumet.Moments
---@param part lumet.Moments
local function add_part(self, part)
  local weight, gaps, offsets = part.weight:value(), {}, {}
  for _, name in ipairs(SUMS[self.kind]) do
    local sum = self[name]
    totals.family.absorb(sum, totals.family.pack(part[name]))
    if #name == 1 then
      gaps[name], offsets[name] = part[CENTRES[name]] - self[CENTRES[name]], mean_of(part, name)
      sum:add(gaps[name], weight)
    elseif #name == 2 then
      local a, b = name:sub(1, 1), name:sub(2, 2)
      for _, factors in ipairs({ { gaps[a], offsets[b] + gaps[b] }, { offsets[a], gaps[b] } }) do
        local first, second = paired(self, factors[1], factors[2])
        sum:add(first, weight, second)
      end
    end
  end
end

---Makes `self` the sum of itself and any other, about their mean.
---@param self lumet.Moments
---@param other lumet.Moments?
local function pool(self, other)
  local own = {} ---@type any
  for key, value in pairs(self) do
    own[key] = value
  end
  for _, name in ipairs(SERIES[self.kind]) do
    local start, offset = own[CENTRES[name]], mean_of(own, name)
    if other then
      local theirs = mean_of(other, name) + (other[CENTRES[name]] - start)
      offset = offset + (theirs - offset) / (1 + own.weight:over(other.weight))
    end
    local mean = start + offset
    self[CENTRES[name]] = ops.where(mean:isfinite(), mean, start)
  end
  empty_sums(self)
  add_part(self, own)
  if other then
    add_part(self, other)
    self.rows, self.counted = self.rows + other.rows, math.min(self.counted + other.counted, 2)
  end
  self.centred_at = self.rows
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

---@param x lumet.Tensor
---@return boolean
local function may_round(x)
  local dtype = x:dtype()
  return dtype == "int64" or dtype == "uint64"
end

---Takes all the sums in one step, if the rows suit that.
---@param self lumet.Moments
---@param x lumet.Tensor
---@param y lumet.Tensor?
---@return boolean
local function add_one_column(self, x, y)
  local centres = assert(y and ops.concat({ self.x_centre, self.y_centre }) or self.x_centre)
  if (may_round(x) or y and may_round(y)) and ops.abs(centres):max() >= 2 ^ 52 then
    return false
  end
  local sums = { core.centred_sums(x, y, centres) }
  for i, sum in ipairs(sums) do
    self[FUSED_SUMS[i]]:add(sum)
  end
  return #sums > 0
end

---Adds the product of each column with each.
---@param self lumet.Moments
---@param x lumet.Tensor Less the centre.
---@param weight lumet.Tensor?
local function add_products(self, x, weight)
  local weighted, unit = x, weight and scales.unit(weight)
  if weight then
    weight = weight:expand_dims(1)
    x = ops.where(weight, x, 0)
    weighted = x * (weight:astype("float64") / unit)
  end
  self.xx:add(weighted:transpose():matmul(x):expand_dims(0), unit)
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
    pool(self)
  end
  self.rows = self.rows + #x
  if self.counted < 2 then
    self.counted = math.floor(math.min(self.counted + (weight and weight:ne(0):sum() or #x), 2))
  end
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
    add_products(self, x, weight)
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
  local is_outside_batch = core.keep_history(true)
  add_rows(self, x, y, weight)
  if is_outside_batch then
    core.keep_history(false)
  end
end)

---Whether more than one row has counted, or one that stands for more.
---@return boolean
function Moments:has_several_rows()
  return self.counted > 1 or self.weight:value() > 1
end

---For each column, about how far the values spread. Unlike a variance, that always fits in float64.
---@return any x_spread
---@return any y_spread For `Comoments`.
function Moments:spread()
  local x = self.xx:root(self.weight)
  local is_matrix = not self.by_column and type(x) ~= "number"
  return is_matrix and x:diagonal() or x, self.yy and self.yy:root(self.weight)
end

---Centred, and divided by the total weight. They are numbers for one column, and NaN when empty.
---@param x_unit? lumet.Operand What the values are taken to be divided by: a number, or one for each column.
---@param y_unit? lumet.Operand The same for the second series; by default `x_unit`.
---@return table<string, any>
function Moments:value(x_unit, y_unit)
  local weight, units = self.weight:value(), {}
  for name, unit in pairs(self.x_centre and { x = x_unit or 1, y = y_unit or x_unit or 1 } or {}) do
    local shape = { self.x_centre:shape() }
    units[name] = ops.size(unit) == 1 and core.full(shape, ops.item(unit))
      or ops.reshape(unit, shape)
  end
  local function mean(name)
    if not self.x_centre then
      return 0 / 0
    end
    return ((self[CENTRES[name]] + mean_of(self, name)) / units[name]):take(0, 0)
  end
  local function spread(a, b)
    if not self.x_centre then
      return 0 / 0
    end
    local first, second = paired(self, mean_of(self, a, units[a]), mean_of(self, b, units[b]))
    return (mean_of(self, a .. b, paired(self, units[a], units[b])) - first * second):take(0, 0)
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
  self.counted = packed.counted or math.min(packed.rows, 2)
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
    packed.counted = self.counted < math.min(self.rows, 2) and self.counted or nil
    return packed
  end,
  absorb = function(self, packed)
    if packed.x_centre and self.x_centre then
      check_shapes(self, packed.x_centre)
      pool(self, fill(new(self.kind, self.by_column), packed))
    elseif packed.x_centre then
      fill(self, packed)
    end
  end,
}

return moments
