---Values at the prompt.
local accumulators = require("lumet.state.accumulators")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local report = require("lumet.tools.report")
local text = require("lumet.tools.report.text")

local MOST_FIELDS, DEEPEST, WIDEST = 20, 3, 72

local show = {}

---@param value any
---@param depth integer?
---@return string
function show.value(value, depth)
  depth = depth or 0
  if accumulators.is_one(value) then
    local kind, summary = accumulators.summary(value)
    return ("lumet.%s: %s"):format(kind, show.value(summary, depth))
  elseif type(value) == "string" then
    return depth == 0 and value:gsub("[^\n]+", text.plain) or ('"%s"'):format(text.plain(value))
  elseif type(value) == "function" and depth == 0 then
    return "a function; help(it) may say more"
  elseif type(value) ~= "table" then
    return tostring(value)
  elseif rawget(value, "instances") then
    return "the metric " .. (value.label or table.concat(value.labels, ", "))
  elseif depth == DEEPEST then
    return "{...}"
  end
  local keys, fields = text.keys(value), {}
  for i = 1, math.min(#keys, MOST_FIELDS) do
    local name = keys[i] == i and "" or text.plain(differ.field(keys[i]):gsub("^%.", "")) .. " = "
    fields[i] = name .. show.value(value[keys[i]], depth + 1):gsub("\n", "\n  ")
  end
  fields[#fields + 1] = #keys > MOST_FIELDS and ("... %d in all"):format(#keys) or nil
  local line = table.concat(fields, ", ")
  return (#line > WIDEST or line:find("\n"))
      and ("{\n  %s\n}"):format(table.concat(fields, ",\n  "))
    or (line == "" and "{}" or "{ " .. line .. " }")
end

---@param spell fun(value: any): string
---@param ... any
function show.values(spell, ...)
  local words = { ... }
  for i = 1, select("#", ...) do
    words[i] = spell(words[i]):gsub("[^\n\t]+", text.plain)
  end
  console.write(table.concat(words, "\t"))
end

---Draws a result, the histogram of a tensor, or y against x. With a path last, it writes SVG.
---@param value any
---@param ... any
function show.plot(value, ...)
  local y, path = ...
  if type(y) == "string" then
    y, path = nil, y
  end
  if y then
    value = { x = core.tensor(value), y = core.tensor(y) }
  elseif type(value) == "userdata" and not (value:ndim() == 2 and #value == value:size(1)) then
    local finite = value:flatten():filter(value:flatten():isfinite())
    local low, high = finite:min(), finite:max()
    local histogram =
      require("lumet").new("histogram", { low = low, high = high > low and high or low + 1 })
    histogram:update(nil, finite)
    value = histogram:result()
  end
  local labels, results, style = { "" }, { [""] = value }, console.style
  if path then
    return report.write_figures(path, labels, results, style)
  end
  local curves = report.curves(labels, results, style.colour)
  local shaded = { pictures = true, colour = style.colour, classes = style.classes }
  console.write(curves[1] and table.concat(curves, "\n", 2) or report.text(labels, results, shaded))
end

return show
