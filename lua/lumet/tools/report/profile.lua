---`lumet run --profile`: the lines that took the most time.
local core = require("lumet.core")
local suggest = require("lumet.runtime.suggest")
local text = require("lumet.tools.report.text")

local MOST_LINES, LEAST_SHARE, WIDEST_CODE = 20, 0.005, 60

---@param instances lumet.Instance[]
---@return table<string, string> code By place.
local function code_of(instances)
  local code = {}
  local function add(script)
    local number = 0
    for line in (script.source .. "\n"):gmatch("[ \t]*([^\n]*)\n") do
      number = number + 1
      code[("%s:%d: "):format(script.name, number)] = line:gsub("\r$", "")
    end
  end
  for _, instance in ipairs(instances) do
    local script = instance.origin.script
      or { name = "expression", source = instance.origin.source }
    add(script)
    for _, module in pairs(script.modules or {}) do
      add(module)
    end
  end
  return code
end

---@param instances lumet.Instance[]
---@return string
return function(instances)
  local seconds, code, total = core.profile(), code_of(instances), 0
  local places, rows = suggest.names(seconds), { { "line", "share", "ms" } }
  for _, place in ipairs(places) do
    total = total + seconds[place]
  end
  table.sort(places, function(a, b)
    return seconds[a] > seconds[b]
  end)
  for i, place in ipairs(places) do
    if i <= MOST_LINES and seconds[place] >= LEAST_SHARE * total then
      local name = place == "" and "(the engine)" or text.plain(place:sub(1, -3))
      local share, milliseconds = 100 * seconds[place] / total, 1e3 * seconds[place]
      rows[i + 1] = { name, ("%.1f%%"):format(share), ("%.2f"):format(milliseconds) }
    end
  end
  local lines = text.columns(rows)
  for i = 2, #lines do
    local written = code[places[i - 1]]
    lines[i] = written and lines[i] .. "  " .. written:sub(1, WIDEST_CODE) or lines[i]
  end
  return table.concat(lines, "\n")
end
