-- Compares one operation of calls.lua with its reference.
local calls = require("tests.lua.naive.calls")
local dtypes = require("tests.lua.naive.dtypes")
local naive = require("tests.lua.naive.init")
local samples = require("tests.lua.naive.samples")

local function set_of(names)
  local set = {}
  for name in names:gmatch("%S+") do
    set[name] = true
  end
  return set
end

-- The totals of these are exact on tame values, in whatever order they are added.
local TOTALS = set_of("sum mean norm cumsum segment_sum bincount matmul correlate")
local ROUNDED = set_of("prod var std quantile logcumsumexp")
local ROUNDED_AS_INPUT = set_of("logsumexp softmax log_softmax")

local function accuracy_of(name, x)
  if ROUNDED_AS_INPUT[name] and dtypes.arithmetic(x) == "float32" then
    return { relative = 4e-6, absolute = name == "softmax" and 0 or 1e-6 }
  end
  return (ROUNDED[name] or ROUNDED_AS_INPUT[name]) and { relative = 1e-11, absolute = 1e-13 } or {}
end

local function sample_for(name, shape, dtype)
  if name == "prod" then -- mostly ones, so that no order of multiplying overflows
    local x = samples.whole(shape, dtype, 1, 1)
    for _, factor in
      ipairs(#x.data > 0 and samples.tame({ 20 }, dtype, math.random(3) == 1).data or {})
    do
      x.data[math.random(#x.data)] = factor ~= 0 and factor or 1
    end
    return x
  elseif TOTALS[name] or ROUNDED[name] or ROUNDED_AS_INPUT[name] or math.random(2) == 1 then
    return samples.tame(shape, dtype, math.random(3) == 1)
  end
  return samples.wild(shape, dtype)
end

return function(name, shape, dtype, axis)
  local x = sample_for(name, shape, dtype)
  local arguments = table.pack(calls[name](x, axis or math.random(-#shape, #shape - 1)))
  if arguments[1] then
    naive.check(name, accuracy_of(name, x), table.unpack(arguments, 1, arguments.n))
  end
end
