---Names and numbers as people read them. Text from data stays text: it cannot steer a terminal.
local text = { MISSING = "(missing)" } -- the group of the rows that have no key

-- These names come first in a result, in the order in which people read them.
local PLACES = { value = 1, model = 2, baseline = 3, difference = 4, low = 5, high = 6 }
local IS_ORDERED = { number = true, string = true }
local LIST, NAMED = {}, {}

---Marks a table as a list, for hosts.
---@generic T: table
---@param items T
---@return T
function text.list(items)
  return setmetatable(items, LIST)
end

---Marks a table's keys as names, even if they are 1, 2 and 3.
---@param fields table
---@return table
function text.named(fields)
  return setmetatable(fields, NAMED)
end

---@param value any
---@return boolean
function text.is_list(value)
  return getmetatable(value) == LIST
end

---@param value any
---@return boolean
function text.is_named(value)
  return getmetatable(value) == NAMED
end

---@param key any
---@return number? # Where it starts, if it is the name of a bin.
local function bin_start(key)
  local start = type(key) == "string" and key:match("^%[(%S+), %S+%)$")
  return start == "-inf" and -math.huge or start and tonumber(start) or nil
end

---@param a any
---@param b any
---@return boolean
function text.key_order(a, b)
  local a_start, b_start = bin_start(a), bin_start(b)
  if a == text.MISSING or b == text.MISSING then
    return a ~= text.MISSING
  elseif a_start ~= b_start then
    return (a_start or math.huge) < (b_start or math.huge)
  elseif PLACES[a] or PLACES[b] then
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
    is_plain = is_plain
      and type(key) == type(keys[1])
      and IS_ORDERED[type(key)]
      and not (PLACES[key] or key == text.MISSING or bin_start(key))
  end
  table.sort(keys, not is_plain and text.key_order or nil)
  return keys
end

---Seven digits, or all those of a count.
---@param number number
---@return string
function text.number(number)
  if number ~= number then
    return "NaN"
  elseif number % 1 > 0 then
    return ("%.7g"):format(number)
  end
  local plain = tostring(number + 0)
  local is_count = number % 1 == 0 and math.abs(number) < 1e15
  return plain:find("^%-?%d+$") and plain or (is_count and "%.0f" or "%.7g"):format(number + 0)
end

---The fewest digits that read back as the same number.
---@param number number
---@return string
function text.exact(number)
  local spelled = text.number(number)
  for digits = 15, 17 do
    spelled = (number * 0 ~= 0 or tonumber(spelled) == number) and spelled
      or ("%." .. digits .. "g"):format(number)
  end
  return spelled
end

local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param character string
---@return string
local function spelled(character)
  return ESCAPES[character] or ("\\x%02x"):format(character:byte(-1))
end

---@param mark string
---@return string
local function spelled_mark(mark)
  return ("\\u{%x}"):format(0x2000 + mark:byte(2) % 64 * 64 + mark:byte(3) % 64)
end

---On one line, with control characters spelled out, and the marks that reverse what follows them.
---@param name any
---@return string
function text.plain(name)
  local plain = tostring(name)
  if not plain:find("[^ -~]") then
    return plain
  end
  plain = plain:gsub("[%z\1-\31\127]", spelled):gsub("\194[\128-\159]", spelled)
  return (plain:gsub("\226\128[\170-\174]", spelled_mark):gsub("\226\129[\166-\169]", spelled_mark))
end

local ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;", ['"'] = "&quot;" }

---For HTML and SVG. XML must be sound UTF-8, which a file's labels need not be.
---@param words any
---@return string
function text.escaped(words)
  local sound = text.plain(words):gsub("[\128-\255]+", function(run)
    return (not utf8 or utf8.len(run)) and not run:find("\239\191[\190\191]") and run or "?"
  end)
  return (sound:gsub('[<>&"]', ENTITIES))
end

---Columns on a terminal: none for a combining accent, and two for East Asian scripts and emoji.
---@param plain string
---@return integer
function text.width(plain)
  if not plain:find("[\128-\255]") then
    return #plain
  end
  return select(2, plain:gsub("[^\128-\191\204]", ""))
    + select(2, plain:gsub("[\227-\237\240]", ""))
end

---@param plain string
---@param most integer Characters.
---@return string
function text.shortened(plain, most)
  local start = plain:match("^" .. ("[^\128-\191][\128-\191]*"):rep(most - 1))
  return start and plain:find("[^\128-\191]", #start + 5) and start .. "…" or plain
end

---@param plain string
---@param width integer Negative to keep it on the left.
---@return string
function text.padded(plain, width)
  local gap = (" "):rep(math.abs(width) - text.width(plain))
  return width < 0 and plain .. gap or gap .. plain
end

---Rows of cells in columns, which are on the right but for the first, or for those in `is_left`.
---@param rows string[][]
---@param paint? fun(cell: string, row: integer, column: integer): string
---@param is_left? table<integer, boolean>
---@return string[] lines
function text.columns(rows, paint, is_left)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, text.width(cell))
    end
  end
  for at, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local on_left = (is_left or { true })[i]
      cells[i] = (i > 1 and "  " or "") .. text.padded(cell, on_left and -widths[i] or widths[i])
      cells[i] = paint and paint(cells[i], at, i) or cells[i]
    end
    lines[at] = table.concat(cells):gsub(" +$", "")
  end
  return lines
end

return text
