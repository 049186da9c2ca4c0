---The law that an update's cost does not grow with the state. It takes the least processor time of
---several spells, early and late, and believes a slowdown only if it happens twice.
local core = require("lumet.core")

local SPELL, SPELLS_COMPARED, MOST_SPELLS = 10, 4, 400
local MOST_SECONDS, MOST_BYTES, LONGEST_WAIT = 0.4, 2e8, 5
local SLOWDOWN = 4

---@param seconds number[]
---@param first integer
---@return number
local function least_from(seconds, first)
  local least = math.huge
  for i = first, first + SPELLS_COMPARED - 1 do
    least = math.min(least, seconds[i])
  end
  return least / SPELL
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return lumet.Breach?
local function find_slowdown(subject, rows)
  local collection, seconds = subject.new(), {}
  local deadline, most_bytes = os.clock() + MOST_SECONDS, core.memory() + MOST_BYTES
  local function spell()
    for _ = 1, SPELL do
      rows:feed(collection)
    end
  end
  repeat
    local start = os.clock()
    local ok = pcall(spell) -- a script may set a limit to its rows
    seconds[#seconds + 1] = ok and os.clock() - start or nil
    local is_late = os.clock() > deadline + (#seconds < 3 * SPELLS_COMPARED and LONGEST_WAIT or 0)
  until not ok or is_late or #seconds == MOST_SPELLS or core.memory() > most_bytes
  if #seconds < 2 * SPELLS_COMPARED then
    return nil
  end
  local early, late = least_from(seconds, 1), least_from(seconds, #seconds - SPELLS_COMPARED + 1)
  if late > SLOWDOWN * early + 2e-6 then
    local shown = "%.0f microseconds"
    local later = ("one after %d updates"):format(SPELL * #seconds)
    return { "an early update", shown:format(early * 1e6), later, shown:format(late * 1e6) }
  end
end

---@type lumet.Law
return {
  name = "growth",
  claim = "updates do not slow down as state grows",
  fix = "`update` should touch only the new rows: append with lumet.List(), and sort or sum all rows in `result`. A large table in self is also copied at each update if the hook cannot be repeated, as when it draws random numbers",
  whole = true,
  test = function(subject, rows)
    rows = rows:slice(0, 32)
    return find_slowdown(subject, rows) and find_slowdown(subject, rows)
  end,
}
