---One key of `by`: an input, perhaps cut into periods or bins, as in `date:month` or `age:width=10`.
local by = require("lumet.state.accumulators.by")
local core = require("lumet.core")
local text = require("lumet.tools.report.text")

local ops = core.methods

local MOST_QUANTILES = 1000
local DAYS = { "1 Mon", "2 Tue", "3 Wed", "4 Thu", "5 Fri", "6 Sat", "7 Sun" }
local MONTH_LENGTHS = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local BINS = { edges = "edges=18,40,65", width = "width=10", quantiles = "quantiles=4" }

---Days since a Monday long ago, in the Gregorian calendar.
---@param year integer
---@param month integer
---@param day integer
---@return integer
local function day_number(year, month, day)
  year = month <= 2 and year - 1 or year -- from March, so that a leap day ends its year
  local leap_days = math.floor(year / 4) - math.floor(year / 100) + math.floor(year / 400)
  return 365 * year + leap_days + math.floor((153 * ((month + 9) % 12) + 2) / 5) + day + 1
end

---The command line has the names of these and of the bins too, in cli/plan.c.
---@type table<string, fun(year: integer, month: integer, day: integer, hour: string): string>
local PERIODS = {
  year = function(year)
    return ("%04d"):format(year)
  end,
  quarter = function(year, month)
    return ("%04d-Q%d"):format(year, math.ceil(month / 3))
  end,
  month = function(year, month)
    return ("%04d-%02d"):format(year, month)
  end,
  week = function(year, month, day) -- ISO 8601: a week is in the year that has its Thursday
    local number = day_number(year, month, day)
    local thursday = number - number % 7 + 3
    year = thursday < day_number(year, 1, 1) and year - 1
      or thursday >= day_number(year + 1, 1, 1) and year + 1
      or year
    return ("%04d-W%02d"):format(year, math.floor((thursday - day_number(year, 1, 1)) / 7) + 1)
  end,
  day = function(year, month, day)
    return ("%04d-%02d-%02d"):format(year, month, day)
  end,
  hour = function(year, month, day, hour)
    return ("%04d-%02d-%02d %s:00"):format(year, month, day, hour)
  end,
  weekday = function(year, month, day)
    return DAYS[day_number(year, month, day) % 7 + 1]
  end,
}

---@class lumet.Key
---@field name string As it was typed.
---@field input string
---@field cut string?
---@field edges number[]? Of quantiles, not until `settle`.
---@field width number?
---@field quantiles integer?
local Key = {}
Key.__index = Key

---@param name string
---@return lumet.Key
function Key.new(name)
  local input, cut, setting = name:match("^(.+):(%l+)(=?[^:]*)$")
  if not (PERIODS[cut] and setting == "" or BINS[cut] and setting:find("^=")) then
    return setmetatable({ name = name, input = name }, Key)
  end
  local self, numbers, is_sound =
    setmetatable({ name = name, input = input, cut = cut }, Key), {}, true
  for word in (setting:sub(2) .. ","):gmatch("(.-),") do
    local number = tonumber(word)
    is_sound = is_sound
      and number ~= nil
      and number * 0 == 0
      and number > (numbers[#numbers] or -math.huge)
    numbers[#numbers + 1] = number
  end
  local only = is_sound and #numbers == 1 and numbers[1] or 0
  if cut == "edges" and is_sound then
    self.edges = numbers
  elseif cut == "width" and only > 0 then
    self.width = only
  elseif cut == "quantiles" and only % 1 == 0 and only >= 2 and only <= MOST_QUANTILES then
    self.quantiles = only
  elseif BINS[cut] then
    local rule = cut == "edges" and "ascending numbers"
      or cut == "width" and "a number above 0"
      or ("a whole number from 2 to %d"):format(MOST_QUANTILES)
    core.fail(("'%s' needs %s, as in %s:%s"):format(name, rule, input, BINS[cut]), "usage")
  end
  return self
end

---@param date string
---@return string
function Key:period_of(date)
  local year, month, day, rest = date:match("^(%d%d%d%d)%-(%d%d)%-(%d%d)(.*)$")
  local hour = rest == "" and "00" or rest and rest:match("^[ T]([012]%d):%d%d")
  local function whole(digits)
    return math.floor(tonumber(digits or "") or 0)
  end
  year, month, day = whole(year), whole(month), whole(day)
  local is_leap = month == 2 and day_number(year, 3, 1) - day_number(year, 2, 1) == 29
  if hour and hour < "24" and day >= 1 and day <= (is_leap and 29 or MONTH_LENGTHS[month] or 0) then
    return PERIODS[self.cut](year, month, day, hour)
  end
  local message =
    "'%s' has '%s', which is not a date; write dates as 2024-03-09 or 2024-03-09 14:05:00"
  return core.fail(message:format(self.input, date:sub(1, 40)), "shape")
end

---@param dates any
---@return string[]
function Key:periods(dates)
  local periods, known = {}, { [text.MISSING] = text.MISSING }
  for i, date in ipairs(type(dates) == "table" and dates or dates:totable()) do
    date = date ~= date and text.MISSING or tostring(date)
    local start = date:sub(1, #"2024-03-09 14:05")
    known[start] = known[start] or self:period_of(date)
    periods[i] = known[start]
  end
  return periods
end

---@param column any
---@return lumet.Tensor
function Key:numbers(column)
  if type(column) ~= "table" then
    return column
  end
  local numbers = {} -- a reader keeps 007 and 3.10 as text
  for i, cell in ipairs(column) do
    numbers[i] = cell == text.MISSING and 0 / 0 or tonumber(cell)
    if not numbers[i] then
      local message =
        "'%s' has text, such as '%s', so it cannot be put in bins; correct it, or leave out :%s"
      local cut = self.name:sub(#self.input + 2)
      core.fail(message:format(self.input, cell:sub(1, 40), cut), "shape")
    end
  end
  return core.tensor(numbers, "float64")
end

---Places the edges of quantiles.
---@param columns any[] The input in every batch.
function Key:settle(columns)
  local parts = {}
  for i, column in ipairs(columns) do
    parts[i] = self:numbers(column)
  end
  local values = ops.concat(parts)
  values = values:filter(values:isfinite())
  local shares = (core.iota(self.quantiles - 1, 0) + 1) / self.quantiles
  self.edges = #values > 0 and values:quantile(shares):unique():totable() or { 0 }
end

---The multiples of the width, as decimals would give them: 3 × 0.1 is 0.3.
---@param steps any
---@return any
function Key:multiples(steps)
  local scale = 1
  while scale < 1e15 and math.floor(self.width * scale + 0.5) / scale ~= self.width do
    scale = scale * 10
  end
  return scale < 1e15 and steps * math.floor(self.width * scale + 0.5) / scale or steps * self.width
end

---What the rows are grouped on: the column itself, its periods, or the numbers of its bins.
---@param column any
---@return any
function Key:codes(column)
  if not self.cut or PERIODS[self.cut] then
    return self.cut and self:periods(column) or column
  end
  local values = self:numbers(column)
  local dtype = values:dtype() == "float32" and "float32" or "float64" -- whose 0.7 is not below 0.7
  values = values:astype(dtype)
  if self.edges then
    local bins = core.tensor(self.edges, dtype):searchsorted(values, "right")
    return ops.where(values:isnan(), 0 / 0, bins:astype("float64"))
  end
  local steps = (values:astype("float64") / self.width):floor()
  local is_past = values:ge(self:multiples(steps + 1):astype(dtype))
  return steps + is_past - values:lt(self:multiples(steps):astype(dtype))
end

---Each edge in as few digits as tell it from its neighbours.
---@param edges number[]
---@param fewest integer
---@return table<integer, string> # From 0, with the infinities at the ends.
local function spelled_edges(edges, fewest)
  local words = { [0] = "-inf", [#edges + 1] = "inf" }
  for digits = fewest, 17 do
    local are_distinct = true
    for i, edge in ipairs(edges) do
      words[i] = ("%." .. digits .. "g"):format(edge + 0)
      are_distinct = are_distinct and words[i] ~= words[i - 1]
    end
    if are_distinct then
      break
    end
  end
  return words
end

---The groups' names.
---@param codes lumet.Keys Distinct ones.
---@return (string|number)[]
function Key:names(codes)
  local names = by.listed(codes)
  local edges = self.edges and spelled_edges(self.edges, self.quantiles and 6 or 15)
  for i, code in ipairs(names) do
    if code ~= code then
      names[i] = text.MISSING
    elseif edges then
      names[i] = ("[%s, %s)"):format(edges[code], edges[code + 1])
    elseif self.width then
      local ends = spelled_edges({ self:multiples(code), self:multiples(code + 1) }, 15)
      names[i] = ("[%s, %s)"):format(ends[1], ends[2])
    end
  end
  return names
end

return Key
