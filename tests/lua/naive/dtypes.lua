-- The dtype rules of docs/tensors.md. An operand is an array or a plain number.
local scalar = require("tests.lua.naive.scalar")

local dtypes = {}

-- stylua: ignore
dtypes.names = {
  "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
  "float16", "bfloat16", "float32", "float64",
}

-- Lua's integers stop half way through uint64.
dtypes.ranges = {
  bool = { 0, 1 },
  int8 = { -128, 127 },
  int16 = { -32768, 32767 },
  int32 = { -0x80000000, 0x7fffffff },
  int64 = { math.mininteger, math.maxinteger },
  uint8 = { 0, 255 },
  uint16 = { 0, 65535 },
  uint32 = { 0, 0xffffffff },
  uint64 = { 0, math.maxinteger },
}
local ranges = dtypes.ranges

local function fits_float32(dtype)
  return dtype == "float32" or not (dtype:find("32") or dtype:find("64"))
end

local function rounding_to(fraction_bits, least_exponent, greatest)
  return function(x)
    local exponent = tonumber(("%a"):format(x):match("p(.*)")) or 0
    local unit = 2.0 ^ (math.max(exponent, least_exponent) - fraction_bits)
    local rounded = scalar.round(x / unit) * unit
    return math.abs(rounded) > greatest and rounded * math.huge or rounded
  end
end

local function truncate(x)
  return (x < 0 and math.ceil(x) or math.floor(x)) + 0 -- the sum turns -0 into 0
end

-- stylua: ignore
local CONVERSIONS = {
  bool = function(x) return x ~= 0 and 1 or 0 end,
  float16 = rounding_to(10, -14, 65504),
  bfloat16 = rounding_to(7, -126, 255 * 2 ^ 120),
  float32 = rounding_to(23, -126, 2 ^ 128 - 2 ^ 104),
  float64 = function(x) return x * 1.0 end,
}

function dtypes.conversion(dtype)
  return CONVERSIONS[dtype] or truncate
end

function dtypes.arithmetic(...)
  local narrow, wide = false, false
  for _, operand in ipairs({ ... }) do
    if type(operand) == "number" then
      local size = math.abs(operand * 1.0)
      wide = wide or size > 0 and size < 2 ^ -126 or size > 2 ^ 128 - 2 ^ 104 and size < math.huge
    elseif operand.dtype ~= "bool" then
      narrow, wide = true, wide or not fits_float32(operand.dtype)
    end
  end
  return narrow and not wide and "float32" or "float64"
end

local function holds(outer, inner)
  return ranges[outer][1] <= ranges[inner][1] and ranges[outer][2] >= ranges[inner][2]
end

function dtypes.common(a, b)
  if a == b or a == "bool" or b == "bool" then
    return a == "bool" and b or a
  elseif not (ranges[a] and ranges[b]) then
    return fits_float32(a) and fits_float32(b) and "float32" or "float64"
  elseif a == "uint64" or b == "uint64" then
    return ranges[a][1] == ranges[b][1] and "uint64" or "float64"
  end
  return holds(a, b) and a or holds(b, a) and b or "int64"
end

-- For an operation that gives one of its operands.
function dtypes.chosen(a, b)
  if type(a) == "number" then
    a, b = b, a
  end
  if type(a) == "number" then
    return "float64"
  elseif type(b) ~= "number" then
    return dtypes.common(a.dtype, b.dtype)
  end
  local range = ranges[a.dtype]
  if range and math.tointeger(b) then
    return b >= range[1] and b <= range[2] and a.dtype or dtypes.common(a.dtype, "int64")
  end
  return dtypes.arithmetic(a, b)
end

return dtypes
