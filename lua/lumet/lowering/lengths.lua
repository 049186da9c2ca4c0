---Makes one program of those for several lengths of an axis.
---
---A script gets lengths as plain numbers, so no trace can follow them. It is traced at several
---instead. The steps must be the same each time, and each number in them that differs must follow a
---formula, which two traces suggest and the others test.
local lengths = {}

---`factor * (length + offset) ^ power * ...`, with a term for each symbol that it depends on.
---@class lumet.Length
---@field factor number
---@field terms { [1]: integer, [2]: integer, [3]: number }[] A symbol from 0, an offset and a power.

local POWERS = { 1, 2, -1, -2, 0.5, -0.5, 3 }
local MOST_LITERALS, LONGEST = 24, 100003

-- Up to here, an axis or a slice of it may have length 1, for which the engine takes other steps.
local LONGEST_SHORT = 3

---@param a number
---@param b number
---@return boolean
local function is_near(a, b)
  return a == b or a ~= a and b ~= b or math.abs(a - b) <= 1e-13 * math.abs(a + 0.0)
end

---@param number number
---@return integer?
local function as_whole(number)
  local nearest = math.floor(number + 0.5)
  return math.abs(number - nearest) <= 1e-9 * math.abs(number) + 1e-300 and nearest or nil
end

---@param sizes integer[]
---@param symbol integer
---@param length integer
---@return integer[]
local function with_length(sizes, symbol, length)
  local changed = {}
  for i, size in ipairs(sizes) do
    changed[i] = i == symbol and length or size
  end
  return changed
end

---@param formula lumet.Length
---@param sizes integer[]
---@return number
local function value_of(formula, sizes)
  local value = formula.factor
  for _, term in ipairs(formula.terms) do
    value = value * (sizes[term[1] + 1] + term[2]) ^ term[3]
  end
  return value
end

---How a number that is `a` at one length and `b` at another may depend on it.
---@param a number
---@param b number
---@param first integer
---@param second integer
---@return integer? offset
---@return number? power
local function term_between(a, b, first, second)
  for _, power in ipairs(POWERS) do
    if is_near(b / a, (second / first) ^ power) then
      return 0, power
    end
  end
  for power = 1, -1, -2 do
    local ratio = (b / a) ^ power
    local offset = as_whole((second - ratio * first) / (ratio - 1))
    if offset then
      return offset, power
    end
  end
end

---@param found any[] The same part of each trace: the base, one for each symbol, and then the tests.
---@param probes integer[][]
---@return any # Nil if they have no common form.
local function unify(found, probes)
  local first, are_same = found[1], true
  for i = 2, #probes do
    if type(found[i]) ~= type(first) then
      return nil
    end
    are_same = are_same and (found[i] == first or first ~= first and found[i] ~= found[i])
  end
  if are_same then
    return first
  elseif type(first) == "table" then
    local unified = {}
    for i = 2, #probes do
      for key in pairs(found[i]) do
        if first[key] == nil then
          return nil
        end
      end
    end
    for key in pairs(first) do
      local parts = {}
      for i = 1, #probes do
        parts[i] = found[i][key]
      end
      unified[key] = unify(parts, probes)
      if unified[key] == nil then
        return nil
      end
    end
    return unified
  elseif type(first) ~= "number" or #probes[1] == 0 then
    return nil
  end
  local formula = { factor = 1, terms = {} }
  for symbol, length in ipairs(probes[1]) do
    if found[symbol + 1] ~= first then
      local offset, power =
        term_between(first, found[symbol + 1], length, probes[symbol + 1][symbol])
      formula.terms[#formula.terms + 1] = offset and { symbol - 1, offset, power }
    end
  end
  formula.factor = first / value_of(formula, probes[1])
  formula.factor = as_whole(formula.factor) or formula.factor
  for i, sizes in ipairs(probes) do
    if not is_near(found[i], value_of(formula, sizes)) then
      return nil
    end
  end
  return formula
end

---@param programs lumet.Lowered[]
---@param probes integer[][]
---@return lumet.Lowered?
function lengths.unify(programs, probes)
  local program = unify(programs, probes)
  if not program or type(program.size) ~= "number" then
    return nil
  end
  for _, step in ipairs(program.steps) do
    for _, operand in ipairs(step[2]) do
      if type(operand) ~= "number" then
        return nil
      end
    end
  end
  return program
end

---Whether a script does the same on the shortest axes, going by the functions that it calls.
---@param probes integer[][]
---@param calls_at fun(sizes: integer[]): table? Nil if the script refuses those lengths.
---@return boolean
function lengths.is_same_when_short(probes, calls_at)
  local logs, tried, base = {}, {}, probes[1]
  for i = 1, #base + 1 do
    logs[i], tried[i] = calls_at(probes[i]), probes[i]
  end
  for symbol = 1, #base do
    for length = 1, LONGEST_SHORT do
      local sizes = with_length(base, symbol, length)
      logs[#tried + 1] = calls_at(sizes)
      tried[#tried + 1] = logs[#tried + 1] and sizes
    end
  end
  return unify(logs, tried) ~= nil
end

---The lengths to trace at. With no symbols there are still two traces, which tell whether the script
---changes by itself. A script that singles out a length has written it somewhere, so those in `text`
---are tried too.
---@param inputs lumet.Placeholder[]
---@param text string
---@return integer[][]
function lengths.probes(inputs, text)
  local symbols, is_taken = 0, {}
  for _, input in ipairs(inputs) do
    for _, length in ipairs(input.shape) do
      symbols, is_taken[length] = math.max(symbols, -length), true
    end
  end
  local function free_from(length)
    while is_taken[length] do
      length = length + 1
    end
    is_taken[length] = true
    return length
  end
  local base, moved = {}, {}
  for symbol = 1, symbols do
    base[symbol], moved[symbol] = free_from(191 + 6 * symbol), free_from(412 + 10 * symbol)
  end
  local probes = { base }
  local function try(symbol, length)
    probes[#probes + 1] = with_length(base, symbol, length)
  end
  for symbol = 1, symbols do
    try(symbol, moved[symbol])
  end
  probes[#probes + 1] = moved
  local least, tried = free_from(LONGEST_SHORT + 1), 0
  for symbol = 1, symbols do
    try(symbol, least)
    try(symbol, LONGEST)
  end
  for digits in text:gmatch("%f[%w_.]%d+%f[^%w_.]") do
    local length = #digits < 9 and tonumber(digits) or 0
    if length > LONGEST_SHORT and not is_taken[length] and tried < MOST_LITERALS then
      is_taken[length], tried = true, tried + 1
      for symbol = 1, symbols do
        try(symbol, length)
      end
    end
  end
  return probes
end

return lengths
