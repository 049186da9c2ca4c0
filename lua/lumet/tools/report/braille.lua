---Curves and points in the terminal, in braille characters, each of which holds 2 by 4 dots.
local figures = require("lumet.tools.report.figures")
local text = require("lumet.tools.report.text")

local COLUMNS, ROWS = 56, 14
local DOTS = { { 1, 2, 4, 64 }, { 8, 16, 32, 128 } }
local COLOURS = { 34, 31, 32, 35, 36, 33, 94, 91 }

---@alias lumet.Canvas table<integer, { bits: integer, series: integer }>

---@param canvas lumet.Canvas
---@param across number
---@param up number
---@param series integer
local function mark(canvas, across, up, series)
  local x, y =
    math.floor(across * (2 * COLUMNS - 1) + 0.5), math.floor((1 - up) * (4 * ROWS - 1) + 0.5)
  local at, dot = math.floor(y / 4) * COLUMNS + math.floor(x / 2), DOTS[x % 2 + 1][y % 4 + 1]
  local bits = canvas[at] and canvas[at].bits or 0
  canvas[at] = { bits = bits % (2 * dot) < dot and bits + dot or bits, series = series }
end

---@param figure lumet.Figure
---@param first integer
---@param last integer
---@return lumet.Canvas
local function painted(figure, first, last)
  local canvas = {}
  for number = first, last do
    local series = figure.series[number]
    for i = 1, #series.x do
      local x0, y0 =
        figures.place(figure, series, figure.kind == "points" and i or math.max(i - 1, 1))
      local x1, y1 = figures.place(figure, series, i)
      local steps =
        math.ceil(math.max(math.abs(x1 - x0) * 2 * COLUMNS, math.abs(y1 - y0) * 4 * ROWS, 1))
      for step = 0, steps do
        mark(canvas, x0 + (x1 - x0) * step / steps, y0 + (y1 - y0) * step / steps, number)
      end
    end
  end
  return canvas
end

---@param piece string
---@param series integer|false
---@return string
local function coloured(piece, series)
  return series and ("\27[%dm%s\27[0m"):format(COLOURS[series], piece) or piece
end

---@param figure lumet.Figure
---@param canvas lumet.Canvas
---@param colour boolean?
---@param lines string[] To add to.
local function add_frame(figure, canvas, colour, lines)
  local ticks = {}
  for i, bound in ipairs(figure.bounds) do
    ticks[i] = ("%.4g"):format(bound + 0)
  end
  local across, up = text.plain(figure.axes[1]), text.plain(figure.axes[2])
  local sides = { ticks[4], [ROWS / 2] = up, [ROWS] = ticks[3] }
  local margin = math.max(#ticks[3], #ticks[4], #up)
  for row = 1, ROWS do
    local cells = {}
    for column = 1, COLUMNS do
      local cell = canvas[(row - 1) * COLUMNS + column - 1]
      local character = cell
        and string.char(0xE2, 0xA0 + math.floor(cell.bits / 64), 0x80 + cell.bits % 64)
      cells[column] = character and coloured(character, colour and cell.series or false) or " "
    end
    lines[#lines + 1] = text.padded(sides[row] or "", margin)
      .. " │"
      .. table.concat(cells):gsub(" +$", "")
  end
  local middle = math.floor((COLUMNS + #across) / 2)
  lines[#lines + 1] = (" "):rep(margin) .. " └" .. ("─"):rep(COLUMNS)
  lines[#lines + 1] = (" "):rep(margin + 2)
    .. ticks[1]
    .. text.padded(across, middle - #ticks[1])
    .. text.padded(ticks[2], COLUMNS - middle)
end

---Without colour, each series has a frame of its own.
---@param figure lumet.Figure
---@param colour boolean?
---@return string[] lines
return function(figure, colour)
  local lines, count = {}, #figure.series
  for first = 1, colour and 1 or count do
    local last, heading = colour and count or first, text.plain(figure.title)
    for number = first, last do
      local name = text.plain(figure.series[number].name)
      heading = name == "" and heading
        or heading .. "  " .. coloured(name, colour and number or false)
    end
    lines[#lines + 1], lines[#lines + 2] = "", heading
    add_frame(figure, painted(figure, first, last), colour, lines)
  end
  return lines
end
