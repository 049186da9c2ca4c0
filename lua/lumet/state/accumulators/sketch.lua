---`Sketch`: quantiles in bounded memory. Values are counted in buckets that each span 1% of their
---size, as in DDSketch (Masson, Rim and Lee, 2019), so merging and order change nothing.
local core = require("lumet.core")
local totals = require("lumet.state.accumulators.totals")

local ops = core.methods

local BUCKET = math.log(1.01)

-- Keys stay small for ordinary values, as Counts is dense: after these, each power of 1.01 has four,
-- for its two signs and those of its inverse.
local NAN_KEY, ZERO_KEY, INFINITY_KEY, FIRST_KEY = 0, 1, 2, 4

---@class lumet.Sketch
---@field package counts lumet.Counts
---@field package least lumet.Accumulator
---@field package greatest lumet.Accumulator
---@field merge fun(self: lumet.Sketch, other: lumet.Sketch)
local Sketch = {}
Sketch.__index = Sketch

---Adds every element. Weights line up with the leading axes.
---@type fun(self: lumet.Sketch, values: lumet.Operand, weight?: lumet.Operand)
Sketch.add = core.public("add", function(self, values, weight)
  if getmetatable(self) ~= Sketch then
    core.fail("call it with a colon, as in self.errors:add(values)")
  end
  local x = core.stored(core.tensor(values)):astype("float64")
  local power = (x:abs():log() / BUCKET):round()
  local key = ops.where(x:isfinite(), FIRST_KEY + 4 * power:abs() + 2 * power:lt(0), INFINITY_KEY)
  key = ops.where(x:isnan(), NAN_KEY, ops.where(x:eq(0), ZERO_KEY, key + x:lt(0)))
  self.counts:add_each(key, weight)
  self.least:add(x, weight)
  self.greatest:add(x, weight)
end)

---The buckets in use, in ascending order.
---@param self lumet.Sketch
---@return lumet.Tensor middles
---@return lumet.Tensor counts
local function buckets(self)
  local counts = self.counts:value()
  local keys = core.iota(#counts, 0):filter(counts)
  local power = ((keys - FIRST_KEY) / 4):floor() * ops.where((keys % 4):ge(2), -1, 1)
  local size = ops.where(keys:ge(FIRST_KEY), (power * BUCKET):exp(), math.huge)
  local middles = ops.where(keys:eq(ZERO_KEY), 0, ops.where(keys % 2, -size, size))
  local order = middles:argsort()
  return middles:clip(self.least:value(), self.greatest:value()):take(order, 0),
    counts:filter(counts):take(order, 0)
end

---The quantile, within 1%; a list of q gives a tensor. With whole weights it interpolates as
---`x:quantile(q)` would on repeated rows. With others it is the least value that has that share.
---@type fun(self: lumet.Sketch, q: lumet.Operand): any
Sketch.value = core.public("value", function(self, q)
  if q == nil or ops.all(ops.eq(ops.clip(q, 0, 1), q)) == 0 then
    core.fail("give the quantile, from 0 to 1, as in :value(0.5)")
  end
  local least, greatest = self.least:value(), self.greatest:value()
  if least ~= least then
    return ops.multiply(q, 0 / 0)
  end
  local middles, counts = buckets(self)
  local passed = counts:cumsum()
  local function at(rank, side)
    return middles:take(ops.minimum(passed:searchsorted(rank, side), #middles - 1), 0)
  end
  local value = at(ops.multiply(q, passed[-1]), "left")
  if counts:eq(counts:floor()):all() == 1 then
    local rank = ops.multiply(q, passed[-1] - 1)
    local share, below, above = rank % 1, at(ops.floor(rank), "right"), at(ops.ceil(rank), "right")
    value = ops.where(ops.eq(below, above), below, below * (1 - share) + above * share)
  end
  return ops.where(ops.eq(q, 0), least, ops.where(ops.eq(q, 1), greatest, value))
end)

local sketch = {}

---Quantiles in bounded memory: `:value(q)` is within 1%.
---@return lumet.Sketch
function sketch.Sketch()
  return setmetatable(
    { counts = core.counts(), least = totals.Min(), greatest = totals.Max() },
    Sketch
  )
end

local PARTS = { counts = totals.counts_family, least = totals.family, greatest = totals.family }

---@type lumet.Family
sketch.family = {
  class = Sketch,
  make = sketch.Sketch,
  pack = function(self)
    local packed = { kind = "Sketch" } ---@type lumet.Packed
    for name, family in pairs(PARTS) do
      packed[name] = family.pack(self[name])
    end
    return packed
  end,
  absorb = function(self, packed)
    for name, family in pairs(PARTS) do
      family.absorb(self[name], packed[name])
    end
  end,
}

return sketch
