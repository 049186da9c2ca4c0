-- References for the operations that move, choose, group and mix elements.
local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")

local naive = {}

function naive.reshape(x, shape)
  return array.new(shape, x.dtype, x.data)
end

function naive.flatten(x)
  return naive.reshape(x, { #x.data })
end

function naive.expand_dims(x, axis)
  local shape = { table.unpack(x.shape) }
  table.insert(shape, axis % (#shape + 1) + 1, 1)
  return naive.reshape(x, shape)
end

function naive.squeeze(x)
  local shape = {}
  for _, length in ipairs(x.shape) do
    shape[#shape + 1] = length ~= 1 and length or nil
  end
  return naive.reshape(x, shape)
end

function naive.transpose(x, order)
  local sources, shape = {}, {}
  for i = 1, #x.shape do
    sources[i] = array.axis(x, order and order[i] or -i)
    shape[i] = x.shape[sources[i]]
  end
  return array.walk(x, shape, sources)
end

function naive.moveaxis(x, from, to)
  local order = {}
  for at = 1, #x.shape do
    order[#order + 1] = at ~= array.axis(x, from) and at - 1 or nil
  end
  table.insert(order, array.axis(x, to), from)
  return naive.transpose(x, order)
end

-- Element k of each line is that at position(k, number of the line), both from 0.
local function choose(x, at, length, position)
  return array.along(x, at, x.dtype, length, function(line, number)
    local chosen = {}
    for k = 1, length do
      chosen[k] = line[position(k - 1, number) % #line + 1]
    end
    return chosen
  end)
end

function naive.flip(x, axis)
  local at = array.axis(x, axis or -1)
  return choose(x, at, x.shape[at], function(k)
    return -1 - k
  end)
end

function naive.slice(x, axis, start, stop)
  local at = array.axis(x, axis)
  local function within(position)
    return math.max(0, math.min(x.shape[at], position < 0 and position + x.shape[at] or position))
  end
  start, stop = within(start), within(stop or x.shape[at])
  return choose(x, at, math.max(0, stop - start), function(k)
    return start + k
  end)
end

function naive.take(x, positions, axis)
  x, positions = axis and x or naive.flatten(x), array.of(positions)
  local at = array.axis(x, axis or 0)
  local taken = choose(x, at, #positions.data, function(k)
    return positions.data[k + 1]
  end)
  return naive.reshape(taken, array.splice(x.shape, at, table.unpack(positions.shape)))
end

function naive.take_along_axis(x, positions, axis)
  local at = array.axis(x, axis or -1)
  local length = positions.shape[at]
  local lines = array.lines(array.walk(positions, array.splice(x.shape, at, length)), at)
  return choose(x, at, length, function(k, number)
    return lines[number][k + 1]
  end)
end

function naive.pick(x, labels, axis)
  local picked = naive.take_along_axis(x, naive.expand_dims(labels, axis or -1), axis)
  return naive.reshape(picked, labels.shape)
end

function naive.one_hot(labels, classes)
  return array.along(
    naive.expand_dims(labels, -1),
    #labels.shape + 1,
    "bool",
    classes,
    function(line)
      local row = {}
      for class = 1, classes do
        row[class] = line[1] == class - 1 and 1 or 0
      end
      return row
    end
  )
end

local function rows_by(x, keys)
  return naive.reshape(x, { #keys.data, table.unpack(x.shape, #keys.shape + 1) })
end

function naive.filter(x, mask)
  local kept = {}
  for i, truth in ipairs(mask.data) do
    kept[#kept + 1] = truth ~= 0 and i - 1 or nil
  end
  return naive.take(rows_by(x, mask), array.new({ #kept }, "int64", kept), 0)
end

function naive.segment_sum(values, ids, length)
  length = length or 0
  for _, id in ipairs(ids.data) do
    length = math.max(length, math.floor(id) + 1)
  end
  return array.along(rows_by(values, ids), 1, "float64", length, function(line)
    local totals = {}
    for id = 1, length do
      totals[id] = 0.0
    end
    for k, id in ipairs(ids.data) do
      totals[id + 1] = totals[id + 1] + line[k]
    end
    return totals
  end)
end

function naive.bincount(ids, weights, length)
  return naive.segment_sum(weights or array.walk(array.of(1), ids.shape), ids, length)
end

function naive.concat(list, axis)
  local at, dtype, length, lines = array.axis(list[1], axis or 0), "bool", 0, {}
  local filled = "bool"
  for _, part in ipairs(list) do
    filled = #part.data > 0 and dtypes.common(filled, part.dtype) or filled
    dtype, length = dtypes.common(dtype, part.dtype), length + part.shape[at]
  end
  dtype = filled:find("int64") and filled or dtype
  for i, part in ipairs(list) do
    lines[i] = array.lines(array.convert(part, dtype), at)
  end
  return array.along(list[1], at, dtype, length, function(_, number)
    local joined = {}
    for _, part in ipairs(lines) do
      table.move(part[number], 1, #part[number], #joined + 1, joined)
    end
    return joined
  end)
end

function naive.stack(list, axis)
  local expanded = {}
  for i, part in ipairs(list) do
    expanded[i] = naive.expand_dims(part, axis or 0)
  end
  return naive.concat(expanded, axis)
end

function naive.pad(x, widths, value)
  local dtype = dtypes.chosen(x, value or 0)
  local filler = array.convert(array.of(value or 0), dtype)
  for at, width in ipairs(widths) do
    local before = array.walk(filler, array.splice(x.shape, at, width[1]))
    x = naive.concat({ before, x, array.walk(filler, array.splice(x.shape, at, width[2])) }, at - 1)
  end
  return x
end

function naive.diagonal(x)
  local rows, columns = x.shape[1], x.shape[2]
  local flat = naive.reshape(x, { rows * columns, table.unpack(x.shape, 3) })
  local diagonal = choose(flat, 1, math.min(rows, columns), function(k)
    return k * columns + k
  end)
  return naive.moveaxis(diagonal, 0, -1)
end

local function dot(weights, line, start)
  local total = 0.0
  for k, weight in ipairs(weights) do
    total = total + weight * 1.0 * line[start + k]
  end
  return total
end

function naive.correlate(x, taps, axis)
  local at = array.axis(x, axis or -1)
  local length = math.max(0, x.shape[at] - #taps.data + 1)
  return array.along(x, at, dtypes.arithmetic(x, taps), length, function(line)
    local sums = {}
    for k = 1, length do
      sums[k] = dot(taps.data, line, k - 1)
    end
    return sums
  end)
end

-- `b` is a vector, a matrix, or one matrix for each of those in `a`.
function naive.matmul(a, b)
  local rank = #b.shape
  local columns, width = array.lines(b, math.max(1, rank - 1)), rank > 1 and b.shape[rank] or 1
  local product = array.along(a, #a.shape, "float64", width, function(row, number)
    local sums, matrix = {}, rank > 2 and math.floor((number - 1) / a.shape[rank - 1]) or 0
    for j = 1, width do
      sums[j] = dot(row, columns[matrix * width + j], 0)
    end
    return sums
  end)
  return rank > 1 and product or naive.reshape(product, array.splice(a.shape, #a.shape))
end

return naive
