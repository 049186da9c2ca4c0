---Results and rows as tables of cells, for the terminal, the page and CSV to write in their own ways.
local core = require("lumet.core")
local findings = require("lumet.tools.report.findings")
local sandbox = require("lumet.runtime.scripts.sandbox")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Sheet
---@field title string?
---@field header string[]
---@field rows table<integer, any>[] Each cell is text, a number or a list, or nil if it is blank.
---@field keys integer? How many columns, from the first, name the row.
---@field note string?

---@class lumet.WorstSheet: lumet.Sheet
---@field label string
---@field part lumet.Part
---@field by string[]

local sheets = {}

local FIELDS = {
  "index",
  "index2",
  "rows",
  "against",
  "value",
  "model",
  "baseline",
  "difference",
  "low",
  "high",
  "verdict",
}

---@param lines lumet.Line[]
---@return string[] # Those that any line has.
local function fields_in(lines)
  local present, fields = {}, {}
  for _, line in ipairs(lines) do
    for field in pairs(line) do
      present[field] = true
    end
  end
  for _, field in ipairs(FIELDS) do
    fields[#fields + 1] = (
      present[field] or field == "verdict" and present.difference and present.low
    )
        and field
      or nil
  end
  return fields
end

---@param ... any[]
---@return any[]
local function joined(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    for _, item in ipairs(list) do
      all[#all + 1] = item
    end
  end
  return all
end

---@param measure lumet.Quantity
---@param better "higher"|"lower"|nil
---@return string? # If there are enough groups to have to look for it.
local function name_worst_group(measure, better)
  local worst, most, count = nil, -math.huge, 0
  for _, line in ipairs(measure.path[1] == nil and not measure.is_array and measure.lines or {}) do
    local badness = line.group
      and line.against == measure.lines[1].against
      and findings.badness(line, better)
    count = count + (badness and 1 or 0)
    if badness and badness > most then
      worst, most = line, badness
    end
  end
  return worst
      and count > 2
      and ("worst%s: %s"):format(
        worst.difference and " against " .. (worst.against or "the baseline") or "",
        findings.describe(measure.keys, worst.group)
      )
    or nil
end

---One number of an evaluation, with a row for each group and baseline.
---@param view lumet.View
---@param measure lumet.Quantity
---@return lumet.Sheet
function sheets.of_measure(view, measure)
  local fields, keys = fields_in(measure.lines), measure.keys
  local sheet = { title = measure.name, header = joined(keys, fields), rows = {}, keys = #keys }
  for i, line in ipairs(measure.lines) do
    local row = sandbox.copy(line.group or { keys[1] and "(all)" })
    for k, field in ipairs(fields) do
      row[#keys + k] = line[field]
    end
    sheet.rows[i] = row
  end
  local better = view.better[measure.label]
  sheet.note = name_worst_group(measure, better)
  if not better and measure.lines[1] and measure.lines[1].difference then
    sheet.note = 'for a verdict, give the script better = "lower" or "higher"'
  end
  return sheet
end

---A measure's lines, with one for each element of any array.
---@param view lumet.View
---@param measure lumet.Quantity
---@return lumet.Line[] lines An element's also has its `index` along the first axis, and the rest as `index2`.
function sheets.elements(view, measure)
  local lines = {}
  for _, line in ipairs(measure.lines) do
    local array = line.value or line.model
    if type(array) ~= "userdata" then
      lines[#lines + 1] = line
    else
      local classes, flat = findings.classes(view, measure, array), {}
      local width = #array > 0 and math.floor(array:size() / #array) or 1
      for _, field in ipairs(findings.NUMBERS) do
        flat[field] = line[field]
          and (line[field] + core.full({ array:shape() }, 0)):flatten():totable()
      end
      for at = 0, array:size() - 1 do
        local element, first, second = sandbox.copy(line), math.floor(at / width), at % width
        for field, numbers in pairs(flat) do
          element[field] = numbers[at + 1]
        end
        element.index = classes and classes[first + 1] or first
        element.index2 = array:ndim() > 1 and (classes and classes[second + 1] or second) or nil
        lines[#lines + 1] = element
      end
    end
  end
  return lines
end

---A column of the data keeps its name, and one of ours that has the same gives way.
---@param ours string[]
---@param theirs string[]
---@return string[]
local function renamed(ours, theirs)
  local taken, names = {}, {}
  for _, name in ipairs(theirs) do
    taken[name] = true
  end
  for i, name in ipairs(ours) do
    while taken[name] do
      name = name .. "_"
    end
    names[i] = name
  end
  return names
end

---Every number in the results, one to a row. With groups, it has no total, which would count twice.
---@param view lumet.View
---@return lumet.Sheet
function sheets.tidy(view)
  local lines, keys, is_named = {}, {}, false
  for _, measure in ipairs(findings.all(view)) do
    keys, is_named = measure.keys, is_named or measure.name ~= ""
    for _, line in ipairs(sheets.elements(view, measure)) do
      line.metric = measure.name
      lines[#lines + 1] = (line.group or not keys[1]) and line or nil
    end
  end
  local before, fields = { is_named and "metric" or nil }, fields_in(lines)
  local sheet = { header = joined(renamed(before, keys), keys, renamed(fields, keys)), rows = {} }
  for i, line in ipairs(lines) do
    local row = joined({ is_named and line.metric or nil }, line.group or {})
    for k, field in ipairs(fields) do
      row[#before + #keys + k] = line[field]
    end
    sheet.rows[i] = row
  end
  return sheet
end

---The inputs that scripts get come first, and then the others in the data's order.
---@param present table<string, any>
---@param order string[]?
---@return string[]
function sheets.column_order(present, order)
  local names, listed = {}, {}
  for _, name in ipairs(joined({ "y_true", "y_pred" }, order or {}, suggest.names(present))) do
    names[#names + 1] = present[name] ~= nil and not listed[name] and name or nil
    listed[name] = true
  end
  return names
end

---@param view lumet.View
---@param worst lumet.WorstRow[]
---@return lumet.Sheet
local function of_worst_rows(view, worst)
  local first = worst[1]
  local fields = joined(
    { "row", "value" },
    { first.baseline and "baseline" },
    { first.predicted and "predicted" }
  )
  local names, ours = sheets.column_order(first.columns, view.columns), sandbox.copy(fields)
  ours[2] = first.measure
  ours[3] = first.baseline and "baseline's" or ours[3]
  local sheet = { header = joined(renamed(ours, names), names), rows = {} }
  for i, found in ipairs(worst) do
    sheet.rows[i] = {}
    for k, field in ipairs(fields) do
      sheet.rows[i][k] = found[field]
    end
    for k, name in ipairs(names) do
      sheet.rows[i][#fields + k] = found.columns[name]
    end
  end
  return sheet
end

---The worst rows of each metric; or with groups, of each of those, from the worst group on.
---@param view lumet.View
---@return lumet.WorstSheet[]
function sheets.worst(view)
  local all = {}
  for _, label in ipairs(view.labels) do
    local parts, keys = findings.parts(view, label)
    local better, places, badness = view.better[label], {}, {}
    parts[#parts] = not keys[1] and parts[#parts] or nil
    for i, part in ipairs(parts) do
      places[part] = i
      badness[part] = findings.badness(findings.sides(view, part.found)[1].found, better)
        or -math.huge
    end
    table.sort(parts, function(a, b)
      return badness[a] > badness[b] or badness[a] == badness[b] and places[a] < places[b]
    end)
    for _, part in ipairs(parts) do
      local worst = part.found.worst or {}
      if worst[1] then
        local sheet, baseline = of_worst_rows(view, worst), view.plan and view.plan.baselines[1]
        ---@cast sheet lumet.WorstSheet
        sheet.title = ("%s: the %s rows%s%s"):format(
          label,
          better and "worst" or "highest",
          baseline and " against " .. baseline or "",
          part.group and " where " .. findings.describe(keys, part.group) or ""
        )
        sheet.label, sheet.part, sheet.by = label, part, keys
        all[#all + 1] = sheet
      end
    end
  end
  return all
end

---All the worst rows in one table.
---@param view lumet.View
---@return lumet.Sheet?
function sheets.tidy_worst(view)
  local header, places, rows = {}, {}, {}
  local function put(row, name, cell)
    places[name] = places[name] or #header + 1
    header[places[name]], row[places[name]] = name, cell
  end
  for _, sheet in ipairs(sheets.worst(view)) do
    for _, cells in ipairs(sheet.rows) do
      local row = {}
      if sheet.label ~= "" then
        put(row, renamed({ "metric" }, sheet.header)[1], sheet.label)
      end
      for k, name in ipairs(sheet.part.group or {}) do
        put(row, sheet.by[k], name)
      end
      for k, name in ipairs(sheet.header) do
        put(row, name, cells[k])
      end
      rows[#rows + 1] = row
    end
  end
  return rows[1] and { header = header, rows = rows }
end

---The worst rows if the results have any, and otherwise their numbers.
---@param view lumet.View
---@return lumet.Sheet
function sheets.table(view)
  return sheets.tidy_worst(view) or sheets.tidy(view)
end

return sheets
