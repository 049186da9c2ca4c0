-- For each operation that is not elementwise: random arguments that suit a given array.
local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")
local samples = require("tests.lua.naive.samples")
local sorted = require("tests.lua.naive.along").sort

local random, any_of = math.random, samples.any_of

-- Each takes an array with one axis or more, and one of its axes. It gives the arguments, or
-- nothing if the operation does not apply.
local calls = {}

local INDEX_DTYPES = { "int64", "int64", "int32", "uint64", "float64", "float32" }

local function length_of(x, axis)
  return x.shape[array.axis(x, axis)]
end

local function positions(shape, low, past)
  return samples.whole(shape, any_of(INDEX_DTYPES), low, past - 1)
end

local function other(shape)
  return samples.whole(shape, any_of(dtypes.names), -3, 3)
end

local function leading_axes(x)
  return { table.unpack(x.shape, 1, random(#x.shape)) }
end

local function some_axes(x, axis)
  local axes = { axis }
  for at = 1, #x.shape do
    axes[#axes + 1] = at ~= array.axis(x, axis) and random(2) == 1 and at - 1 or nil
  end
  return ({ axis, axis, axes })[random(4)]
end

local function define(names, call)
  for name in names:gmatch("%S+") do
    calls[name] = call
  end
end

define("sum mean prod var std norm logsumexp any all", function(x, axis)
  return x, some_axes(x, axis), random(2) == 1
end)

define("min max", function(x, axis)
  return #x.data > 0 and x, some_axes(x, axis), random(2) == 1
end)

define("argmin argmax", function(x, axis)
  return #x.data > 0 and x, random(4) > 1 and axis or nil, random(2) == 1
end)

define(
  "softmax log_softmax cumsum cummax logcumsumexp sort argsort rank diff flip",
  function(x, axis)
    return x, axis ~= -1 and axis or nil
  end
)

define("flatten squeeze unique", function(x)
  return x
end)

function calls.quantile(x, axis)
  return x, any_of({ 0, 0.25, 0.5, 0.9, 1 }), random(4) > 1 and axis or nil
end

function calls.topk(x, axis)
  return x, random(0, math.min(length_of(x, axis), any_of({ 5, 60 }))), axis
end

function calls.reshape(x)
  local shape, rest = {}, #x.data
  for _, factor in ipairs({ random(7), random(7), random(37) }) do
    if rest % factor == 0 then
      rest = math.floor(rest / factor)
      shape[#shape + 1] = factor
    end
  end
  table.insert(shape, random(#shape + 1), rest)
  return x, shape
end

function calls.transpose(x)
  local order = {}
  for axis = 0, #x.shape - 1 do
    table.insert(order, random(#order + 1), axis)
  end
  return x, random(3) > 1 and order or nil
end

function calls.moveaxis(x, axis)
  return x, axis, random(-#x.shape, #x.shape - 1)
end

function calls.expand_dims(x, axis)
  return x, axis
end

function calls.slice(x, axis)
  local reach = length_of(x, axis) + 1
  return x,
    axis,
    any_of({ 0, 1, random(-reach, reach) }),
    ({ -1, random(-reach, reach) })[random(3)]
end

function calls.concat(x, axis)
  local shape = array.splice(x.shape, array.axis(x, axis), random(3))
  return length_of(x, axis) > 0 and any_of({ { x }, { x, other(shape) }, { other(shape), x, x } }),
    axis
end

function calls.stack(x, axis)
  return { x, random(2) == 1 and x or other(x.shape) }, axis
end

function calls.pad(x)
  local widths = {}
  for at = 1, #x.shape do
    widths[at] = { random(0, 1), random(0, 2) }
  end
  return #x.data > 0 and x, widths, ({ 1, -1, 0.5 })[random(5)]
end

function calls.take(x, axis)
  local length = length_of(x, axis)
  if length == 0 then
    return x, positions({ 0 }, 0, 0), axis
  end
  local shape = any_of({ { length }, { random(0, 5) }, { 2, 3 } })
  local taken = random(4) == 1 and random(-length, length - 1) or positions(shape, -length, length)
  return x, taken, (#x.data == 0 or random(5) > 1) and axis or nil
end

function calls.take_along_axis(x, axis)
  local length = length_of(x, axis)
  local shape =
    array.splice(x.shape, array.axis(x, axis), length > 0 and any_of({ 2, length }) or 0)
  shape = random(3) == 1 and length > 0 and array.splice(shape, random(#shape), 1) or shape
  return x, positions(shape, -length, length), axis
end

function calls.pick(x, axis)
  local length = length_of(x, axis)
  local shape = array.splice(x.shape, array.axis(x, axis))
  return length > 0 and x, length > 0 and positions(shape, 0, length), axis
end

function calls.one_hot(x)
  return positions(x.shape, 0, 3), 3
end

function calls.filter(x)
  return x, samples.whole(leading_axes(x), any_of(dtypes.names), 0, random(0, 2))
end

function calls.segment_sum(x)
  return x, positions(leading_axes(x), 0, random(5)), ({ 6 })[random(2)]
end

function calls.bincount(x)
  return positions(x.shape, 0, random(200)), ({ x })[random(2)], ({ 200 })[random(2)]
end

function calls.searchsorted(x)
  local edges = sorted(samples.tame({ random(0, 9) }, any_of(dtypes.names), true))
  return edges, x, ({ "left", "right" })[random(3)]
end

function calls.diagonal(x)
  return #x.shape > 1 and x
end

function calls.correlate(x, axis)
  return x, other({ random(4) }), axis
end

function calls.matmul(x)
  local rank, depth = #x.shape, length_of(x, -1)
  local columns = any_of(#x.data < 5000 and { 1, 3, 9, 37 } or { 2 })
  local batched = array.splice(array.splice(x.shape, rank, columns), math.max(1, rank - 1), depth)
  return x, other(any_of({ { depth }, { depth, columns }, rank > 2 and batched or nil }))
end

return calls
