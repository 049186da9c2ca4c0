---Percentile bootstrap intervals, for every number in a result.
local core = require("lumet.core")
local rows = require("lumet.evaluation.rows")

local ops = core.methods

local bootstrap = {}

---@param count integer
---@param seed integer
---@return lumet.Tensor
local function draw(count, seed)
  return (core.random(count, seed) * count):floor():astype("int64")
end

---A function from a seed to as many rows, or whole groups, drawn with replacement.
---@param inputs lumet.Inputs
---@param unit string? The input whose groups are drawn.
---@param keeps_order boolean
---@return fun(seed: integer): lumet.Inputs
---@return integer units
function bootstrap.sampler(inputs, unit, keeps_order)
  if not unit then
    return function(seed)
      local drawn = draw(rows.count(inputs), seed)
      return rows.take(inputs, keeps_order and drawn:sort() or drawn)
    end,
      rows.count(inputs)
  end
  local groups = rows.group(inputs, unit)
  local group_ends = groups.sizes:cumsum()
  return function(seed)
    local drawn = draw(#groups.keys, seed)
    local ends = groups.sizes:take(drawn):cumsum()
    local places = core.iota(ends[-1], 0)
    local turn = ends:searchsorted(places + 1)
    local shift = (group_ends:take(drawn) - ends):take(turn)
    local taken = rows.take(inputs, groups.order:take(places + shift))
    if unit ~= "y_true" and type(taken[unit]) == "userdata" then
      taken[unit] = turn -- a query that is drawn twice is two queries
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

---@param value any The result on the data itself.
---@param samples table<integer, any> Those on the resamples, with gaps for any that had none.
---@param tail number
---@param count integer
---@return any low
---@return any high
---@return integer undefined The most resamples that any one number was left out of.
function bootstrap.interval(value, samples, tail, count)
  if type(value) == "table" then
    local low, high, most = {}, {}, 0
    for key, item in pairs(value) do
      local inner = {}
      for i, sample in pairs(samples) do
        inner[i] = type(sample) == "table" and sample[key] or nil
      end
      local lowest, highest, undefined = bootstrap.interval(item, inner, tail, count)
      low[key], high[key], most = lowest, highest, math.max(most, undefined)
    end
    return low, high, most
  end
  local usable = {}
  for _, sample in pairs(samples) do
    local is_nan = type(sample) == "number" and sample ~= sample
    usable[#usable + 1] = same_shape(value, sample) and not is_nan and sample * 1.0 or nil
  end
  if 2 * #usable < count then
    return 0 / 0, 0 / 0, count - #usable
  end
  -- The kth of n sorted draws stands for the quantile k / (n + 1).
  local q = math.max(0, (tail * (#usable + 1) - 1) / math.max(#usable - 1, 1))
  local bounds = ops.stack(usable):quantile({ q, 1 - q }, 0)
  return bounds[0], bounds[1], count - #usable
end

return bootstrap
