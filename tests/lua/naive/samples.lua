-- Seeded random arrays, and the tensors that hold them in different layouts.
local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")
local lumet = require("lumet")
local moves = require("tests.lua.naive.moves")

local random = math.random

local samples = {}

function samples.any_of(list)
  return list[random(#list)]
end

function samples.array(shape, dtype, draw)
  local data, convert = {}, dtypes.conversion(dtype)
  for i = 1, array.count(shape) do
    data[i] = convert(draw(i))
  end
  return array.new(shape, dtype, data)
end

-- Whole numbers, on which sums and products are exact in any order.
function samples.whole(shape, dtype, low, high)
  local range = dtypes.ranges[dtype] or { low, high }
  low, high = math.max(low, range[1]), math.min(high, range[2])
  return samples.array(shape, dtype, function()
    return random(low, high)
  end)
end

local NOT_FINITE = { 0 / 0, math.huge, -math.huge }

-- Eighths from -4 to 4 with many ties, and if `spoilt`, up to three values that are not finite.
function samples.tame(shape, dtype, spoilt)
  if dtypes.ranges[dtype] then
    return samples.whole(shape, dtype, -4, 4)
  end
  local x = samples.array(shape, dtype, function()
    return random(-32, 32) / 8
  end)
  for _ = 1, spoilt and #x.data > 0 and random(3) or 0 do
    x.data[random(#x.data)] = samples.any_of(NOT_FINITE)
  end
  return x
end

-- stylua: ignore
samples.EDGES = {
  0 / 0, math.huge, -math.huge, 0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -2.5, 2.0, 3.0, -3.0, 0.1,
  88.5, -103.0, 709.5, -745.0, 65504.0, 1e-7, -1e-20, 1e-40, 5e-324, 1e-300, 1e20, -3e38, 3e38,
  1e300, -1.7e308, 1.7e308, 2 ^ 23 + 1, 2 ^ 52 + 1, 0.49999999999999994,
}

-- Values from all over the dtype's range, and from its edges.
function samples.wild(shape, dtype)
  local range = dtypes.ranges[dtype]
  return samples.array(shape, dtype, function()
    local kind = random(4)
    if range then
      local near = { range[1] + random(0, 1), range[2] - random(0, 1), random(range[1], range[2]) }
      return near[kind] or math.max(range[1], math.min(range[2], random(-3, 3)))
    end
    return kind == 1 and samples.any_of(samples.EDGES)
      or (random() - 0.5) * (kind == 2 and 10 ^ random(-12, 12) or 12)
  end)
end

local function dense(x)
  return #x.shape == 0 and lumet.tensor(x.data[1], x.dtype)
    or lumet.tensor(x.data, x.dtype):reshape(x.shape)
end

-- The same values, left to be computed by whichever pass reads them.
local function lazy(tensor)
  return lumet.where(lumet.ones({ tensor:shape() }, "bool"), tensor, tensor)
end

-- Each takes the array, and a function that makes a tensor of another.
local VIEWS = {
  function(x, make) -- as it is
    return make(x)
  end,
  function(x, make)
    return make(moves.transpose(x)):transpose()
  end,
  function(x, make)
    local axis = random(#x.shape) - 1
    return make(moves.flip(x, axis)):flip(axis)
  end,
  function(x, make) -- the middle of longer lines
    local axis = random(#x.shape) - 1
    local edge = moves.slice(x, axis, 0, 1)
    local wider = make(moves.concat({ edge, x, edge }, axis))
    return wider:slice(axis, edge.shape[axis + 1], x.shape[axis + 1] + edge.shape[axis + 1])
  end,
  function(x, make) -- every other element
    return make(moves.stack({ moves.flip(x), x }, -1)):take(1, -1)
  end,
}

-- A tensor of the array in a random layout, which may be lazy before the view, after it, or both.
function samples.tensor(x)
  if #x.shape == 0 then
    return dense(x)
  end
  local view = VIEWS[#x.data < 50000 and random(#VIEWS) or random(2)]
  local tensor = view(x, function(base)
    return random(3) == 1 and lazy(dense(base)) or dense(base)
  end)
  return random(3) == 1 and lazy(tensor) or tensor
end

return samples
