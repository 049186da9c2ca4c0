---Arrays in a report: cut short if they are long, and shaded if they are a table of counts.
local text = require("lumet.tools.report.text")

local LONGEST_IN_FULL, EDGE = 20, 4
local SHADES = { 255, 195, 153, 117, 75, 33, 26, 19 } -- xterm's, from white to dark blue

local arrays = {}

---@param length integer
---@return (integer|false)[] positions With false for the gap in the middle of a long axis.
local function shown(length)
  local positions, is_cut = {}, length > LONGEST_IN_FULL
  for i = 1, is_cut and 2 * EDGE + 1 or length do
    positions[i] = (not is_cut or i <= EDGE) and i - 1 or i > EDGE + 1 and length - 2 * EDGE - 2 + i
  end
  return positions
end

---@param x lumet.Tensor
---@param rows string[][] To add to.
local function add_rows(x, rows)
  if x:ndim() == 1 then
    local row = { "" }
    for i, position in ipairs(shown(#x)) do
      row[i + 1] = position and text.number(x[position]) or "..."
    end
    rows[#rows + 1] = row
    return
  end
  for i, position in ipairs(shown(#x)) do
    rows[#rows + 1] = i > 1 and x:ndim() > 2 and {} or nil
    if position then
      add_rows(x[position], rows)
    else
      rows[#rows + 1] = { "", "..." }
    end
  end
end

---@param rows string[][] Of numbers, each after an empty cell.
---@param names string[]
---@param has_named_rows boolean
local function add_names(rows, names, has_named_rows)
  local heading = { "" }
  for i, position in ipairs(shown(#names)) do
    heading[i + 1] = position and text.plain(names[position + 1]) or "..."
    if has_named_rows and position then
      rows[i][1] = heading[i + 1]
    end
  end
  table.insert(rows, 1, heading)
end

---@param x lumet.Tensor
---@param names string[]? For the entries along its one or two axes.
---@return string[] lines
function arrays.lines(x, names)
  local rows, shape = {}, ("(%s)"):format(table.concat({ x:shape() }, ", "))
  if x:size() == 0 then
    return { "empty, of shape " .. shape }
  end
  add_rows(x, rows)
  if names then
    add_names(rows, names, x:ndim() == 2)
  end
  local lines = text.columns(rows)
  for i, line in ipairs(names and x:ndim() == 2 and {} or lines) do
    lines[i] = line:sub(3)
  end
  if math.max(x:shape()) > LONGEST_IN_FULL then
    lines[#lines + 1] = ("shape %s; --json gives it all"):format(shape)
  end
  return lines
end

---A line for each class, and a column for each of some fields.
---@param names string[]
---@param fields any[]
---@param result table<any, lumet.Tensor>
---@param indent string
---@return string[] lines
function arrays.by_class(names, fields, result, indent)
  local rows = { { indent .. "  " } }
  for i, name in ipairs(names) do
    rows[i + 1] = { indent .. "  " .. text.plain(name) }
    for k, field in ipairs(fields) do
      rows[1][k + 1], rows[i + 1][k + 1] = text.plain(field), text.number(result[field][i - 1])
    end
  end
  return text.columns(rows)
end

---Whether it could be a confusion matrix.
---@param x any
---@param most integer Rows.
---@return boolean
function arrays.is_table_of_counts(x, most)
  local is_square = type(x) == "userdata" and x:ndim() == 2 and #x == x:size(1)
  return is_square and #x > 1 and #x <= most and x:min() >= 0 and x:max() < math.huge
end

---Each cell's share of its row, so that a rare class shows as plainly as a common one.
---@param x lumet.Tensor
---@return number[][]
function arrays.shares(x)
  return (x / x:sum(1, true):maximum(1e-300)):totable()
end

---@param x lumet.Tensor
---@param names string[]?
---@param colour boolean?
---@return string[]? lines If it is such a table, and small enough.
function arrays.shaded(x, names, colour)
  if not arrays.is_table_of_counts(x, LONGEST_IN_FULL) then
    return nil
  end
  local rows, shares = { { "" } }, arrays.shares(x)
  for i, counts in ipairs(x:totable()) do
    rows[1][i + 1] = text.plain(names and names[i] or i - 1)
    rows[i + 1] = { rows[1][i + 1] }
    for k, count in ipairs(counts) do
      rows[i + 1][k + 1] = text.number(count)
    end
  end
  return text.columns(rows, function(cell, row, column)
    local share = colour and row > 1 and column > 1 and shares[row - 1][column - 1]
    local shade = share and 1 + math.ceil(math.sqrt(share) * (#SHADES - 1))
    return shade
        and ("\27[38;5;%d;48;5;%dm%s\27[0m"):format(shade > 5 and 231 or 16, SHADES[shade], cell)
      or cell
  end)
end

return arrays
