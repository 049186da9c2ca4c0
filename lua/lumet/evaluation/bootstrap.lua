---Percentile bootstrap intervals, for every number in a result.
local core = require("lumet.core")
local rows = require("lumet.evaluation.rows")

local ops = core.methods

local FAR_TAIL, ROUNDING = 0.025, 1e-9

local bootstrap = {}

---@param count integer
---@param seed integer
---@return lumet.Tensor
local function draw(count, seed)
  return (core.random(count, seed) * count):floor():astype("int64")
end

---@alias lumet.Sampler fun(seed: integer): lumet.Inputs

---The names that stand for things of which a resample may have two copies. Each copy needs a name of
---its own, or a query that is drawn twice would be one query with every item doubled.
---@param inputs lumet.Inputs
---@param unit string
---@param groups lumet.Grouping
---@param ignores_names fun(renamed: lumet.Inputs): boolean
---@return table<string, lumet.Grouping>
local function names_to_renew(inputs, unit, groups, ignores_names)
  local found = {}
  if ignores_names(rows.renamed(inputs, unit, #groups.keys - groups.ids)) then
    found[unit] = groups
  end
  if rows.length(inputs.query) == #groups.ids then
    local queries = rows.group(inputs, "query")
    local is_nested = #(queries.ids * #groups.keys + groups.ids):unique() == #queries.keys
    found.query = is_nested and queries or nil
  end
  return found
end

---Draws as many rows, or whole groups, with replacement.
---@param inputs lumet.Inputs
---@param unit string? The input whose groups are drawn.
---@param keeps_order boolean
---@param ignores_names fun(renamed: lumet.Inputs): boolean Whether the result is as for `inputs`.
---@return lumet.Sampler
---@return integer units
function bootstrap.sampler(inputs, unit, keeps_order, ignores_names)
  if not unit then
    return function(seed)
      local drawn = draw(rows.count(inputs), seed)
      return rows.take(inputs, keeps_order and drawn:sort() or drawn)
    end,
      rows.count(inputs)
  end
  local groups = rows.group(inputs, unit)
  local group_ends, renewed =
    groups.sizes:cumsum(), names_to_renew(inputs, unit, groups, ignores_names)
  return function(seed)
    local drawn = draw(#groups.keys, seed)
    local ends = groups.sizes:take(drawn):cumsum()
    local places = core.iota(ends[-1], 0)
    local turn = ends:searchsorted(places + 1)
    local positions = groups.order:take(places + (group_ends:take(drawn) - ends):take(turn))
    local taken = rows.take(inputs, positions)
    for name, named in pairs(renewed) do
      local numbers = named == groups and turn or turn * #named.keys + named.ids:take(positions)
      taken = rows.renamed(taken, name, numbers)
    end
    return taken
  end,
    #groups.keys
end

---@param a any
---@param b any
---@return boolean
local function same_shape(a, b)
  return type(a) == type(b)
    and table.concat({ ops.shape(a) }, " ") == table.concat({ ops.shape(b) }, " ")
end

---`a - b` for each number in two results, and NaN where b has none to match.
---@param a any
---@param b any
---@return any
function bootstrap.difference(a, b)
  if type(a) ~= "table" then
    return same_shape(a, b) and ops.subtract(a, b) or 0 / 0
  end
  local difference = {}
  for key, item in pairs(a) do
    difference[key] = bootstrap.difference(item, type(b) == "table" and b[key] or nil)
  end
  return difference
end

---The share of resamples to leave out at each end. Resamples spread less than fresh data would, so
---it is narrowed as Student's t widens a normal interval.
---@param level number
---@param units integer How many rows or groups are drawn.
---@return number
function bootstrap.tail(level, units)
  local function beyond(z)
    return ops.erfc(z / math.sqrt(2)) / 2 --[[@as number]]
  end
  local z, step = 0, 8
  while step > 1e-9 do
    z, step = beyond(z + step) >= (1 - level) / 2 and z + step or z, step / 2
  end
  local freedom = math.max(units - 1, 1)
  local t = z + (z ^ 3 + z) / (4 * freedom) + (5 * z ^ 5 + 16 * z ^ 3 + 3 * z) / (96 * freedom ^ 2)
  return beyond(t * math.sqrt(1 + 1 / freedom))
end

---@class lumet.Doubts
---@field undefined integer The most resamples that any one number was left out of.
---@field is_biased boolean? Whether nearly all resamples lie to one side of some number.

---@param value any The result on the data itself.
---@param samples table<integer, any> Those on the resamples, with gaps for any that had none.
---@param tail number
---@param count integer
---@param doubts lumet.Doubts Is filled in.
---@return any low
---@return any high
function bootstrap.interval(value, samples, tail, count, doubts)
  if type(value) == "table" then
    local low, high = {}, {}
    for key, item in pairs(value) do
      local inner = {}
      for i, sample in pairs(samples) do
        inner[i] = type(sample) == "table" and sample[key] or nil
      end
      low[key], high[key] = bootstrap.interval(item, inner, tail, count, doubts)
    end
    return low, high
  end
  local usable = {}
  for _, sample in pairs(samples) do
    local is_nan = type(sample) == "number" and sample ~= sample
    usable[#usable + 1] = same_shape(value, sample) and not is_nan and sample * 1.0 or nil
  end
  doubts.undefined = math.max(doubts.undefined, count - #usable)
  if 2 * #usable < count then
    return 0 / 0, 0 / 0
  end
  -- The kth of n sorted draws stands for the quantile k / (n + 1).
  local q = math.max(0, (tail * (#usable + 1) - 1) / math.max(#usable - 1, 1))
  local far = math.min(q, FAR_TAIL)
  local bounds = ops.stack(usable):quantile({ q, 1 - q, far, 1 - far }, 0)
  if type(value) == "number" and #usable * FAR_TAIL >= 1 then
    local beyond = math.max(bounds[2] - value, value - bounds[3])
    doubts.is_biased = doubts.is_biased or beyond > ROUNDING * math.max(math.abs(value), 1)
  end
  return bounds[0], bounds[1]
end

return bootstrap
