---An axis with round ticks: 1, 2 or 5 times a power of ten apart.
local figures = require("lumet.tools.report.figures")

local MOST_STEPS = 7

---@class lumet.Axis
---@field ticks { share: number, label: string }[]
---@field share fun(value: number): number From 0 to 1 along it.

---@param value number
---@param step number
---@param largest number
---@return string
local function spelled(value, step, largest)
  local unit = math.floor(math.log(step, 10) + 1e-9)
  if unit >= -5 and largest < 1e7 then
    return ("%." .. math.max(0, -unit) .. "f"):format(value)
  end
  local digits = math.min(17, math.max(1, math.floor(math.log(largest, 10) + 1e-9) - unit + 1))
  return value == 0 and "0" or ("%." .. digits - 1 .. "e"):format(value):gsub("e%+?(%-?)0*", "e%1")
end

---It reaches from a tick at or below `least` to one at or above `most`.
---@param least number
---@param most number Above that.
---@return lumet.Axis
return function(least, most)
  local largest = math.max(math.abs(least), math.abs(most))
  local rough = math.max(most / MOST_STEPS - least / MOST_STEPS, largest * 1e-14, 1e-300)
  local power = 10 ^ math.floor(math.log(rough, 10))
  local ratio = rough / power - 1e-9
  local step = power * (ratio <= 1 and 1 or ratio <= 2 and 2 or ratio <= 5 and 5 or 10)
  local first = math.floor(least / step + 1e-9)
  local last = math.max(first + 1, math.ceil(most / step - 1e-9))
  local low, high = math.max(first * step, -1.797e308), math.min(last * step, 1.797e308)
  local axis = { ticks = {} }
  function axis.share(value)
    return figures.share(value, low, high)
  end
  for turn = 0, last - first do
    local value = (first + turn) * step + 0.0 -- the sum turns -0 into 0
    if value * 0 == 0 then
      local label = spelled(value, step, math.max(math.abs(low), math.abs(high)))
      table.insert(axis.ticks, { share = axis.share(value), label = label:gsub("^%-", "−") })
    end
  end
  return axis
end
