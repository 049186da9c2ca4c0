---The accumulators that the core keeps: `Sum`, `Mean`, `Min`, `Max` and `Counts`.
local core = require("lumet.core")

local totals = {}

---@param statistic string
---@return fun(settings?: { axis: 0 }): lumet.Accumulator
local function total(statistic)
  return function(settings)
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
  end
end

---A weighted total, which is 0 when empty. With `{ axis = 0 }`, one for each column.
totals.Sum = core.public("Sum", total("Sum"))

---A weighted mean, which is NaN when empty. With `{ axis = 0 }`, one for each column.
totals.Mean = core.public("Mean", total("Mean"))

---The least value with any weight. With `{ axis = 0 }`, one for each column.
totals.Min = core.public("Min", total("Min"))

---The greatest value with any weight. With `{ axis = 0 }`, one for each column.
totals.Max = core.public("Max", total("Max"))

---@type lumet.Family
totals.family = {
  class = "lumet.Accumulator",
  metatable = core.accumulator_metatable,
  make = function(packed)
    return core.accumulator(packed.kind, packed.setting == true)
  end,
  pack = function(accumulator)
    local statistic, by_column, sums = core.pack_totals(accumulator)
    return { kind = statistic, setting = by_column, totals = sums }
  end,
  absorb = function(accumulator, packed)
    if packed.totals then
      core.absorb_totals(accumulator, packed.totals)
    end
  end,
}

---Weighted counts of keys or of pairs, dense from key 0. It has add(keys, weight),
---add_each(keys, weight), add_pairs(keys, partners, weight) and value(least, ...).
---@type fun(): lumet.Counts
totals.Counts = core.public("Counts", function(...)
  if select("#", ...) > 0 then
    core.fail("it takes nothing, and grows as keys appear; :value(n) gives at least n counts")
  end
  return core.counts()
end)

---@type lumet.Family
totals.counts_family = {
  class = "lumet.Counts",
  metatable = core.counts_metatable,
  make = core.counts,
  pack = function(counts)
    return { kind = "Counts", counts = counts:value() }
  end,
  absorb = function(counts, packed)
    local cells = packed.counts
    local shape = { cells:shape() }
    if #shape == 2 then
      counts:add_pairs(core.iota(shape, 0), core.iota(shape, 1), cells)
    elseif #cells > 0 then
      counts:add(core.iota(shape, 0), cells)
    end
  end,
}

return totals
