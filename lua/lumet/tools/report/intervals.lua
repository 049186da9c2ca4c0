---Figures of a metric's numbers by group, class or model, with their intervals. In their series, `x`
---has the numbers and `y` their places among the figure's `names`, from 1.
local findings = require("lumet.tools.report.findings")
local sheets = require("lumet.tools.report.sheets")
local text = require("lumet.tools.report.text")

local MOST_PLACES, MOST_MEASURES, MOST_SERIES, FEWEST_IN_A_TREND = 40, 12, 8, 7

---@class lumet.Mark
---@field place string
---@field series string
---@field value number
---@field low number?
---@field high number?

---Of very many places, the lowest and the highest.
---@param names string[]
---@param first table<string, number> The first value at each.
---@return string[]
local function extremes(names, first)
  local sorted, kept = {}, {}
  for _, name in ipairs(names) do
    sorted[#sorted + 1] = first[name] * 0 == 0 and name or nil
  end
  table.sort(sorted, function(a, b)
    return first[a] < first[b] or first[a] == first[b] and a < b
  end)
  for i, name in ipairs(sorted) do
    kept[#kept + 1] = (i <= MOST_PLACES / 2 or i > #sorted - MOST_PLACES / 2) and name or nil
  end
  return kept
end

---@param figure lumet.Figure
---@param marks lumet.Mark[]
---@return lumet.Figure
local function filled(figure, marks)
  local names, first, places, by_name = {}, {}, {}, {}
  for _, mark in ipairs(marks) do
    names[#names + 1] = not first[mark.place] and mark.place or nil
    first[mark.place] = first[mark.place] or mark.value
  end
  if figure.style.is_trend then
    table.sort(names, tonumber(names[1]) and function(a, b)
      return (tonumber(a) or math.huge) < (tonumber(b) or math.huge)
    end or text.key_order)
  elseif #names > MOST_PLACES then
    figure.note = ("the lowest and highest %d of %d"):format(MOST_PLACES / 2, #names)
    names = extremes(names, first)
  end
  for i, name in ipairs(names) do
    places[name] = i
  end
  local least, most = figure.style.reference or math.huge, figure.style.reference or -math.huge
  figure.kind, figure.series, figure.names = "intervals", {}, names
  for _, mark in ipairs(marks) do
    if places[mark.place] and mark.value * 0 == 0 then
      local series = by_name[mark.series]
        or { name = mark.series, x = {}, y = {}, low = {}, high = {} }
      figure.series[#figure.series + 1] = not by_name[mark.series] and series or nil
      local at, has_ends = #series.x + 1, mark.low and (mark.high - mark.low) * 0 == 0
      by_name[mark.series], series.x[at], series.y[at] = series, mark.value, places[mark.place]
      series.low[at], series.high[at] =
        has_ends and mark.low or mark.value, has_ends and mark.high or mark.value
      least, most =
        math.min(least, series.low[at], mark.value), math.max(most, series.high[at], mark.value)
    end
  end
  figure.bounds = { least, most }
  return figure
end

---@param name string|number
---@return boolean # Whether it is a number, a period or a bin, or may stand among those.
local function is_ordered(name)
  return type(name) == "number"
    or name == text.MISSING
    or (name:find("^%d%d%d%d%-") or name:find("^%[.*%)$")) ~= nil
end

---Whether the last key is a time or a measurement with enough values to be drawn along the x axis.
---@param lines lumet.Line[]
---@return boolean
local function is_trend(lines)
  local last, others, distinct, series = {}, {}, 0, 0
  for _, line in ipairs(lines) do
    local group = line.group
    if group then
      local key, other =
        group[#group], table.concat(group, "\0", 1, #group - 1) .. (line.against or "")
      if line.index or not is_ordered(key) then
        return false
      end
      distinct, series = distinct + (last[key] and 0 or 1), series + (others[other] and 0 or 1)
      last[key], others[other] = true, true
    end
  end
  return distinct >= FEWEST_IN_A_TREND
    and series <= (lines[1].model and MOST_SERIES / 2 or MOST_SERIES)
end

---@param view lumet.View
---@param measure lumet.Quantity
---@param lines lumet.Line[]
---@param found lumet.Figure[] To add to.
local function add_figures(view, measure, lines, found)
  local values, differences, trend, keys = {}, {}, is_trend(lines), measure.keys
  local name = measure.name ~= "" and measure.name or "Value"
  for _, line in ipairs(lines) do
    local group, baseline =
      line.group or {}, line.against or view.plan and view.plan.baselines[1] or "baseline"
    local place = trend and tostring(group[#group])
      or line.group and table.concat(group, ", ")
      or keys[1] and "(all)"
      or ""
    place = line.index and (place ~= "" and place .. ", " or "") .. line.index or place
    local within = trend and table.concat(group, ", ", 1, #group - 1) or ""
    local function add(marks, series, value, has_interval)
      series = within .. (within ~= "" and series ~= "" and ", " or "") .. series
      local mark = {
        place = place ~= "" and place or series,
        series = place ~= "" and series or "",
        value = value,
      }
      mark.low, mark.high = has_interval and line.low or nil, has_interval and line.high or nil
      marks[#marks + 1] = (line.group or not trend) and mark or nil
    end
    if line.value then
      add(values, "", line.value, true)
    else
      if line.against == lines[1].against then
        add(values, "model", line.model)
      end
      add(values, baseline, line.baseline)
      add(differences, (line.against or place == "") and baseline or "", line.difference, true)
    end
  end
  local along = trend and keys[#keys]
    or keys[1] and table.concat(keys, ", ")
    or type(lines[1].index) == "string" and "Class"
    or lines[1].index and "Index"
    or ""
  local ends = lines[1].low
      and (view.plan and view.plan.ci and (", with a %s%% interval"):format(
        text.number(100 * view.plan.ci)
      ) or ", with an interval")
    or ""
  local figure =
    { title = measure.name, titles = { name .. (differences[1] and "" or ends), along } }
  figure.style = { is_trend = trend }
  found[#found + 1] = filled(figure, values)
  if differences[1] then
    figure = { title = name .. ": model less baseline", titles = { "Difference" .. ends, along } }
    figure.style =
      { is_trend = trend, reference = 0, first_colour = lines[1].against and keys[1] and 2 or nil }
    found[#found + 1] = filled(figure, differences)
  end
end

---@param view lumet.View
---@param label string
---@return lumet.Figure[]
return function(view, label)
  local found, drawable = {}, {}
  for _, measure in ipairs(findings.shown(view, label)) do
    local whole = measure.lines[#measure.lines]
    local value = whole.value or whole.model
    local is_short_list = type(value) == "userdata"
      and value:ndim() == 1
      and #value > 0
      and #value <= MOST_PLACES
    if is_short_list or not measure.is_array and (whole.low or whole.model or whole.rows) then
      drawable[#drawable + 1] = measure
    end
  end
  for _, measure in ipairs(#drawable <= MOST_MEASURES and drawable or {}) do
    add_figures(view, measure, sheets.elements(view, measure), found)
  end
  return found
end
