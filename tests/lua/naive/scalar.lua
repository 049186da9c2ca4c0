-- Functions of plain numbers, from their definitions and series.
local INF, NAN = math.huge, 0 / 0
local abs, exp, pi = math.abs, math.exp, math.pi

local function log(x, base) -- LuaJIT takes a nil for a base
  return base and math.log(x, base) or math.log(x)
end

local scalar = {}

local function with_sign_of(x, size)
  return (x < 0 or 1 / x < 0) and -size or size
end

function scalar.floor(x)
  return x ~= 0 and abs(x) < 2 ^ 53 and math.floor(x) + 0.0 or x
end

function scalar.round(x)
  local below = scalar.floor(abs(x))
  local rest = abs(x) - below
  return with_sign_of(x, (rest > 0.5 or rest == 0.5 and below % 2 == 1) and below + 1 or below)
end

function scalar.maximum(a, b)
  return (a ~= a or a > b) and a or b
end

function scalar.minimum(a, b)
  return (a ~= a or a < b) and a or b
end

-- Dividing by what was really added cancels the rounding of 1 + x.
function scalar.log1p(x)
  local sum = 1 + x
  return (sum == 1 or sum == INF) and x or log(sum) * (x / (sum - 1))
end

function scalar.expm1(x)
  local power = exp(x)
  if abs(x) > 1 then
    return power - 1
  end
  return power == 1 and x or (power - 1) * (x / log(power))
end

function scalar.tanh(x)
  local grown = scalar.expm1(2 * abs(x))
  return with_sign_of(x, grown == INF and 1.0 or grown / (grown + 2))
end

local function erf_by_series(x)
  local term, sum = x, x
  for n = 1, 40 do
    term = term * 2 * x * x / (2 * n + 1)
    sum = sum + term
  end
  return 2 / math.sqrt(pi) * exp(-x * x) * sum
end

local function erfc_by_continued_fraction(x)
  local tail = x
  for n = 120, 1, -1 do
    tail = x + n / 2 / tail
  end
  return exp(-x * x) / math.sqrt(pi) / tail
end

function scalar.erf(x)
  return abs(x) < 1.5 and erf_by_series(x)
    or with_sign_of(x, 1 - erfc_by_continued_fraction(abs(x)))
end

function scalar.erfc(x)
  return x >= 1.5 and erfc_by_continued_fraction(x) or 1 - scalar.erf(x)
end

-- Stirling's series, after stepping up to where it is accurate.
function scalar.lgamma(x)
  if abs(x) == INF or x <= 0 and x % 1 == 0 then
    return INF
  elseif x < 0 then
    return log(pi) - log(abs(math.sin(pi * (x - scalar.round(x))))) - scalar.lgamma(1 - x)
  end
  local stepped = 0
  while x < 30 do
    x, stepped = x + 1, stepped + log(x)
  end
  local series = 1 / (12 * x) - 1 / (360 * x ^ 3) + 1 / (1260 * x ^ 5) - 1 / (1680 * x ^ 7)
  return (x - 0.5) * (log(x) - 1) - 0.5 + log(2 * pi) / 2 + series - stepped
end

function scalar.mod(a, b)
  local rest = math.fmod(a, b)
  if rest == 0 then
    return with_sign_of(b, 0.0)
  end
  return (rest < 0) ~= (b < 0) and rest + b or rest
end

function scalar.log_add_exp(a, b)
  local top = scalar.maximum(a, b)
  return abs(top) == INF and top or top + scalar.log1p(exp(-abs(a - b)))
end

-- stylua: ignore
for name, formula in pairs({
  add = function(a, b) return a + b end,
  subtract = function(a, b) return a - b end,
  multiply = function(a, b) return a * b end,
  divide = function(a, b) return a / b end,
  power = function(a, b) return a ^ b end,
  xlogy = function(a, b) return a == 0 and b == b and 0.0 or a * log(b) end,
  negative = function(x) return -x end,
  square = function(x) return x * x end,
  ceil = function(x) return -scalar.floor(-x) end,
  sign = function(x) return x ~= x and NAN or x > 0 and 1.0 or x < 0 and -1.0 or 0.0 end,
  relu = function(x) return scalar.maximum(x, 0.0) end,
  log2 = function(x) return log(x, 2) end,
  log10 = function(x) return log(x, 10) end,
  sigmoid = function(x) return x < 0 and exp(x) / (1 + exp(x)) or 1 / (1 + exp(-x)) end,
  logaddexp = function(x, y) return scalar.log_add_exp(x, y) end,
  softplus = function(x) return scalar.log_add_exp(x, 0) end,
  abs = abs, exp = exp, log = log, sqrt = math.sqrt, sin = math.sin, cos = math.cos,
  acos = math.acos, atan2 = rawget(math, "atan2") or math.atan,
}) do
  scalar[name] = formula
end

return scalar
