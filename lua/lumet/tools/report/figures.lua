---Finds what can be drawn in a result.
local arrays = require("lumet.tools.report.arrays")
local core = require("lumet.core")
local text = require("lumet.tools.report.text")

local ops = core.methods

local MOST_POINTS, MOST_CLASSES, MOST_SERIES = 2000, 100, 8

-- A table of results is a curve if it has both of a pair of these fields.
local AXES = {
  { "x", "y" },
  { "fpr", "tpr" },
  { "fpr", "fnr" },
  { "recall", "precision" },
  { "confidence", "frequency" },
  { "thresholds", "score" },
  { "edges", "counts" },
}

---@class lumet.Series
---@field name string
---@field x number[]
---@field y number[]

---@class lumet.Figure
---@field classes string[]? The names of a matrix's rows and columns.
---@field title string
---@field axes string[]? The names of x and y. Without them, it is a matrix.
---@field series lumet.Series[]
---@field bounds number[] The least and greatest x, then y.
---@field matrix lumet.Tensor?

local figures = {}

---@param x any
---@return boolean
local function is_line(x)
  return type(x) == "userdata" and x:ndim() == 1 and #x > 0
end

---@param fields table
---@return string[]? axes
---@return lumet.Tensor? x
---@return lumet.Tensor? y
local function curve_in(fields)
  for _, axes in ipairs(AXES) do
    local x, y = fields[axes[1]], fields[axes[2]]
    local is_pair = is_line(x) and is_line(y)
    if is_pair and axes[1] == "edges" and #x == #y + 1 then -- the outline of the bars
      local heights = ops.stack({ y, y }, 1):flatten():pad({ { 1, 1 } })
      return axes, ops.stack({ x, x }, 1):flatten(), heights
    elseif is_pair and #x == #y and not fields.support then -- which is a report by class
      return axes, x, y
    end
  end
end

---@param figure lumet.Figure
---@param name string
---@param x lumet.Tensor
---@param y lumet.Tensor
local function add_series(figure, name, x, y)
  local finite = x:isfinite():logical_and(y:isfinite())
  x, y = x:filter(finite), y:filter(finite)
  if #x == 0 then
    return
  end
  local bounds = figure.bounds
  bounds[1], bounds[2] = math.min(bounds[1], x:min()), math.max(bounds[2], x:max())
  bounds[3], bounds[4] = math.min(bounds[3], y:min()), math.max(bounds[4], y:max())
  local count = math.min(#x, MOST_POINTS)
  local kept = (core.iota(count, 0) * (#x - 1) / math.max(count - 1, 1)):round()
  table.insert(
    figure.series,
    { name = name, x = x:take(kept):totable(), y = y:take(kept):totable() }
  )
end

---@param value any
---@param title string
---@param path string
---@param found lumet.Figure[]
local function search(value, title, path, found)
  if arrays.is_table_of_counts(value, MOST_CLASSES) then
    found[#found + 1] = { title = title .. path, matrix = value, series = {}, bounds = {} }
  elseif type(value) == "table" then
    local axes, x, y = curve_in(value)
    local last = found[#found]
    if
      axes
      and not (last and last.title == title and last.axes == axes and #last.series < MOST_SERIES)
    then
      local far = math.huge
      found[#found + 1] =
        { title = title, axes = axes, series = {}, bounds = { far, -far, far, -far } }
    end
    if axes and x and y then
      return add_series(found[#found], path:sub(2), x, y)
    end
    for _, key in ipairs(text.keys(value)) do
      local is_bound = (key == "low" or key == "high" or key == "difference")
        and (value.value or value.model)
      if not is_bound then
        local step = (key == "by" or key == "value") and "" or " " .. text.plain(key)
        search(value[key], title, path .. step, found)
      end
    end
  end
end

---Curves of one kind share a figure, as those of several groups or of two models do.
---@param title string
---@param result any
---@param found? lumet.Figure[] To add to.
---@return lumet.Figure[]
function figures.find(title, result, found)
  local all = {}
  found = found or {}
  search(result, text.plain(title), "", all)
  for _, figure in ipairs(all) do
    local bounds = figure.bounds
    for i = 1, #bounds, 2 do
      local margin = bounds[i] == bounds[i + 1] and math.max(math.abs(bounds[i]), 1) / 2 or 0
      bounds[i], bounds[i + 1] = bounds[i] - margin, bounds[i + 1] + margin
    end
    found[#found + 1] = (figure.matrix or figure.series[1]) and figure or nil
  end
  return found
end

---Where a point lies, from 0 to 1 along each axis.
---@param figure lumet.Figure
---@param series lumet.Series
---@param i integer
---@return number across
---@return number up
function figures.place(figure, series, i)
  local function share(value, least, most) -- halved, so that no difference overflows
    return (value / 2 - least / 2) / (most / 2 - least / 2)
  end
  local bounds = figure.bounds
  return share(series.x[i], bounds[1], bounds[2]), share(series.y[i], bounds[3], bounds[4])
end

return figures
