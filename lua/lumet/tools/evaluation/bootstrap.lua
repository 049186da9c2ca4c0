---Percentile bootstrap intervals, for every number in a result.
local core = require("lumet.core")

local ops = core.methods

local FAR_TAIL, ROUNDING, MOST_UNDEFINED = 0.025, 1e-9, 0.1

local bootstrap = {}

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

---The fewest rows or groups for an interval. With fewer, even their whole range misses the median
---more often than the level allows.
---@param level number
---@return integer
function bootstrap.fewest_units(level)
  return math.ceil(1 - math.log(1 - level) / math.log(2))
end

---Why some number has no interval.
---@class lumet.Doubts
---@field undefined integer The most resamples that any one number lacked, if that was too many.
---@field is_biased boolean? Nearly all resamples lie to one side of it.
---@field is_stuck boolean? Most resamples give it exactly, and on one side none goes past it.

---The resamples' figures for one number or tensor.
---@param value any
---@param samples table<integer, any>
---@return lumet.Tensor? draws
---@return integer count
local function usable_draws(value, samples)
  local usable = {}
  for _, sample in pairs(samples) do
    local is_nan = type(sample) == "number" and sample ~= sample
    usable[#usable + 1] = same_shape(value, sample) and not is_nan and sample * 1.0 or nil
  end
  return usable[1] and ops.stack(usable), #usable
end

---Where a value is an end of its resamples, and most of them: as a maximum is, or a perfect score.
---@param value lumet.Operand
---@param draws lumet.Tensor
---@return any passed A mask of where some resample differs.
---@return any stuck
local function find_ends(value, draws)
  local gaps = draws - ops.expand_dims(value, 0)
  local margin = ops.expand_dims(ROUNDING * ops.abs(value), 0)
  local above, below = gaps:gt(margin):mean(0), gaps:lt(-margin):mean(0)
  local is_end = ops.eq(ops.minimum(above, below), 0)
  return ops.gt(above + below, 0), ops.logical_and(is_end, ops.lt(above + below, 0.5))
end

---Whether a model's own result is a maximum or its like, so that no difference from it has an interval.
---@param value any
---@param samples table<integer, any>
---@return boolean
function bootstrap.is_extreme(value, samples)
  local draws = type(value) == "number" and usable_draws(value, samples)
  if not draws then
    return false
  end
  local varies, is_stuck = find_ends(value, draws)
  return varies == 1 and is_stuck == 1
end

---@class lumet.Resampling
---@field tail number
---@field count integer Of resamples.
---@field scale number? For a difference, which may rightly be the same on all: the size of its terms.

---Ends for every number in a result, and NaN for those whose resamples cannot be trusted.
---@param value any The result on the data itself.
---@param samples table<integer, any> Those on the resamples, with gaps for any that had none.
---@param method lumet.Resampling
---@param doubts lumet.Doubts Is filled in.
---@return any low
---@return any high
function bootstrap.interval(value, samples, method, doubts)
  if type(value) == "table" then
    local low, high = {}, {}
    for key, item in pairs(value) do
      local inner = {}
      for i, sample in pairs(samples) do
        inner[i] = type(sample) == "table" and sample[key] or nil
      end
      low[key], high[key] = bootstrap.interval(item, inner, method, doubts)
    end
    return low, high
  end
  local draws, count = usable_draws(value, samples)
  if not draws or method.count - count > MOST_UNDEFINED * method.count then
    doubts.undefined = math.max(doubts.undefined, method.count - count)
    return 0 / 0, 0 / 0
  end
  -- The kth of n sorted draws stands for the quantile k / (n + 1).
  local q = math.max(0, (method.tail * (count + 1) - 1) / math.max(count - 1, 1))
  local far = math.min(q, FAR_TAIL)
  local bounds = draws:quantile({ q, 1 - q, far, 1 - far }, 0)
  local beyond = ops.maximum(bounds[2] - value, value - bounds[3])
  local is_biased = ops.logical_and(
    ops.gt(beyond, ROUNDING * ops.maximum(ops.abs(value), method.scale or 0)),
    count * FAR_TAIL >= 1 and 1 or 0
  )
  local is_stuck = method.scale and 0 or select(2, find_ends(value, draws))
  doubts.is_biased = doubts.is_biased or ops.any(is_biased) == 1
  doubts.is_stuck = doubts.is_stuck or ops.any(is_stuck) == 1
  local is_doubtful = ops.logical_or(is_biased, is_stuck)
  return ops.where(is_doubtful, 0 / 0, bounds[0]), ops.where(is_doubtful, 0 / 0, bounds[1])
end

return bootstrap
