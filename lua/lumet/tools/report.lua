---Results for people: a table of names and values, and pictures where they help.
local arrays = require("lumet.tools.report.arrays")
local core = require("lumet.core")
local text = require("lumet.tools.report.text")

local MOST_NAMES = 50
local FINDINGS = { "value", "model", "baseline", "difference", "low", "high", "verdict" }

---@class lumet.Style
---@field pictures boolean? Whether to draw in the text.
---@field colour boolean?
---@field classes string[]? At the prompt, the text that class ids stand for.
---@field headings table<string, lumet.Headings>? By the label of a result.
---@field plan lumet.Plan? That of the evaluation, if the results are one's.

---@alias lumet.Entries { name: string, lines: string[]?, block: string[]? }[]

local report = {}

---An evaluation of one number, with a line for each group.
---@param result any
---@param plan lumet.Plan
---@return string[]? lines
local function as_grid(result, plan)
  local rows = { { text.plain(plan.by or ""), plan.by and "rows" } }
  local function add(name, count, found)
    local row = { name, count and text.number(count) }
    found = (plan.ci or plan.baseline) and found or { value = found }
    for _, field in ipairs(FINDINGS) do
      local value = found[field]
      if type(value) == "table" or type(value) == "userdata" then
        return false
      elseif value then
        row[#row + 1] = type(value) == "string" and value or text.number(value)
        rows[1][#row] = field == "verdict" and "" or field
      end
    end
    rows[#rows + 1] = row
    return true
  end
  local total = 0
  for _, key in ipairs(plan.by and text.keys(result.by) or {}) do
    total = total + result.rows[key]
    if not add(text.plain(key), result.rows[key], result.by[key]) then
      return nil
    end
  end
  local is_flat = plan.by and add("(all)", total, result.all)
    or not plan.by and add("", nil, result)
  return is_flat and text.columns(rows) or nil
end

---An evaluation of named results, as one evaluation for each name.
---@param result any
---@param plan lumet.Plan
---@return table<any, any>?
local function by_name(result, plan)
  local has_fields = plan.ci or plan.baseline
  local function part(found, name)
    if not has_fields then
      return type(found) == "table" and found[name] or 0 / 0
    end
    local picked = {}
    for field, value in pairs(found) do
      picked[field] = type(value) == "table" and value[name] or 0 / 0
    end
    return picked
  end
  local parts, count, findings = {}, 0, { plan.by and result.all or result }
  for _, found in pairs(plan.by and result.by or {}) do
    findings[#findings + 1] = found
  end
  for _, found in ipairs(findings) do
    local named = has_fields and (found.value or found.model) or found
    if type(named) ~= "table" then
      return nil
    end
    for name in pairs(named) do
      parts[name], count = true, count + (parts[name] and 0 or 1)
    end
  end
  if count == 0 or count > MOST_NAMES then
    return nil
  end
  for name in pairs(parts) do
    local by = {}
    for key, found in pairs(plan.by and result.by or {}) do
      by[key] = part(found, name)
    end
    parts[name] = plan.by and { all = part(result.all, name), by = by, rows = result.rows }
      or part(result, name)
  end
  return parts
end

---A grid for each number in an evaluation, or nothing if it has an array or very many numbers.
---@param name string
---@param result any
---@param plan lumet.Plan
---@param grids lumet.Entries To add to.
---@return lumet.Entries?
local function as_grids(name, result, plan, grids)
  local grid = as_grid(result, plan)
  local parts = not grid and by_name(result, plan)
  grids[#grids + 1] = grid and { name = name, block = grid }
  for _, key in ipairs(text.keys(parts or {})) do
    ---@cast parts table
    if not as_grids(name .. "." .. text.plain(key), parts[key], plan, grids) then
      return nil
    end
  end
  return (grid or parts) and grids or nil
end

---@param headings lumet.Headings?
---@param key any
---@return lumet.Headings? # Those of a field. The tables of an evaluation are passed through.
local function within(headings, key)
  local fields = headings and headings.layout and headings.layout.fields
  return headings and fields and fields[key] and { names = headings.names, layout = fields[key] }
    or headings
end

---@param value any
---@param headings lumet.Headings?
---@return string[]? names If every axis of the value has an entry for each of them.
local function names_along(value, headings)
  if not headings or type(value) ~= "userdata" or value:ndim() > 2 then
    return nil
  end
  local is_by_class = not headings.layout or #(headings.layout.axes or {}) == value:ndim()
  return is_by_class and #value == #headings.names and value:size(-1) == #value and headings.names
    or nil
end

---@param entries lumet.Entries To add to.
---@param name string
---@param value any
---@param style lumet.Style
---@param headings lumet.Headings?
local function add_entries(entries, name, value, style, headings)
  if type(value) == "table" then
    local indent, by_class, others = name:match("^ *"), {}, {}
    for _, key in ipairs(text.keys(value)) do
      local is_column = names_along(value[key], within(headings, key)) and value[key]:ndim() == 1
      table.insert(is_column and by_class or others, key)
    end
    entries[#entries + 1] = { name = name }
    entries[#entries].block = headings
      and by_class[1]
      and arrays.by_class(headings.names, by_class, value, indent)
    for _, key in ipairs(others) do
      if not (by_class[1] and key == "by_class") then -- which has the same numbers
        add_entries(
          entries,
          indent .. "  " .. text.plain(key),
          value[key],
          style,
          within(headings, key)
        )
      end
    end
  elseif type(value) == "userdata" then
    local names = names_along(value, headings)
    local shaded = style.pictures and arrays.shaded(value, names or style.classes, style.colour)
    entries[#entries + 1] = { name = name, lines = shaded or arrays.lines(value, names) }
  else
    local word = type(value) == "number" and text.number(value) or text.plain(value)
    entries[#entries + 1] = { name = name, lines = { word } }
  end
end

---@param labels string[]
---@param results table<string, any>
---@param style lumet.Style
---@return lumet.Figure[]
local function figures_in(labels, results, style)
  local found = {}
  for _, label in ipairs(labels) do
    local first = #found + 1
    if type(results[label]) ~= "number" then
      require("lumet.tools.report.figures").find(label, results[label], found)
    end
    for i = first, #found do
      found[i].classes = names_along(found[i].matrix, style.headings and style.headings[label])
        or style.classes
    end
  end
  return found
end

---@param labels string[]
---@param results table<string, any>
---@param colour boolean?
---@return string[] lines
function report.curves(labels, results, colour)
  local lines = {}
  for _, figure in ipairs(figures_in(labels, results, {})) do
    for _, line in
      ipairs(figure.axes and require("lumet.tools.report.braille")(figure, colour) or {})
    do
      lines[#lines + 1] = line
    end
  end
  return lines
end

---@param labels string[]
---@param results table<string, any>
---@param style lumet.Style
---@return string
function report.text(labels, results, style)
  local entries, margin, lines = {}, 0, {}
  for _, label in ipairs(labels) do
    local grids = style.plan and as_grids(text.plain(label), results[label], style.plan, {})
    for _, grid in ipairs(grids or {}) do
      entries[#entries + 1] = grid
    end
    if not grids then
      add_entries(
        entries,
        text.plain(label),
        results[label],
        style,
        style.headings and style.headings[label]
      )
    end
  end
  for _, entry in ipairs(entries) do
    margin = math.max(margin, entry.lines and text.width(entry.name) + 2 or 0)
  end
  for _, entry in ipairs(entries) do
    lines[#lines + 1] = not entry.lines and entry.name or nil
    for _, line in ipairs(entry.block or {}) do
      lines[#lines + 1] = line:gsub("^ ? ?", "  ", 1)
    end
    for i, line in ipairs(entry.lines or {}) do
      lines[#lines + 1] = text.padded(i == 1 and entry.name or "", -margin) .. line
    end
  end
  local curves = style.pictures and report.curves(labels, results, style.colour) or {}
  return table.concat(lines, "\n") .. (curves[1] and "\n" or "") .. table.concat(curves, "\n")
end

---Refuses a name that promises another kind of file.
---@param path string
function report.expect_svg(path)
  local stem, ending = path:match("^(.*[^/])%.(%a%w*)$")
  if ending and ending:lower() ~= "svg" then
    core.fail(
      ("a plot is written as SVG, so not to %s; name it %s.svg"):format(path, stem),
      "usage"
    )
  end
end

---Writes the results' figures as SVG.
---@param path string
---@param labels string[]
---@param results table<string, any>
---@param style lumet.Style
function report.write_figures(path, labels, results, style)
  report.expect_svg(path)
  local found = figures_in(labels, results, style)
  if #found == 0 then
    core.fail(
      "there is nothing to draw: that needs a square matrix, or a result with fields x and y, or edges and counts; try roc_curve, histogram or confusion_matrix"
    )
  end
  core.write_file(path, require("lumet.tools.report.svg")(found))
end

return report
