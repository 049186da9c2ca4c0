---A sheet written out: in columns for people, or as CSV or JSON for programs.
local text = require("lumet.tools.report.text")

local SCREEN, LONGEST_LIST, LARGEST_ARRAY = 110, 12, 48

local cells = {}

---@param cell any
---@param spell fun(item: string|number): string
---@param most integer? The items to show of a list.
---@return string
local function nested(cell, spell, most)
  if type(cell) ~= "table" then
    return spell(cell)
  end
  local keys, items = text.keys(cell), {}
  local is_list = #keys == #cell
  for i = 1, math.min(#keys, most or #keys) do
    local item = nested(cell[keys[i]], spell, most and math.min(most, 4))
    items[i] = is_list and item or spell(tostring(keys[i])) .. ": " .. item
  end
  items[#items + 1] = #items < #keys and ("… %d in all"):format(#keys) or nil
  return (is_list and "[%s]" or "{%s}"):format(table.concat(items, ", "))
end

---@param item string|number
---@return string
local function short(item)
  local is_fraction = type(item) == "number" and item % 1 > 0
  return is_fraction and ("%.3g"):format(item) or cells.readable(item)
end

---A cell as people read it. It may still have control characters.
---@param cell any
---@return string
function cells.readable(cell)
  local sizes, count, inner = {}, 1, cell
  while type(inner) == "table" and inner[1] ~= nil do
    sizes[#sizes + 1], count, inner = #inner, count * #inner, inner[1]
  end
  if sizes[2] and count > LARGEST_ARRAY and type(inner) == "number" then -- such as an image
    return ("(%s numbers)"):format(table.concat(sizes, " × "))
  end
  return type(cell) == "table" and nested(cell, short, LONGEST_LIST)
    or type(cell) == "number" and text.number(cell)
    or tostring(cell == nil and "" or cell)
end

---Which columns are set on the left: keys, and those with anything but numbers.
---@param sheet lumet.Sheet
---@return table<integer, boolean>
function cells.on_left(sheet)
  local is_left = {}
  for _, row in ipairs(sheet.rows) do
    for i, cell in pairs(row) do
      is_left[i] = is_left[i] or i <= (sheet.keys or 0) or type(cell) ~= "number"
    end
  end
  return is_left
end

---@param sheet lumet.Sheet
---@param widest integer? The characters to show of each cell.
---@return string[] lines
function cells.columns(sheet, widest)
  local rows = {}
  for at = 0, #sheet.rows do
    local row = {}
    for i, name in ipairs(sheet.header) do
      row[i] = text.plain(
        at == 0 and (name == "verdict" and sheet.keys and "" or name)
          or cells.readable(sheet.rows[at][i])
      )
      row[i] = widest and text.shortened(row[i], widest) or row[i]
    end
    rows[at + 1] = row
  end
  return text.columns(rows, nil, cells.on_left(sheet))
end

---A line for each cell, and a blank one between rows.
---@param sheet lumet.Sheet
---@return string[] lines
function cells.records(sheet)
  local lines, margin = {}, 0
  for _, name in ipairs(sheet.header) do
    margin = math.max(margin, text.width(text.plain(name)) + 2)
  end
  for at, row in ipairs(sheet.rows) do
    lines[#lines + 1] = at > 1 and "" or nil
    for i, name in ipairs(sheet.header) do
      lines[#lines + 1] = text.padded(text.plain(name), -margin)
        .. text.plain(cells.readable(row[i]))
    end
  end
  return lines
end

---With no text left out: in columns if they fit on a screen, and otherwise as records.
---@param sheet lumet.Sheet
---@return string[] lines
function cells.whole(sheet)
  local lines = cells.columns(sheet)
  for _, line in ipairs(lines) do
    if text.width(line) > SCREEN then
      return cells.records(sheet)
    end
  end
  return lines
end

---@param character string
---@return string
local function json_escape(character)
  return ("\\u%04x"):format(character:byte())
end

---@param item string|number
---@return string
local function json_item(item)
  if type(item) == "number" then
    return (text.exact(item):gsub("inf", "Infinity"))
  end
  return '"' .. tostring(item):gsub('[%z\1-\31\127"\\]', json_escape) .. '"'
end

---A spreadsheet would run text that starts like a formula, so that gets an apostrophe.
---@param cell any
---@param is_watched boolean?
---@return string
local function csv_cell(cell, is_watched)
  if type(cell) == "number" or cell == nil then
    return cell and text.exact(cell) or ""
  end
  local words = type(cell) == "table" and nested(cell, json_item) or tostring(cell)
  words = (words:find("^%s*[=+@-]") or words:find("^[\t\r]")) and "'" .. words or words
  words = is_watched and text.plain(words) or words
  return (words == "" or words:find('[",;\t\r\n]')) and '"' .. words:gsub('"', '""') .. '"' or words
end

---@param sheet lumet.Sheet
---@param is_watched boolean? Whether it is for a terminal, where control characters must not go.
---@return string
function cells.csv(sheet, is_watched)
  local lines = {}
  for at = 0, #sheet.rows do
    local row = {}
    for i in ipairs(sheet.header) do
      row[i] = csv_cell((sheet.rows[at] or sheet.header)[i], is_watched)
    end
    lines[at + 1] = table.concat(row, ",")
  end
  return table.concat(lines, "\n")
end

---An object with a list for each column. NaN and the infinities are bare, as Python reads them.
---@param sheet lumet.Sheet
---@return string
function cells.json(sheet)
  local columns = {}
  for i, name in ipairs(sheet.header) do
    local items = {}
    for at, row in ipairs(sheet.rows) do
      items[at] = (row[i] == nil or row[i] == text.MISSING) and "null" or nested(row[i], json_item)
    end
    columns[i] = ("%s: [%s]"):format(json_item(name), table.concat(items, ", "))
  end
  return "{" .. table.concat(columns, ", ") .. "}"
end

return cells
