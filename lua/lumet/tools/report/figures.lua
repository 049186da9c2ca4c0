---Finds what can be drawn in results.
local arrays = require("lumet.tools.report.arrays")
local core = require("lumet.core")
local findings = require("lumet.tools.report.findings")
local intervals = require("lumet.tools.report.intervals")
local text = require("lumet.tools.report.text")

local ops = core.methods

local MOST_POINTS, MOST_CLASSES, MOST_SERIES = 2000, 100, 8
local UNIT = { 0, 1, 0, 1 }

-- A table of results is a curve if it has both of a pair of these fields.
local CURVES = {
  { "x", "y", titles = { "x", "y" } },
  {
    "fpr",
    "tpr",
    titles = { "False positive rate", "True positive rate" },
    spans = UNIT,
    has_diagonal = true,
  },
  { "fpr", "fnr", titles = { "False positive rate", "False negative rate" }, spans = UNIT },
  { "recall", "precision", titles = { "Recall", "Precision" }, spans = UNIT },
  {
    "confidence",
    "frequency",
    titles = { "Predicted probability", "Observed frequency" },
    spans = UNIT,
    has_diagonal = true,
    has_marks = true,
  },
  { "thresholds", "score", titles = { "Threshold", "Score" } },
  { "edges", "counts", titles = { "Value", "Count" }, is_filled = true },
}

---@class lumet.Series
---@field name string
---@field x number[]
---@field y number[]
---@field low number[]? In a figure of intervals, their ends.
---@field high number[]?

---@class lumet.Figure
---@field kind "curves"|"points"|"matrix"|"intervals"
---@field title string
---@field axes string[] Short names of x and y,
---@field titles string[] and the titles for them.
---@field series lumet.Series[]
---@field bounds number[] The least and greatest x, then y.
---@field style table For curves, their entry in the list above.
---@field note string?
---@field matrix lumet.Tensor?
---@field names string[]? Of a matrix's rows and columns, or of the places that intervals have.

local figures = {}

---@param x any
---@return boolean
local function is_line(x)
  return type(x) == "userdata" and x:ndim() == 1 and #x > 0
end

---@param fields table
---@return table? curve
---@return lumet.Tensor? x
---@return lumet.Tensor? y
local function curve_in(fields)
  for _, curve in ipairs(CURVES) do
    local x, y = fields[curve[1]], fields[curve[2]]
    local is_pair = is_line(x) and is_line(y)
    if is_pair and curve.is_filled and #x == #y + 1 then -- the outline of the bars
      local heights = ops.stack({ y, y }, 1):flatten():pad({ { 1, 1 } })
      return curve, ops.stack({ x, x }, 1):flatten(), heights
    elseif is_pair and #x == #y and not fields.support then -- which is a report by class
      return curve, x, y
    end
  end
end

---@param title string
---@param style table
---@return lumet.Figure
local function new_figure(title, style)
  local spans = style.spans or { math.huge, -math.huge, math.huge, -math.huge }
  local figure =
    { kind = "curves", title = title, axes = style, titles = style.titles, style = style }
  figure.series, figure.bounds = {}, { spans[1], spans[2], spans[3], spans[4] }
  return figure
end

---@param figure lumet.Figure
---@param name string
---@param x lumet.Tensor
---@param y lumet.Tensor
local function add_series(figure, name, x, y)
  local finite = x:isfinite():logical_and(y:isfinite())
  x, y = x:filter(finite):astype("float64"), y:filter(finite):astype("float64")
  if #x == 0 then
    return
  end
  local bounds = figure.bounds
  bounds[1], bounds[2] = math.min(bounds[1], x:min()), math.max(bounds[2], x:max())
  bounds[3], bounds[4] = math.min(bounds[3], y:min()), math.max(bounds[4], y:max())
  if figure.style[1] == "x" and #x > 2 and x:diff():min() < 0 and x:diff():max() > 0 then
    figure.kind = "points" -- a line that went to and fro would be a scribble
  end
  local count = math.min(#x, MOST_POINTS)
  local kept = (core.iota(count, 0) * (#x - 1) / math.max(count - 1, 1)):round()
  if figure.kind == "points" and count < #x then
    kept = core.random(#x, 0):argsort():slice(0, 0, count)
    figure.note = ("a sample of %d points from %d"):format(count, #x)
  end
  table.insert(
    figure.series,
    { name = name, x = x:take(kept):totable(), y = y:take(kept):totable() }
  )
end

---@param figure lumet.Figure
---@return lumet.Figure? # With some room along each axis, unless it is empty.
local function finished(figure)
  local bounds = figure.bounds
  for i = 1, #bounds, 2 do
    local margin = bounds[i] == bounds[i + 1] and math.max(math.abs(bounds[i]), 1) / 2 or 0
    bounds[i], bounds[i + 1] = bounds[i] - margin, bounds[i + 1] + margin
  end
  return (figure.matrix or figure.series[1]) and figure or nil
end

---@param ... string?
---@return string # Those that are not empty.
local function phrase(...)
  local words = {}
  for i = 1, select("#", ...) do
    local word = select(i, ...)
    words[#words + 1] = word ~= "" and word or nil
  end
  return table.concat(words, ", ")
end

---Curves of one kind share a figure, as those of several groups or of two models do.
---@param view lumet.View
---@param label string
---@return lumet.Figure[]
local function curves_and_matrices(view, label)
  local found, open = {}, {}
  local function search(value, name, path)
    local curve, x, y = curve_in(type(value) == "table" and value or {})
    if arrays.is_table_of_counts(value, MOST_CLASSES) then
      local is_confusion = label == ""
        or label:find("confusion")
        or value:eq(value:round()):all() == 1
      local figure = new_figure(
        phrase(label, name),
        { titles = is_confusion and { "Predicted", "True" } or { "Column", "Row" } }
      )
      figure.kind, figure.matrix = "matrix", value
      figure.names = findings.classes(view, { label = label, path = path }, value)
      found[#found + 1] = figure
    elseif curve and x and y then
      if not open[curve] or #open[curve].series == MOST_SERIES then
        open[curve] = new_figure(label, curve)
        found[#found + 1] = open[curve]
      end
      add_series(open[curve], name, x, y)
    elseif type(value) == "table" then
      for _, key in ipairs(text.keys(value)) do
        path[#path + 1] = key
        search(value[key], phrase(name, tostring(key)), path)
        path[#path] = nil
      end
    end
  end
  local parts, keys = findings.parts(view, label)
  table.insert(parts, 1, table.remove(parts))
  for _, part in ipairs(parts) do
    local name = part.group and table.concat(part.group, ", ") or keys[1] and "all"
    search(part.found.value or part.found.model, phrase(name, part.found.model and "model"), {})
    for _, side in ipairs(part.found.model and findings.sides(view, part.found) or {}) do
      search(
        side.found.baseline,
        phrase(name, side.against or view.plan and view.plan.baselines[1] or "baseline"),
        {}
      )
    end
  end
  return found
end

---@param view lumet.View
---@param has_intervals boolean? Whether to draw numbers too: by group, by class or with an interval.
---@return lumet.Figure[]
function figures.find(view, has_intervals)
  local found = {}
  for _, label in ipairs(view.labels) do
    local own = curves_and_matrices(view, label)
    for _, figure in ipairs(has_intervals and not own[1] and intervals(view, label) or own) do
      found[#found + 1] = finished(figure)
    end
  end
  return found
end

---A figure of y against x.
---@param x lumet.Tensor
---@param y lumet.Tensor
---@param titles string[]
---@param kind "curves"|"points" A curve that goes to and fro becomes points anyway.
---@return lumet.Figure?
function figures.of_pair(x, y, titles, kind)
  if x:size() ~= y:size() then
    core.fail(("x has %d values, but y has %d"):format(x:size(), y:size()), "shape")
  end
  local is_prediction = titles[1] == "y_true" and titles[2] == "y_pred"
    or titles[1] == "y_pred" and titles[2] == "y_true"
  local figure = new_figure("", { "x", "y", titles = titles, has_diagonal = is_prediction })
  figure.kind, figure.axes = kind, titles
  add_series(figure, "", x:flatten(), y:flatten())
  if is_prediction then
    local low, high =
      math.min(figure.bounds[1], figure.bounds[3]), math.max(figure.bounds[2], figure.bounds[4])
    figure.bounds = { low, high, low, high }
  end
  return finished(figure)
end

---Where a value lies, from 0 to 1.
---@param value number
---@param least number
---@param most number
---@return number
function figures.share(value, least, most)
  return (value / 2 - least / 2) / (most / 2 - least / 2) -- halved, so that no difference overflows
end

---Where a point lies along each axis.
---@param figure lumet.Figure
---@param series lumet.Series
---@param i integer
---@return number across
---@return number up
function figures.place(figure, series, i)
  local bounds = figure.bounds
  return figures.share(series.x[i], bounds[1], bounds[2]),
    figures.share(series.y[i], bounds[3], bounds[4])
end

return figures
