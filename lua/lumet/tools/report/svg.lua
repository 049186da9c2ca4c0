---Figures as one SVG document, a panel for each.
local arrays = require("lumet.tools.report.arrays")
local figures = require("lumet.tools.report.figures")
local text = require("lumet.tools.report.text")

local WIDTH, PANEL, LEFT, TOP, SIDE, TICKS = 680, 470, 100, 50, 360, 4
local COLOURS = { "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000", "#888" }
local ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

---XML must be sound UTF-8, which a file's labels need not be.
---@param words string
---@return string
local function escaped(words)
  local sound = text.plain(words):gsub("[\128-\255]+", function(run)
    return (not utf8 or utf8.len(run)) and not run:find("\239\191[\190\191]") and run or "?"
  end)
  return (sound:gsub("[<>&]", ENTITIES))
end

---@param x number
---@param y number
---@param words string
---@param attributes string?
---@return string
local function label(x, y, words, attributes)
  local element = '<text x="%.1f" y="%.1f" %s>%s</text>'
  return element:format(x, y, attributes or 'text-anchor="middle"', escaped(words))
end

---@param figure lumet.Figure
---@param add fun(element: string)
local function draw_curves(figure, add)
  local bounds, bottom = figure.bounds, TOP + SIDE
  for tick = 0, TICKS do
    local share = tick / TICKS
    local x, y = LEFT + share * SIDE, bottom - share * SIDE
    add(('<path d="M%.1f %dv%dM%d %.1fh%d" stroke="#ddd"/>'):format(x, TOP, SIDE, LEFT, y, SIDE))
    add(label(x, bottom + 18, ("%.3g"):format(bounds[1] * (1 - share) + bounds[2] * share)))
    add(
      label(
        LEFT - 6,
        y + 4,
        ("%.3g"):format(bounds[3] * (1 - share) + bounds[4] * share),
        'text-anchor="end"'
      )
    )
  end
  add(label(LEFT + SIDE / 2, bottom + 40, figure.axes[1]))
  add(
    label(
      -TOP - SIDE / 2,
      LEFT - 55,
      figure.axes[2],
      'text-anchor="middle" transform="rotate(-90)"'
    )
  )
  for number, series in ipairs(figure.series) do
    local points = {}
    for i = 1, #series.x do
      local across, up = figures.place(figure, series, i)
      points[i] = ("%.1f,%.1f"):format(LEFT + across * SIDE, bottom - up * SIDE)
    end
    local line = '<polyline points="%s" stroke="%s" stroke-width="2" fill="%s" fill-opacity="0.2"/>'
    local colour = COLOURS[number]
    add(
      line:format(table.concat(points, " "), colour, figure.axes[1] == "edges" and colour or "none")
    )
    add(label(LEFT + SIDE + 16, TOP + 18 * number, series.name, ('fill="%s"'):format(colour)))
  end
end

---@param matrix lumet.Tensor
---@param classes string[]
---@param add fun(element: string)
local function draw_matrix(matrix, classes, add)
  local side, shares = SIDE / #matrix, arrays.shares(matrix)
  local is_roomy = side > 17
  for row, counts in ipairs(matrix:totable()) do
    local y, name = TOP + (row - 1) * side, tostring(classes[row] or row - 1)
    for column, count in ipairs(counts) do
      local x, depth = LEFT + (column - 1) * side, math.sqrt(shares[row][column])
      local cell =
        '<rect x="%.2f" y="%.2f" width="%.2f" height="%.2f" fill="#08519c" fill-opacity="%.2f"/>'
      add(cell:format(x, y, side, side, 0.04 + 0.96 * depth))
      local ink = ('text-anchor="middle" fill="%s"'):format(depth > 0.6 and "#fff" or "#000")
      add(is_roomy and label(x + side / 2, y + side / 2 + 4, ("%.4g"):format(count), ink) or "")
    end
    if is_roomy or row % 10 == 1 then
      add(label(LEFT - 6, y + side / 2 + 4, name, 'text-anchor="end"'))
      add(label(LEFT + (row - 0.5) * side, TOP + SIDE + 18, name))
    end
  end
end

---@param found lumet.Figure[]
---@return string
return function(found)
  local opening =
    '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">'
  local parts =
    { opening:format(WIDTH, PANEL * #found), '<rect width="100%" height="100%" fill="#fff"/>' }
  local function add(element)
    parts[#parts + 1] = element ~= "" and element or nil
  end
  for i, figure in ipairs(found) do
    add(('<g transform="translate(0 %d)">'):format((i - 1) * PANEL))
    add(label(LEFT, TOP - 18, figure.title, 'font-size="15" font-weight="bold"'))
    if figure.matrix then
      draw_matrix(figure.matrix, figure.classes or {}, add)
    else
      draw_curves(figure, add)
    end
    add("</g>")
  end
  return table.concat(parts, "\n") .. "\n</svg>\n"
end
