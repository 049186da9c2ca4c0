-- The plainest of tensors: { shape, dtype, data }, with the data in C order.
local dtypes = require("tests.lua.naive.dtypes")

local array = {}

function array.new(shape, dtype, data)
  return { shape = shape, dtype = dtype, data = data }
end

function array.of(operand)
  return type(operand) == "number" and array.new({}, "float64", { operand }) or operand
end

function array.count(shape, first, last)
  local count = 1
  for i = first or 1, last or #shape do
    count = count * shape[i]
  end
  return count
end

-- A copy of a list with one item replaced by any number of others.
function array.splice(list, at, ...)
  local copy = table.pack(...)
  table.move(list, at + 1, #list, copy.n + 1, copy)
  return table.move(copy, 1, #copy, at, table.move(list, 1, at - 1, 1, {}))
end

-- An axis as an index into the shape.
function array.axis(x, axis)
  return axis % #x.shape + 1
end

function array.convert(x, dtype)
  local convert, data = dtypes.conversion(dtype), {}
  if x.dtype == dtype and #x.shape > 0 then
    return x
  end
  for i, value in ipairs(x.data) do
    data[i] = convert(value)
  end
  return array.new(x.shape, dtype, data)
end

local function is_float(operand)
  return type(operand) == "table" and not dtypes.ranges[operand.dtype]
end

-- Lua compares its integers and floats exactly; only a float tensor brings rounding.
function array.comparable(a, b)
  if is_float(a) or is_float(b) then
    local dtype = dtypes.chosen(a, b)
    return array.convert(array.of(a), dtype), array.convert(array.of(b), dtype)
  end
  return array.of(a), array.of(b)
end

-- Axis i of the result walks axis sources[i] of x, or repeats where that has length 1.
function array.walk(x, shape, sources)
  local data = { 1 }
  for i, length in ipairs(shape) do
    local source, longer = sources and sources[i] or i, {}
    local stride = (x.shape[source] or 1) == 1 and 0 or array.count(x.shape, source + 1)
    for j, position in ipairs(data) do
      for k = 0, length - 1 do
        longer[(j - 1) * length + k + 1] = position + k * stride
      end
    end
    data = longer
  end
  for i = 1, #data do
    data[i] = x.data[data[i]]
  end
  return array.new(shape, x.dtype, data)
end

-- Applies `formula` to up to three operands, stretched to one shape.
function array.map(dtype, formula, ...)
  local operands, shape = { ... }, {}
  for _, x in ipairs(operands) do
    for i, length in ipairs(x.shape) do
      shape[i] = (shape[i] or 1) == 1 and length or shape[i]
    end
  end
  local count, lists = array.count(shape), {}
  for i = 1, 3 do
    local x = operands[i] or { data = {} }
    lists[i] = (#x.data == count or not x.shape) and x.data or array.walk(x, shape).data
  end
  local data, convert, a, b, c = {}, dtypes.conversion(dtype), table.unpack(lists)
  for i = 1, count do
    data[i] = convert(formula(a[i], b[i], c[i]))
  end
  return array.new(shape, dtype, data)
end

function array.lines(x, at)
  local extent, inner, lines = x.shape[at], array.count(x.shape, at + 1), {}
  for outer = 0, array.count(x.shape, 1, at - 1) - 1 do
    for i = 1, inner do
      local line, start = {}, (outer * extent - 1) * inner + i
      for k = 1, extent do
        line[k] = x.data[start + k * inner]
      end
      lines[#lines + 1] = line
    end
  end
  return lines
end

-- Replaces each line along shape[at] by `change(line, number)`, which has `length` values.
function array.along(x, at, dtype, length, change)
  local inner, data = array.count(x.shape, at + 1), {}
  for number, line in ipairs(array.lines(x, at)) do
    local changed = change(line, number)
    local start = (math.floor((number - 1) / inner) * length - 1) * inner + (number - 1) % inner + 1
    for k = 1, length do
      data[start + k * inner] = changed[k]
    end
  end
  return array.new(array.splice(x.shape, at, length), dtype, data)
end

return array
