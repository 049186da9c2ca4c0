-- References for reductions, scans and sorting.
local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")
local elementwise = require("tests.lua.naive.elementwise")
local moves = require("tests.lua.naive.moves")
local scalar = require("tests.lua.naive.scalar")

local naive = {}

local function fold(combine, start)
  return function(line)
    local total = start
    for _, value in ipairs(line) do
      total = total and combine(total, value) or value
    end
    return total
  end
end

local sum, log_sum_exp = fold(scalar.add, 0.0), fold(scalar.log_add_exp, -math.huge)

local function variance(line)
  local mean, total = sum(line) / #line, 0
  for _, value in ipairs(line) do
    total = total + (value - mean) ^ 2
  end
  return total / #line
end

local function first_extreme(greatest)
  return function(line)
    local best = 1
    for k, value in ipairs(line) do
      if value ~= value then
        return k - 1
      elseif greatest and value > line[best] or not greatest and value < line[best] then
        best = k
      end
    end
    return best - 1
  end
end

-- Moves the reduced axes to the end, and makes them one.
local function reduce(x, axes, keepdims, dtype, total)
  local is_reduced, order, reduced, shape, extent = {}, {}, {}, {}, 1
  for _, axis in ipairs(type(axes) == "table" and axes or { axes }) do
    is_reduced[array.axis(x, axis)] = true
  end
  local rows = 1
  for at, length in ipairs(x.shape) do
    if is_reduced[at] or axes == nil then
      reduced[#reduced + 1], shape[#shape + 1], extent =
        at - 1, keepdims and 1 or nil, extent * length
    else
      order[#order + 1], shape[#shape + 1], rows = at - 1, length, rows * length
    end
  end
  local moved = moves.transpose(x, table.move(reduced, 1, #reduced, #order + 1, order))
  local data = array.lines(moves.reshape(moved, { rows, extent }), 2)
  for i, line in ipairs(data) do
    data[i] = total(line)
  end
  return array.new(shape, dtype or x.dtype, data)
end

-- stylua: ignore
for name, rule in pairs({
  sum = { sum, "float64" },
  prod = { fold(scalar.multiply, 1.0), "float64" },
  mean = { function(line) return sum(line) / #line end, "float64" },
  var = { variance, "float64" },
  std = { function(line) return math.sqrt(variance(line)) end, "float64" },
  logsumexp = { log_sum_exp, "float64" },
  min = { fold(scalar.minimum) },
  max = { fold(scalar.maximum) },
  any = { fold(function(any, value) return value ~= 0 and 1 or any end, 0), "bool" },
  all = { fold(function(all, value) return value == 0 and 0 or all end, 1), "bool" },
  argmin = { first_extreme(false), "int64" },
  argmax = { first_extreme(true), "int64" },
}) do
  naive[name] = function(x, axes, keepdims)
    local dtype = rule[2]
    return reduce(dtype == "float64" and array.convert(x, dtype) or x, axes, keepdims, dtype, rule[1])
  end
end

function naive.norm(x, axes, keepdims)
  return elementwise.sqrt(naive.sum(elementwise.square(x), axes, keepdims))
end

local function along(x, axis, dtype, change)
  local at = array.axis(x, axis or -1)
  return array.along(x, at, dtype, x.shape[at], change)
end

local function scan(combine, dtype)
  return function(x, axis)
    return along(array.convert(x, dtype or x.dtype), axis, dtype or x.dtype, function(line)
      for k = 2, #line do
        line[k] = combine(line[k - 1], line[k])
      end
      return line
    end)
  end
end

naive.cumsum = scan(scalar.add, "float64")
naive.logcumsumexp = scan(scalar.log_add_exp, "float64")
naive.cummax = scan(scalar.maximum)

function naive.log_softmax(x, axis)
  return along(array.convert(x, "float64"), axis, dtypes.arithmetic(x), function(line)
    local top = fold(scalar.maximum, -math.huge)(line)
    for k, value in ipairs(line) do
      line[k] = value - (math.abs(top) < math.huge and top or 0)
    end
    local total = log_sum_exp(line)
    for k, value in ipairs(line) do
      line[k] = value - total
    end
    return line
  end)
end

function naive.softmax(x, axis)
  return elementwise.exp(naive.log_softmax(x, axis))
end

local function precedes(a, b)
  return a < b or (b ~= b and a == a)
end

-- The positions of each distinct value, from 0, in ascending order of value and then NaN.
local function ties(line)
  local groups, values, nans = {}, {}, {}
  for k, value in ipairs(line) do
    if value == value and not groups[value] then
      groups[value], values[#values + 1] = {}, value
    end
    table.insert(groups[value] or nans, k - 1)
  end
  table.sort(values)
  for i, value in ipairs(values) do
    values[i] = groups[value]
  end
  values[#values + 1] = nans[1] and nans
  return values
end

local function order(line, descending)
  local groups, positions = ties(line), {}
  for i = 1, #groups do
    local group = groups[descending and #groups + 1 - i or i]
    table.move(group, 1, #group, #positions + 1, positions)
  end
  return positions
end

function naive.argsort(x, axis)
  return along(x, axis, "int64", function(line)
    return order(line)
  end)
end

function naive.sort(x, axis)
  return moves.take_along_axis(x, naive.argsort(x, axis), axis)
end

function naive.rank(x, axis)
  return along(x, axis, "float64", function(line)
    local before = 0
    for _, group in ipairs(ties(line)) do
      for _, k in ipairs(group) do
        line[k + 1] = line[k + 1] ~= line[k + 1] and 0 / 0 or before + (#group + 1) / 2
      end
      before = before + #group
    end
    return line
  end)
end

function naive.topk(x, k, axis)
  local positions = array.along(x, array.axis(x, axis or -1), "int64", k, function(line)
    return order(line, true)
  end)
  return moves.take_along_axis(x, positions, axis), positions
end

function naive.quantile(x, q, axis)
  return reduce(array.convert(x, "float64"), axis, false, "float64", function(line)
    local positions, place = order(line), q * (#line - 1)
    local function sorted(k)
      return positions[k + 1] and line[positions[k + 1] + 1] or 0 / 0
    end
    local below, above, share = sorted(math.floor(place)), sorted(math.ceil(place)), place % 1
    if sorted(#line - 1) ~= sorted(#line - 1) then
      return 0 / 0
    end
    return share == 0 and below or (1 - share) * below + share * above
  end)
end

function naive.diff(x, axis)
  return elementwise.subtract(moves.slice(x, axis or -1, 1), moves.slice(x, axis or -1, 0, -1))
end

function naive.unique(x)
  local data = ties(x.data)
  for i, group in ipairs(data) do
    data[i] = x.data[group[1] + 1]
  end
  return array.new({ #data }, x.dtype, data)
end

function naive.searchsorted(sorted, values, side)
  sorted, values = array.comparable(sorted, values)
  return array.map("int64", function(value)
    local count = 0
    for _, other in ipairs(sorted.data) do
      local is_before = precedes(other, value) or side == "right" and not precedes(value, other)
      count = count + (is_before and 1 or 0)
    end
    return count
  end, values)
end

return naive
