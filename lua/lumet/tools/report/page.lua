---Results, plots and worst rows as one HTML page. It has no script, and loads nothing.
local cells = require("lumet.tools.report.cells")
local core = require("lumet.core")
local figures = require("lumet.tools.report.figures")
local findings = require("lumet.tools.report.findings")
local sheets = require("lumet.tools.report.sheets")
local svg = require("lumet.tools.report.svg")
local text = require("lumet.tools.report.text")

local escaped = text.escaped

local MOST_ROWS, MOST_ELEMENTS, MOST_FIGURES, MOST_OPEN = 2000, 100, 48, 3

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>$title</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #111; background: #fff; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: .3rem; overflow-wrap: anywhere; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #ccc; }
h3, summary { font-size: 1rem; font-weight: 600; margin: 1.2rem 0 .3rem; }
code, .note, footer { color: #555; overflow-wrap: anywhere; }
.note { margin: .3rem 0; }
.sheet { overflow: auto; max-height: 40rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #e4e4e4; text-align: right; vertical-align: top; white-space: nowrap; }
th { position: sticky; top: 0; background: #f3f4f6; }
.text { text-align: left; }
.long { white-space: pre-wrap; min-width: 16rem; overflow-wrap: anywhere; }
.plots { display: flex; flex-wrap: wrap; gap: .5rem; align-items: start; }
svg { max-width: 100%; height: auto; }
.passed, .failed { padding: .4rem .8rem; margin: .3rem 0; border-left: 4px solid; }
.passed { border-color: #009e73; background: #eaf7f2; }
.failed { border-color: #d55e00; background: #fdf0e7; }
footer { margin-top: 3rem; font-size: .85rem; }
@media print { .sheet { max-height: none; overflow: visible; } svg, tr { break-inside: avoid; } }
</style>
</head>
<body>
<h1>$title</h1>]]

---@param sheet lumet.Sheet
---@return string
local function as_table(sheet)
  local is_left, lines = cells.on_left(sheet), { '<div class="sheet"><table>' }
  for at = 0, math.min(#sheet.rows, MOST_ROWS) do
    local row, tag = {}, at == 0 and "th" or "td"
    for i in ipairs(sheet.header) do
      local words = cells.readable((sheet.rows[at] or sheet.header)[i])
      local class = is_left[i] and (#words > 30 and ' class="text long"' or ' class="text"') or ""
      row[i] = ("<%s%s>%s</%s>"):format(
        tag,
        class,
        words:gsub("\r\n", "\n"):gsub("[^\n\t]+", escaped),
        tag
      )
    end
    lines[#lines + 1] = "<tr>" .. table.concat(row) .. "</tr>"
  end
  lines[#lines + 1] = "</table></div>"
  local cut = #sheet.rows > MOST_ROWS
    and ("the first %d rows of %d; CSV has them all"):format(MOST_ROWS, #sheet.rows)
  for _, note in ipairs({ sheet.note or cut or nil, sheet.note and cut or nil }) do
    lines[#lines + 1] = ('<p class="note">%s</p>'):format(escaped(note))
  end
  return table.concat(lines, "\n")
end

---Plain numbers share a table. Curves and matrices are left to the plots.
---@param view lumet.View
---@return lumet.Sheet[]
local function result_sheets(view)
  local plain, found = { header = { "metric", "value" }, rows = {} }, {}
  for _, label in ipairs(view.labels) do
    local only = { labels = { label }, results = view.results, better = {}, headings = {} }
    local is_drawn = figures.find(only)[1] ~= nil
    for _, measure in ipairs(findings.shown(view, label)) do
      local line = measure.lines[#measure.lines]
      local value = line.value or line.model
      if not measure.is_array and line.value and not (line.low or line.rows) then
        table.insert(plain.rows, { measure.name, value })
      elseif not measure.is_array then
        found[#found + 1] = sheets.of_measure(view, measure)
      elseif not is_drawn and core.methods.size(value) <= MOST_ELEMENTS then
        measure.lines = sheets.elements(view, measure)
        found[#found + 1] = sheets.of_measure(view, measure)
      elseif not is_drawn then
        table.insert(
          plain.rows,
          { measure.name, ("%d numbers, which CSV or JSON has"):format(core.methods.size(value)) }
        )
      end
    end
  end
  if plain.rows[1] then
    table.insert(found, 1, plain)
  end
  return found
end

---@class lumet.PageSettings
---@field command string? That made the results.
---@field checks lumet.Check[]?
---@field warnings string[]?

---@param view lumet.View
---@param settings lumet.PageSettings
---@return string
return function(view, settings)
  local title = table.concat(view.labels, ", ")
  local parts = { (HEAD:gsub("%$(%a+)", { title = escaped(title ~= "" and title or "Results") })) }
  local function add(format, ...)
    parts[#parts + 1] = format:format(...)
  end
  local function section(heading, items)
    parts[#parts + 1] = items[1] and ("<h2>%s</h2>"):format(heading) or nil
    return ipairs(items)
  end
  if settings.command then
    add("<p><code>%s</code></p>", escaped(settings.command))
  end
  for _, check in section("Requirements", settings.checks or {}) do
    local outcome = check.failures[1] and "failed" or "passed"
    add('<p class="%s"><b>%s:</b> %s', outcome, outcome, escaped(check.text))
    for i = 1, math.min(#check.failures, MOST_ELEMENTS) do
      add("<br>%s", escaped(check.failures[i]))
    end
    add("</p>")
  end
  for _, sheet in section("Results", result_sheets(view)) do
    add(
      "%s%s",
      sheet.title and ("<h3>%s</h3>\n"):format(escaped(sheet.title)) or "",
      as_table(sheet)
    )
  end
  for _, warning in section("Warnings", settings.warnings or {}) do
    add('<p class="note">%s</p>', escaped(warning))
  end
  local drawn = figures.find(view, true)
  for i, figure in section("Plots", drawn) do
    add(
      "%s%s%s",
      i == 1 and '<div class="plots">\n' or "",
      i <= MOST_FIGURES and svg({ figure }) or "",
      i == #drawn and "</div>" or ""
    )
  end
  if #drawn > MOST_FIGURES then
    add('<p class="note">the first %d plots of %d</p>', MOST_FIGURES, #drawn)
  end
  local shown = {}
  for _, sheet in section("Worst rows", sheets.worst(view)) do
    shown[sheet.label] = (shown[sheet.label] or 0) + 1
    local state = shown[sheet.label] <= MOST_OPEN and " open" or ""
    add(
      "<details%s><summary>%s</summary>\n%s</details>",
      state,
      escaped(sheet.title),
      as_table(sheet)
    )
  end
  add("<footer>Made by lumet %s.</footer>\n</body>\n</html>\n", core.version)
  return table.concat(parts, "\n")
end
