---Values at the prompt.
local accumulators = require("lumet.state.accumulators")
local columns = require("lumet.columns")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local figures = require("lumet.tools.report.figures")
local findings = require("lumet.tools.report.findings")
local frames = require("lumet.tools.repl.frames")
local report = require("lumet.tools.report")
local running = require("lumet.tools.repl.running")
local text = require("lumet.tools.report.text")

local MOST_FIELDS, DEEPEST, WIDEST = 20, 3, 72

local show = {}

---@param value any
---@param depth integer
---@param is_exact boolean?
---@return string
local function spelled(value, depth, is_exact)
  if frames.parts(value) then
    return tostring(value)
  elseif type(value) == "number" then
    return (is_exact or not console.style.watched) and tostring(value) or text.number(value)
  elseif getmetatable(value) == "lumet.Tensor" and not is_exact then
    return require("lumet.tensor.display").briefly(value)
  elseif columns.is_one(value) and columns.kind(value) ~= "text" then
    return tostring(value)
  elseif accumulators.is_one(value) then
    local kind, summary = accumulators.summary(value)
    return ("lumet.%s: %s"):format(kind, spelled(summary, depth))
  elseif type(value) == "string" then
    return depth == 0 and value:gsub("[^\n]+", text.plain)
      or ('"%s"'):format(text.plain(is_exact and value or text.shortened(value, WIDEST)))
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
  local count = #keys > MOST_FIELDS and MOST_FIELDS / 2 or #keys
  for i = 1, count do
    local name = keys[i] == i and "" or text.plain(differ.field(keys[i]):gsub("^%.", "")) .. " = "
    fields[i] = name .. spelled(value[keys[i]], depth + 1, is_exact):gsub("\n", "\n  ")
  end
  fields[#fields + 1] = #keys > MOST_FIELDS and ("... %d in all"):format(#keys) or nil
  local line = table.concat(fields, ", ")
  return (#line > (keys[1] == 1 and 2 * WIDEST or WIDEST) or line:find("\n"))
      and ("{\n  %s\n}"):format(table.concat(fields, ",\n  "))
    or (line == "" and "{}" or "{ " .. line .. " }")
end

---Short and rounded. What `run` has found by group, with intervals or by class is laid out as a table.
---@param value any
---@return string
function show.value(value)
  local view = running.views[value]
  local is_laid_out = view and (view.plan or next(view.headings))
  return is_laid_out and report.text(view, { watched = console.style.watched }) or spelled(value, 0)
end

---@param value any
---@return string
function show.exactly(value)
  return spelled(value, 1, true)
end

---@param result any
---@return lumet.View
function show.view_of(result)
  return running.views[result] or findings.view_of_result(result, console.classes)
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

---@param value any
---@param name string?
---@return lumet.Figure[]
local function figures_of(value, name)
  local is_matrix = type(value) == "userdata" and value:ndim() == 2 and #value == value:size(1)
  if type(value) ~= "userdata" or is_matrix or running.views[value] then
    return figures.find(show.view_of(value), true)
  end
  local finite = value:flatten():filter(value:flatten():isfinite())
  local low, high = finite:min(), finite:max()
  local histogram =
    require("lumet").new("histogram", { low = low, high = high > low and high or low + 1 })
  histogram:update(nil, finite)
  local found = figures.find(findings.view_of_result(histogram:result()))
  found[1].titles = { name or "Value", "Count" }
  return found
end

---@param environment table
---@param value any
---@return string? # What the prompt calls it.
local function name_of(environment, value)
  local parts = frames.parts(rawget(environment, "data"))
  for _, holder in ipairs({ parts and parts.columns or {}, environment }) do
    for _, name in ipairs(text.keys(holder)) do
      if name ~= "_" and rawequal(holder[name], value) then
        return name
      end
    end
  end
end

---Draws results, the histogram of a tensor, or y against x. With a path last, it writes SVG.
---@param environment table
---@param kind "curves"|"points" For y against x.
---@param ... any
function show.plot(environment, kind, ...)
  local values, found, style = { ... }, {}, console.style
  local path = type(values[#values]) == "string" and table.remove(values) or nil
  local function is_numbers(value)
    return not running.views[value]
      and (
        type(value) == "userdata" or type(value) == "table" and type(rawget(value, 1)) == "number"
      )
  end
  if #values == 2 and is_numbers(values[1]) and is_numbers(values[2]) then
    local titles =
      { name_of(environment, values[1]) or "x", name_of(environment, values[2]) or "y" }
    found[1], values =
      figures.of_pair(core.tensor(values[1]), core.tensor(values[2]), titles, kind), {}
  elseif kind == "points" or values[1] == nil or frames.parts(values[1]) then
    core.fail("write plot(result), plot(x), plot(x, y) or scatter(x, y)", "usage")
  end
  for _, value in ipairs(values) do
    for _, figure in
      ipairs(
        figures_of(is_numbers(value) and core.tensor(value) or value, name_of(environment, value))
      )
    do
      found[#found + 1] = figure
    end
  end
  if path then
    report.expect_ending(path, "svg")
    return core.write_file(path, report.svg(found))
  end
  local curves = report.curves(found, style.colour)
  local shaded = { pictures = true, colour = style.colour }
  console.write(
    curves[1] and table.concat(curves, "\n", 2)
      or report.text(show.view_of(values[1] or {}), shaded)
  )
end

return show
