---Names and numbers as people read them. Text from data stays text: it cannot steer a terminal.
local text = {}

-- These names come first in a result, in the order in which people read them.
local PLACES = { value = 1, model = 2, baseline = 3, difference = 4, low = 5, high = 6 }
local IS_ORDERED = { number = true, string = true }

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  if PLACES[a] or PLACES[b] then
    return (PLACES[a] or math.huge) < (PLACES[b] or math.huge)
  elseif type(a) == "number" and type(b) == "number" then
    return a < b
  end
  return type(a) == type(b) and tostring(a) < tostring(b) or type(a) < type(b)
end

---A table's keys, in a fixed order.
---@param fields table
---@return any[]
function text.keys(fields)
  local keys, is_plain = {}, true
  for key in pairs(fields) do
    keys[#keys + 1] = key
    is_plain = is_plain and type(key) == type(keys[1]) and IS_ORDERED[type(key)] and not PLACES[key]
  end
  table.sort(keys, not is_plain and key_order or nil)
  return keys
end

---Seven digits, or all those of a count.
---@param number number
---@return string
function text.number(number)
  if number ~= number then
    return "NaN"
  end
  local plain = tostring(number + 0)
  local is_count = number % 1 == 0 and math.abs(number) < 1e15
  return plain:find("^%-?%d+$") and plain or (is_count and "%.0f" or "%.7g"):format(number + 0)
end

---@param character string
---@return string
local function spelled(character)
  return ("\\x%02x"):format(character:byte(-1))
end

---On one line, with control characters spelled out.
---@param name any
---@return string
function text.plain(name)
  return (tostring(name):gsub("[%z\1-\31\127]", spelled):gsub("\194[\128-\159]", spelled))
end

---@param plain string
---@return integer
function text.width(plain)
  return select(2, plain:gsub("[^\128-\191]", ""))
end

---@param plain string
---@param width integer Negative to keep it on the left.
---@return string
function text.padded(plain, width)
  local gap = (" "):rep(math.abs(width) - text.width(plain))
  return width < 0 and plain .. gap or gap .. plain
end

---Rows of cells in columns: the first on the left, and the others on the right.
---@param rows string[][]
---@param paint? fun(cell: string, row: integer, column: integer): string
---@return string[] lines
function text.columns(rows, paint)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, text.width(cell))
    end
  end
  for at, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      cells[i] = i == 1 and text.padded(cell, -widths[i]) or text.padded(cell, widths[i] + 2)
      cells[i] = paint and paint(cells[i], at, i) or cells[i]
    end
    lines[at] = table.concat(cells):gsub(" +$", "")
  end
  return lines
end

return text
