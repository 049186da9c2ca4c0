---Results for people: a table of names and values, and pictures where they help.
local arrays = require("lumet.tools.report.arrays")
local cells = require("lumet.tools.report.cells")
local core = require("lumet.core")
local findings = require("lumet.tools.report.findings")
local sheets = require("lumet.tools.report.sheets")
local text = require("lumet.tools.report.text")

local MOST_NAMES, MOST_GROUPS_OF_ROWS = 50, 10

---@class lumet.Style
---@field pictures boolean? Whether to draw in the text.
---@field colour boolean?
---@field watched boolean? Whether standard output is a terminal.

---@alias lumet.Entries { name: string, lines: string[]?, block: string[]? }[]

local report = {}

---A table for each number in an evaluation, or nothing if it has an array or very many numbers.
---@param view lumet.View
---@param label string
---@return lumet.Entries?
local function as_grids(view, label)
  local measures, grids = view.plan and findings.measures(view, label) or {}, {}
  for i, measure in ipairs(#measures <= MOST_NAMES and measures or {}) do
    if measure.is_array then
      return nil
    end
    local sheet, line = sheets.of_measure(view, measure), measure.lines[1]
    grids[i] = { name = text.plain(measure.name) }
    if line.rows or line.low or line.model then
      local block = cells.columns(sheet)
      block[#block + 1] = sheet.note and text.plain(sheet.note)
      for k, words in ipairs(block) do
        block[k] = "  " .. words
      end
      grids[i].block = block
    else
      grids[i].lines = { text.number(line.value) }
    end
  end
  return grids[1] and grids
end

---@param entries lumet.Entries To add to.
---@param name string
---@param value any
---@param place { view: lumet.View, style: lumet.Style, label: string, path: any[] }
local function add_entries(entries, name, value, place)
  local path = place.path
  if type(value) == "table" then
    local indent, by_class, others, classes = name:match("^ *"), {}, {}, nil
    local depth = #path + 1
    for _, key in ipairs(text.keys(value)) do
      path[depth] = key
      local names = findings.classes(place.view, place, value[key])
      if names and value[key]:ndim() == 1 then
        by_class[#by_class + 1], classes = key, names
      elseif not text.is_list(value[key]) then -- the worst rows, or an evaluation's keys
        others[#others + 1] = key
      end
    end
    entries[#entries + 1] = { name = name }
    entries[#entries].block = classes and arrays.by_class(classes, by_class, value, indent)
    for _, key in ipairs(others) do
      path[depth] = key
      if not (classes and key == "by_class") then -- which has the same numbers
        add_entries(entries, indent .. "  " .. text.plain(key), value[key], place)
      end
    end
    path[depth] = nil
  elseif type(value) == "userdata" then
    local names, style = findings.classes(place.view, place, value), place.style
    local shaded = style.pictures and arrays.shaded(value, names, style.colour)
    entries[#entries + 1] = { name = name, lines = shaded or arrays.lines(value, names) }
  else
    local word = type(value) == "number" and text.number(value) or text.plain(value)
    entries[#entries + 1] = { name = name, lines = { word } }
  end
end

---@param found lumet.Figure[]
---@param colour boolean?
---@return string[] lines For those that are curves or points.
function report.curves(found, colour)
  local lines = {}
  for _, figure in ipairs(found) do
    local is_drawn = figure.kind == "curves" or figure.kind == "points"
    for _, line in ipairs(is_drawn and require("lumet.tools.report.braille")(figure, colour) or {}) do
      lines[#lines + 1] = line
    end
  end
  return lines
end

---@param view lumet.View
---@param style lumet.Style
---@return string
function report.text(view, style)
  local entries, margin, lines, are_numbers = {}, 0, {}, true
  local function add_lines(more, indent)
    for _, line in ipairs(more) do
      lines[#lines + 1] = line == "" and line or indent .. line
    end
  end
  for _, label in ipairs(view.labels) do
    local grids, result = as_grids(view, label), view.results[label]
    for _, grid in ipairs(grids or {}) do
      entries[#entries + 1] = grid
    end
    if not grids then
      are_numbers = are_numbers and type(result) == "number"
      add_entries(
        entries,
        text.plain(label),
        result,
        { view = view, style = style, label = label, path = {} }
      )
    end
  end
  for _, entry in ipairs(entries) do
    margin = math.max(margin, entry.lines and text.width(entry.name) + 2 or 0)
  end
  for _, entry in ipairs(entries) do
    lines[#lines + 1] = not entry.lines and entry.name or nil
    add_lines(entry.block or {}, "")
    for i, line in ipairs(entry.lines or {}) do
      lines[#lines + 1] = text.padded(i == 1 and entry.name or "", -margin) .. line
    end
  end
  if style.pictures and not are_numbers then
    add_lines(report.curves(require("lumet.tools.report.figures").find(view), style.colour), "")
  end
  local shown = {}
  for _, sheet in ipairs(view.plan and view.plan.worst and sheets.worst(view) or {}) do
    shown[sheet.label] = (shown[sheet.label] or 0) + 1
    if shown[sheet.label] <= MOST_GROUPS_OF_ROWS then
      add_lines({ "", text.plain(sheet.title) }, "")
      add_lines(cells.whole(sheet), "  ")
    elseif shown[sheet.label] == MOST_GROUPS_OF_ROWS + 1 then
      add_lines({ "", "the other groups' rows are in CSV or JSON" }, "")
    end
  end
  return table.concat(lines, "\n")
end

---Refuses a name that promises another kind of file.
---@param path string
---@param kind "svg"|"html"
function report.expect_ending(path, kind)
  local stem, ending = path:match("^(.*[^/])%.(%a%w*)$")
  if ending and ending:lower():gsub("^htm$", "html") ~= kind then
    local message = "a %s is written as %s, so not to %s; name it %s.%s"
    core.fail(
      message:format(kind == "svg" and "plot" or "report", kind:upper(), path, stem, kind),
      "usage"
    )
  end
end

---@param found lumet.Figure[]
---@return string
function report.svg(found)
  if #found == 0 then
    core.fail(
      "there is nothing to draw: that needs groups, an interval, a square matrix, or a result with fields x and y, or edges and counts; try roc_curve, histogram or confusion_matrix"
    )
  end
  return require("lumet.tools.report.svg")(found)
end

return report
