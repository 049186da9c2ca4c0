---Figures as one SVG document, with their panels in a grid.
local arrays = require("lumet.tools.report.arrays")
local new_axis = require("lumet.tools.report.axis")
local text = require("lumet.tools.report.text")

local LEFT, TOP, SIDE, TREND_WIDTH = 100, 50, 360, 520
local LETTER, LINE, LONGEST_NAME = 6.8, 18, 36 -- about how wide a letter is, and how high a line

-- Okabe and Ito's colours, which people with any common colour blindness can tell apart. Lines and
-- marks differ in form too, for print in grey.
local COLOURS = { "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000", "#888" }
local DASHES = { "none", "7 3", "2 2", "9 3 2 3" }
local MARKS = {
  "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0",
  "m-3.2-3.2h6.4v6.4h-6.4z",
  "m0-4.4l4.2 7.4h-8.4z",
  "m0-4.4l4.4 4.4-4.4 4.4-4.4-4.4z",
}
local MIDDLE, END, START = 'text-anchor="middle"', 'text-anchor="end"', 'text-anchor="start"'

---One figure. Its frame starts at LEFT and TOP, and what is drawn around that sets its extent.
---@class lumet.Panel
---@field elements string[]
---@field width number Of the frame, as is `height`.
---@field height number
---@field left number
---@field right number
---@field bottom number
local Panel = {}
Panel.__index = Panel

---@param format string
---@param ... any
function Panel:add(format, ...)
  self.elements[#self.elements + 1] = format:format(...)
end

---@param x number
---@param y number
---@param words string
---@param attributes string
function Panel:label(x, y, words, attributes)
  self:add('<text x="%.1f" y="%.1f" %s>%s</text>', x, y, attributes, text.escaped(words))
end

---@param words string
---@return number
local function width_of(words)
  return LETTER * text.width(text.plain(words))
end

---@param share number
---@return number
function Panel:x(share)
  return LEFT + share * self.width
end

---@param share number
---@return number
function Panel:y(share)
  return TOP + (1 - share) * self.height
end

---@alias lumet.Ticks { share: number, label: string }[]

---Labels that would touch are slanted.
---@param ticks lumet.Ticks
---@param title string
---@param has_grid boolean?
function Panel:x_axis(ticks, title, has_grid)
  local base, widest = self:y(0), 0
  for _, tick in ipairs(ticks) do
    widest = math.max(widest, width_of(tick.label))
  end
  local is_slanted = ticks[2] and widest + 6 > (ticks[2].share - ticks[1].share) * self.width
  for _, tick in ipairs(ticks) do
    local x = self:x(tick.share)
    self:add('<path d="M%.1f %.1fv4" stroke="#333"/>', x, base)
    if has_grid then
      self:add('<path d="M%.1f %dV%.1f" stroke="#e6e6e6"/>', x, TOP, base)
    end
    local slant = ('%s transform="rotate(-45 %.1f %.1f)"'):format(END, x + 3, base + 15)
    self:label(
      is_slanted and x + 3 or x,
      base + (is_slanted and 15 or LINE),
      tick.label,
      is_slanted and slant or MIDDLE
    )
  end
  self.left = math.min(self.left, is_slanted and LEFT - 0.71 * widest or LEFT)
  self.right = math.max(self.right, self:x(1) + (is_slanted and 0 or widest / 2))
  self.bottom = base + 40 + (is_slanted and 0.71 * widest - 4 or 0)
  self:label(self:x(0.5), self.bottom, title, MIDDLE .. ' font-size="13"')
end

---@param ticks lumet.Ticks
---@param title string
---@param has_grid boolean?
function Panel:y_axis(ticks, title, has_grid)
  local widest = 0
  for _, tick in ipairs(ticks) do
    local y = self:y(tick.share)
    self:add('<path d="M%d %.1fh-4" stroke="#333"/>', LEFT, y)
    if has_grid then
      self:add('<path d="M%d %.1fh%.1f" stroke="#e6e6e6"/>', LEFT, y, self.width)
    end
    self:label(LEFT - 8, y + 4, tick.label, END)
    widest = math.max(widest, width_of(tick.label))
  end
  local x, most = LEFT - widest - 22, math.floor((self.height + 80) / LETTER)
  self:label(
    -self:y(0.5),
    x,
    text.shortened(title, most),
    MIDDLE .. ' font-size="13" transform="rotate(-90)"'
  )
  self.left = math.min(self.left, x - 12)
end

---@param number integer
---@param x number
---@param y number
function Panel:mark(number, x, y)
  local colour = COLOURS[(number - 1) % #COLOURS + 1]
  self:add('<path d="M%.1f %.1f%s" fill="%s"/>', x, y, MARKS[(number - 1) % #MARKS + 1], colour)
end

---@param number integer
---@param is_solid boolean?
---@return string attributes
local function stroke(number, is_solid)
  local colour, dashes =
    COLOURS[(number - 1) % #COLOURS + 1], DASHES[is_solid and 1 or (number - 1) % #DASHES + 1]
  return ('stroke="%s" stroke-width="1.8" stroke-dasharray="%s"'):format(colour, dashes)
end

---Under the frame, where it covers no data.
---@param figure lumet.Figure
function Panel:legend(figure)
  local x = math.huge
  for i, series in ipairs(figure.series) do
    local name, number =
      text.shortened(series.name, LONGEST_NAME), i + (figure.style.first_colour or 1) - 1
    if name ~= "" then
      if x + 30 + width_of(name) > self:x(1) then
        x, self.bottom = LEFT, self.bottom + LINE + (i == 1 and 6 or 0)
      end
      if figure.kind == "curves" then
        self:add('<path d="M%.1f %.1fh24" %s/>', x, self.bottom - 4, stroke(number))
      end
      if figure.kind ~= "curves" or figure.style.has_marks then
        self:mark(number, x + (figure.kind == "curves" and 12 or 20), self.bottom - 4)
      end
      self:label(x + 30, self.bottom, name, START)
      x = x + 44 + width_of(name)
    end
  end
end

---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
function Panel:guide(x1, y1, x2, y2)
  local line = '<path class="guide" d="M%.1f %.1fL%.1f %.1f" stroke="#777" stroke-dasharray="4 4"/>'
  self:add(line, self:x(x1), self:y(y1), self:x(x2), self:y(y2))
end

---Names, evenly spaced along an axis. Of very many, some are left out.
---@param names string[]
---@param most integer
---@param is_downwards boolean?
---@return lumet.Ticks
local function named_ticks(names, most, is_downwards)
  local ticks = {}
  for i = 1, #names, math.ceil(#names / most) do
    local share = (i - 0.5) / #names
    ticks[#ticks + 1] = {
      share = is_downwards and 1 - share or share,
      label = text.shortened(names[i], LONGEST_NAME),
    }
  end
  return ticks
end

---@type table<string, fun(panel: lumet.Panel, figure: lumet.Figure)>
local DRAW = {}

function DRAW.curves(panel, figure)
  local bounds, style = figure.bounds, figure.style
  local across, up = new_axis(bounds[1], bounds[2]), new_axis(bounds[3], bounds[4])
  panel:x_axis(across.ticks, figure.titles[1], true)
  panel:y_axis(up.ticks, figure.titles[2], true)
  if style.has_diagonal then
    panel:guide(0, 0, 1, 1)
  end
  for number, series in ipairs(figure.series) do
    local points = {}
    for i = 1, #series.x do
      local x, y = panel:x(across.share(series.x[i])), panel:y(up.share(series.y[i]))
      points[i] = ("%.1f,%.1f"):format(x, y)
      if figure.kind == "points" then
        panel:add(
          '<circle cx="%.1f" cy="%.1f" r="2.5" fill="%s" fill-opacity="0.45"/>',
          x,
          y,
          COLOURS[number]
        )
      elseif style.has_marks or #series.x == 1 then
        panel:mark(number, x, y)
      end
    end
    if figure.kind == "curves" then
      local line =
        '<polyline points="%s" %s stroke-linejoin="round" fill="%s" fill-opacity="0.15"/>'
      panel:add(
        line,
        table.concat(points, " "),
        stroke(number),
        style.is_filled and COLOURS[number] or "none"
      )
    end
  end
end
DRAW.points = DRAW.curves

---@param count number
---@return string
local function short(count)
  return count % 1 == 0 and count < 1e6 and text.number(count) or ("%.2g"):format(count)
end

function DRAW.matrix(panel, figure)
  local matrix, names = assert(figure.matrix), {}
  local side, shares, widest = SIDE / #matrix, arrays.shares(matrix), 0
  local all = matrix:totable()
  for row, counts in ipairs(all) do
    names[row] = tostring(figure.names and figure.names[row] or row - 1)
    for _, count in ipairs(counts) do
      widest = math.max(widest, #short(count))
    end
  end
  local size = math.min(13, 1.6 * side / widest)
  for row, counts in ipairs(all) do
    for column, count in ipairs(counts) do
      local x, y, depth =
        LEFT + (column - 1) * side, TOP + (row - 1) * side, math.sqrt(shares[row][column])
      local cell =
        '<rect x="%.2f" y="%.2f" width="%.2f" height="%.2f" fill="#08519c" fill-opacity="%.2f"/>'
      if count > 0 then
        panel:add(cell, x, y, side, side, 0.04 + 0.96 * depth)
      end
      if size >= 7 then
        local ink = ('%s font-size="%.1f" fill="%s"'):format(
          MIDDLE,
          size,
          depth > 0.65 and "#fff" or count > 0 and "#000" or "#999"
        )
        panel:label(x + side / 2, y + side / 2 + size / 3, short(count), ink)
      end
    end
  end
  panel:x_axis(named_ticks(names, 25), figure.titles[1])
  panel:y_axis(named_ticks(names, 25, true), figure.titles[2])
  panel.bottom = panel.bottom + LINE
  panel:label(
    panel:x(0.5),
    panel.bottom,
    "shaded by share of the row",
    MIDDLE .. ' fill="#666" font-size="11"'
  )
end

---Places go down the side, where long names can be read; times and bins go along the bottom.
function DRAW.intervals(panel, figure)
  local names, style, count = assert(figure.names), figure.style, #figure.series
  local margin = (figure.bounds[2] / 2 - figure.bounds[1] / 2) / 25
  local axis = new_axis(
    figure.bounds[1] - (figure.bounds[1] == 0 and not style.reference and 0 or margin),
    figure.bounds[2] + (figure.bounds[2] == 1 and 0 or margin)
  )
  local function point(value, place)
    local share = (place - 0.5) / #names
    if style.is_trend then
      return panel:x(share), panel:y(axis.share(value))
    end
    return panel:x(axis.share(value)), panel:y(1 - share)
  end
  if style.is_trend then
    panel.width, panel.height = TREND_WIDTH, 260
    panel:x_axis(named_ticks(names, 20), figure.titles[2])
    panel:y_axis(axis.ticks, figure.titles[1], true)
  else
    local slots = count + (style.first_colour or 1) - 1 -- so that it lines up with the models' panel
    panel.height = math.max(60, #names * (14 + 7 * slots))
    for place = 2, count > 1 and #names or 0, 2 do
      local band = '<rect x="%d" y="%.1f" width="%d" height="%.1f" fill="#f4f4f4"/>'
      panel:add(band, LEFT, panel:y(1 - (place - 1) / #names), SIDE, panel.height / #names)
    end
    panel:x_axis(axis.ticks, figure.titles[1], true)
    panel:y_axis(named_ticks(names, #names, true), figure.titles[2])
  end
  if style.reference then
    local at = axis.share(style.reference)
    panel:guide(
      style.is_trend and 0 or at,
      style.is_trend and at or 0,
      style.is_trend and 1 or at,
      style.is_trend and at or 1
    )
  end
  for i, series in ipairs(figure.series) do
    local number, shift, path =
      i + (style.first_colour or 1) - 1, (i - (count + 1) / 2) * 0.6 / count, {}
    for k, place in ipairs(series.y) do
      local x, y = point(series.x[k], place + shift)
      local x1, y1 = point(series.low[k], place + shift)
      local x2, y2 = point(series.high[k], place + shift)
      if series.low[k] < series.high[k] then
        panel:add(
          '<path class="interval" d="M%.1f %.1fL%.1f %.1f" %s/>',
          x1,
          y1,
          x2,
          y2,
          stroke(number, true)
        )
      end
      panel:mark(number, x, y)
      local is_next = series.y[k - 1] == place - 1 and names[place] ~= text.MISSING
      path[k] = ("%s%.1f %.1f"):format(is_next and "L" or "M", x, y)
    end
    if style.is_trend then
      panel:add(
        '<path d="%s" %s stroke-opacity="0.4" fill="none"/>',
        table.concat(path),
        stroke(number, true)
      )
    end
  end
end

---@param figure lumet.Figure
---@return lumet.Panel
local function drawn(figure)
  local panel =
    setmetatable({ elements = {}, width = SIDE, height = SIDE, left = LEFT, right = 0 }, Panel)
  DRAW[figure.kind](panel, figure)
  panel:add(
    '<path d="M%d %dv%.1fh%.1f" stroke="#333" fill="none"/>',
    LEFT,
    TOP,
    panel.height,
    panel.width
  )
  panel:legend(figure)
  if figure.note then
    panel.bottom = panel.bottom + LINE
    panel:label(panel:x(0.5), panel.bottom, figure.note, MIDDLE .. ' fill="#666" font-size="11"')
  end
  local title = text.shortened(figure.title, 70)
  panel:label(LEFT, TOP - 14, title, 'font-size="14" font-weight="bold"')
  panel.right = math.max(panel.right, LEFT + 1.25 * width_of(title))
  return panel
end

---@param found lumet.Figure[]
---@return string
return function(found)
  local GAP, panels, parts = 16, {}, {}
  local columns = #found == 4 and 2 or math.min(#found, 3)
  local lefts, rights, bottoms, titles = {}, {}, {}, {}
  for i, figure in ipairs(found) do
    local panel, column, row = drawn(figure), (i - 1) % columns + 1, math.ceil(i / columns)
    lefts[column], rights[column] =
      math.min(lefts[column] or LEFT, panel.left), math.max(rights[column] or 0, panel.right)
    panels[i], bottoms[row], titles[i] =
      panel, math.max(bottoms[row] or 0, panel.bottom), figure.title
  end
  local x, y, width = 0, 0, 0
  for i, panel in ipairs(panels) do
    local column, row = (i - 1) % columns + 1, math.ceil(i / columns)
    x, y = column == 1 and 0 or x, y + (column == 1 and row > 1 and bottoms[row - 1] or 0)
    local opening = ('<g transform="translate(%.0f %.0f)">'):format(
      x + GAP - lefts[column],
      y - GAP / 2
    )
    parts[i] = opening .. "\n" .. table.concat(panel.elements, "\n") .. "\n</g>"
    x = x + rights[column] - lefts[column] + 2 * GAP
    width = math.max(width, x)
  end
  local height = y + bottoms[#bottoms] + GAP / 2
  local document = '<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0f %.0f" role="img" aria-label="%s"'
    .. ' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#111">\n<rect width="100%%" height="100%%" fill="#fff"/>\n%s\n</svg>\n'
  return document:format(
    width,
    height,
    width,
    height,
    text.escaped(table.concat(titles, "; ")),
    table.concat(parts, "\n")
  )
end
