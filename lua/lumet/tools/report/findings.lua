---Results, taken apart into lines: one for each number or array, group and baseline. Tables, plots and
---gates all read these. The shape of a result says what it is, so one that a host has kept will do.
local text = require("lumet.tools.report.text")

local NUMBERS = { "value", "model", "baseline", "difference", "low", "high" }
local IS_FIELD = { verdict = true, worst = true, baselines = true }
for _, field in ipairs(NUMBERS) do
  IS_FIELD[field] = true
end

---Results, and what else is known of them.
---@class lumet.View
---@field labels string[]
---@field results table<string, any> By label, as are the next two.
---@field better table<string, "higher"|"lower">
---@field headings table<string, lumet.Headings>
---@field classes string[]? What class ids stand for, where there are no headings.
---@field columns string[]? The order of the data's columns.
---@field plan lumet.Plan?

---@class lumet.Line
---@field group (string|number)[]? Its name under each key. Without it, the line is for all rows.
---@field rows integer?
---@field against string? Which of several baselines.
---@field verdict string?
---@field [string] any Those of `findings.NUMBERS` that it has, each a number or a tensor.

---One number or array of a metric's result.
---@class lumet.Quantity
---@field name string The label, and the path to it.
---@field label string
---@field path any[]
---@field keys string[] What the groups are by.
---@field lines lumet.Line[] The groups', then those for all rows.
---@field is_array boolean?

local findings = { NUMBERS = NUMBERS }

---@param found any
---@return boolean
local function is_judged(found)
  if type(found) ~= "table" then
    return false
  end
  for field in pairs(found) do
    if not IS_FIELD[field] then
      return false
    end
  end
  return (
    found.value and (found.low and found.high or found.worst)
    or found.model and (found.difference or found.baselines)
  )
      and true
    or false
end

---@param result any
---@return boolean
local function is_grouped(result)
  return type(result) == "table"
    and result.all ~= nil
    and type(result.by) == "table"
    and type(result.rows) == "table"
end

---@class lumet.Part
---@field group (string|number)[]?
---@field rows integer?
---@field found table With `value` or `model`, and perhaps more.

---What was found for each group, and last for all rows.
---@param view lumet.View
---@param label string
---@return lumet.Part[] parts
---@return string[] keys
function findings.parts(view, label)
  local result, parts, total = view.results[label], {}, 0
  local function add(group, rows, found)
    parts[#parts + 1] =
      { group = group, rows = rows, found = is_judged(found) and found or { value = found } }
  end
  local function visit(by, rows, outer)
    for _, key in ipairs(text.keys(rows)) do
      local group = {}
      for i = 1, #outer + 1 do
        group[i] = outer[i] == nil and key or outer[i]
      end
      if type(rows[key]) == "table" then
        visit(by[key], rows[key], group)
      else
        total = total + rows[key]
        add(group, rows[key], by[key])
      end
    end
  end
  if not is_grouped(result) then
    add(nil, nil, result)
    return parts, {}
  end
  visit(result.by, result.rows, {})
  add(nil, total, result.all)
  return parts, result.keys or { view.plan and view.plan.by or "group" }
end

---A finding as one for each baseline.
---@param view lumet.View
---@param found table
---@return { against: string?, found: table }[]
function findings.sides(view, found)
  local sides = {}
  for i, name in
    ipairs(
      found.baselines and (view.plan and view.plan.baselines or text.keys(found.baselines)) or {}
    )
  do
    sides[i] = { against = name, found = found.baselines[name] }
  end
  return sides[1] and sides or { { found = found } }
end

---@param value any
---@param path any[]
---@return any # NaN where the path leads to no number.
local function follow(value, path)
  for _, key in ipairs(path) do
    value = type(value) == "table" and value[key] or nil
  end
  return type(value) ~= "table" and value or 0 / 0
end

---@param view lumet.View
---@param label string
---@return lumet.Quantity[]
function findings.measures(view, label)
  local parts, keys = findings.parts(view, label)
  local measures, by_name = {}, {}
  local function each_leaf(value, path, action)
    if type(value) ~= "table" then
      local id = ""
      for _, key in ipairs(path) do
        id = id .. "\0" .. tostring(key)
      end
      if not by_name[id] then
        local name = (label .. id:gsub("%z", ".")):gsub("^%.", "")
        by_name[id] = { name = name, label = label, path = path, keys = keys, lines = {} }
        measures[#measures + 1] = by_name[id]
      end
      return action(by_name[id])
    end
    for _, key in ipairs(text.keys(value)) do
      local longer = {}
      for i = 1, #path + 1 do
        longer[i] = path[i] == nil and key or path[i]
      end
      each_leaf(value[key], longer, action)
    end
  end
  local whole = parts[#parts].found.value or parts[#parts].found.model
  for _, part in ipairs(parts) do
    local own = part.found.value or part.found.model
    -- A script that has no result for a group gives one NaN, in place of all its fields.
    each_leaf(own ~= own and whole or own, {}, function(measure)
      for _, side in ipairs(findings.sides(view, part.found)) do
        local line = { group = part.group, rows = part.rows, against = side.against }
        for _, field in ipairs(NUMBERS) do
          line[field] = side.found[field] and follow(side.found[field], measure.path)
        end
        line.verdict = side.found.verdict
        measure.is_array = measure.is_array or type(line.value or line.model) == "userdata"
        table.insert(measure.lines, line)
      end
    end)
  end
  return measures
end

---Those to show: not a report's `by_class`, beside the arrays that have the same numbers.
---@param view lumet.View
---@param label string
---@return lumet.Quantity[]
function findings.shown(view, label)
  local measures, shown, has_array = findings.measures(view, label), {}, false
  for _, measure in ipairs(measures) do
    has_array = has_array or measure.is_array or false
  end
  for _, measure in ipairs(measures) do
    shown[#shown + 1] = not (has_array and measure.path[1] == "by_class") and measure or nil
  end
  return shown
end

---Those of every label.
---@param view lumet.View
---@return lumet.Quantity[]
function findings.all(view)
  local all = {}
  for _, label in ipairs(view.labels) do
    for _, measure in ipairs(findings.shown(view, label)) do
      all[#all + 1] = measure
    end
  end
  return all
end

---Whether a result has groups, an interval, a baseline or worst rows.
---@param result any
---@return boolean
function findings.is_evaluation(result)
  return is_grouped(result) or is_judged(result)
end

---A group in words, as in "region is north and week is 12".
---@param keys string[]
---@param group (string|number)[]
---@return string
function findings.describe(keys, group)
  local conditions = {}
  for i, name in ipairs(group) do
    conditions[i] = ("%s is %s"):format(keys[i], tostring(name))
  end
  return table.concat(conditions, " and ")
end

---How bad a line is, among those of one metric. Beside a baseline, that goes by their difference.
---@param line table
---@param better "higher"|"lower"|nil
---@return number? # Nothing if that cannot be said.
function findings.badness(line, better)
  local number = line.difference or line.value
  return better
      and type(number) == "number"
      and number == number
      and (better == "lower" and number or -number)
    or nil
end

---The names of an array's entries, if it has one for each class along every axis.
---@param view lumet.View
---@param measure { label: string, path: any[] }
---@param value any
---@return string[]?
function findings.classes(view, measure, value)
  local headings = view.headings[measure.label] or view.classes and { names = view.classes }
  if not headings or type(value) ~= "userdata" or value:ndim() > 2 then
    return nil
  end
  local layout = headings.layout
  for _, key in ipairs(measure.path) do
    layout = layout and layout.fields and layout.fields[key] or layout
  end
  local is_by_class = not layout or #(layout.axes or {}) == value:ndim()
  return is_by_class and #value == #headings.names and value:size(-1) == #value and headings.names
    or nil
end

---@param metric lumet.Collection|lumet.Evaluation
---@param result any Its result.
---@return lumet.View
function findings.view(metric, result)
  local labels = metric.labels or { (rawget(metric, "metric") or metric).label }
  local view = { labels = labels, better = {}, headings = {}, plan = rawget(metric, "plan") }
  view.results = metric.labels and result or { [labels[1]] = result }
  for i, instance in ipairs(metric.instances) do
    view.better[labels[i]] = instance:direction()
    if instance.labels.numbering or instance.options.labels then
      view.headings[labels[i]] = require("lumet.runtime.labels.results").headings(instance)
    end
  end
  return view
end

---For a result of which nothing else is known. It may be a collection's.
---@param result any
---@param classes string[]?
---@return lumet.View
function findings.view_of_result(result, classes)
  local is_collection = type(result) == "table" and not findings.is_evaluation(result)
  for _, member in pairs(is_collection and result or {}) do
    is_collection = is_collection and findings.is_evaluation(member)
  end
  local results = is_collection and result or { [""] = result }
  return {
    labels = text.keys(results),
    results = results,
    better = {},
    headings = {},
    classes = classes,
  }
end

return findings
