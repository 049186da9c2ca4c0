local array = require("tests.lua.naive.array")
local dtypes = require("tests.lua.naive.dtypes")
local lumet = require("lumet")
local naive = require("tests.lua.naive.init")
local samples = require("tests.lua.naive.samples")

local any_of = samples.any_of

local EXACT, EXACT_WITH_SIGN = {}, { signed = true }

-- A few units in the last place, more where the reference itself is a long series.
local function within(ulps, absolute_ulps)
  return function(expected)
    local single = expected.dtype == "float32"
    local unit, least = single and 2 ^ -23 or 2 ^ -52, single and 2 ^ -149 or 2 ^ -1074
    local absolute = (absolute_ulps or 0) * unit + ulps * least
    return { relative = ulps * unit, absolute = absolute, signed = not absolute_ulps }
  end
end

-- A long difference of 64-bit integers may be rounded twice.
local function last_digit_of_integers(expected, a, b)
  local kinds = naive.describe({ a, b })
  local has_long = kinds:find("int64") or a == math.maxinteger or b == math.maxinteger
  return has_long and within(1.01)(expected) or EXACT_WITH_SIGN
end

local UNARY, BINARY = {}, {}
for _, group in ipairs({
  { UNARY, EXACT_WITH_SIGN, "negative square abs sqrt floor ceil round sign detach" },
  { UNARY, EXACT, "relu isnan isfinite logical_not" },
  { UNARY, within(4), "exp expm1 log log1p log2 log10 sin cos acos tanh sigmoid softplus" },
  { UNARY, within(16), "erf" },
  { UNARY, within(600), "erfc" },
  { UNARY, within(8, 400), "lgamma" },
  { BINARY, EXACT_WITH_SIGN, "add multiply divide mod" },
  { BINARY, last_digit_of_integers, "subtract" },
  { BINARY, EXACT, "maximum minimum eq ne lt le gt ge logical_and logical_or" },
  { BINARY, within(4), "power atan2 xlogy" },
  { BINARY, within(4, 4), "logaddexp" },
}) do
  for name in group[3]:gmatch("%S+") do
    group[1][name] = group[2]
  end
end

-- Up to 512 elements are computed at once, and more are fused in tiles of 1024.
local SHAPES = { {}, { 0 }, { 3, 0, 2 }, { 1 }, { 7 }, { 3, 5 }, { 513 }, { 5, 3, 37 }, { 37, 29 } }

local function stretching_to(shape)
  local stretched = {}
  for at, length in ipairs(shape) do
    stretched[at] = math.random(3) == 1 and 1 or length
  end
  return math.random(8) == 1 and {} or stretched
end

local function wild_operand(shape)
  return samples.wild(stretching_to(shape), any_of(dtypes.names))
end

local function edges(dtype, shape)
  return array.convert(array.new(shape, "float64", samples.EDGES), dtype)
end

-- No power here is one that becomes a product or a root.
local NUMBERS = { 0, -2, 5, 0.1, -2.5, 300, 1 + 2 ^ -30, 1e-300, 1e300, 0 / 0, math.maxinteger }

describe("elementwise operations", function()
  before_each(function()
    math.randomseed(1)
  end)

  for name, accuracy in pairs(UNARY) do
    it(name .. " agrees with its reference", function()
      for _, dtype in ipairs(dtypes.names) do
        naive.check(name, accuracy, samples.wild(any_of(SHAPES), dtype))
      end
      for _, dtype in ipairs({ "float32", "float64" }) do
        naive.check(name, accuracy, edges(dtype, { #samples.EDGES }))
        for _, shape in ipairs(SHAPES) do
          naive.check(name, accuracy, samples.wild(shape, dtype))
        end
      end
      naive.check(name, accuracy, 0.75)
    end)
  end

  for name, accuracy in pairs(BINARY) do
    it(name .. " agrees with its reference", function()
      for _, dtype in ipairs({ "float32", "float64" }) do
        local count = #samples.EDGES
        naive.check(name, accuracy, edges(dtype, { count, 1 }), edges(dtype, { 1, count }))
      end
      for _, dtype in ipairs(dtypes.names) do
        for _, other in ipairs(dtypes.names) do
          naive.check(name, accuracy, samples.wild({ 9 }, dtype), samples.wild({ 9 }, other))
        end
        for _, number in ipairs(NUMBERS) do
          naive.check(name, accuracy, samples.wild({ 9 }, dtype), number)
          naive.check(name, accuracy, number, samples.wild({ 9 }, dtype))
        end
        local shape = any_of(SHAPES)
        naive.check(name, accuracy, samples.wild(shape, dtype), wild_operand(shape))
        naive.check(name, accuracy, wild_operand({ 27, 19 }), samples.wild({ 27, 19 }, dtype))
      end
      naive.check(name, accuracy, 0.75, 1.25)
    end)
  end

  it("small constant powers agree with the general one", function()
    for _, dtype in ipairs(dtypes.names) do
      for _, exponent in ipairs({ -1, 0.5, 1, 2, 3, 4 }) do
        naive.check("power", within(4), samples.tame({ 515 }, dtype), exponent)
      end
    end
  end)

  it("where and clip agree with their references", function()
    for _ = 1, 150 do
      local shape = any_of(SHAPES)
      local function operand()
        return math.random(4) == 1 and any_of(NUMBERS) or wild_operand(shape)
      end
      naive.check("where", EXACT_WITH_SIGN, wild_operand(shape), operand(), operand())
      naive.check("clip", EXACT, samples.wild(shape, any_of(dtypes.names)), operand(), operand())
    end
  end)

  it("clip agrees with its reference between a number and its negative", function()
    for _, dtype in ipairs(dtypes.names) do
      for _, bound in ipairs({ 0.1, 2, 1e-300, 1e300, math.huge, 0, -1 }) do
        naive.check("clip", EXACT, samples.wild({ 600 }, dtype), -bound, bound)
      end
    end
  end)

  it("astype converts every dtype to every other", function()
    for _, from in ipairs(dtypes.names) do
      for _, to in ipairs(dtypes.names) do
        local shape = any_of({ { 7 }, { 3, 173 } })
        local must_fit = dtypes.ranges[to] and to ~= "bool"
        local x = must_fit and samples.tame(shape, from) or samples.wild(shape, from)
        if to:find("uint") then
          x = array.map(from, math.abs, x)
        end
        naive.check("astype", EXACT_WITH_SIGN, x, to)
      end
    end
  end)
end)

-- Operations whose references or expected values are in a test of their own.
local TESTED_APART = [[
  where clip astype eigh eigvalsh scan linear_scan count_dominated edit_distance
  shape size ndim dtype item totable rows tostring
  asin cumprod interp tril broadcast_to cdist solve cholesky linear_assignment distance_transform
  match_greedily segment_max segment_min segment_mean isin values lengths row_ids nonzero
]]

describe("the references", function()
  it("cover every operation", function()
    local calls = require("tests.lua.naive.calls")
    for name in pairs(require("lumet.core").methods) do
      local is_compared = naive.operations[name] and (UNARY[name] or BINARY[name] or calls[name])
      assert(
        is_compared or TESTED_APART:find("%s" .. name .. "%s"),
        name
          .. " needs a reference in tests/lua/naive/ and a row here or in calls.lua, or a test of its own"
      )
      assert.is_function(lumet[name])
    end
  end)
end)
