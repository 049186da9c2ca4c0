---Parses the one way to name a metric: `label=name_or_path(option=value, ...)`.
local core = require("lumet.core")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Naming
---@field label string
---@field target string A stock name or a path.
---@field stem string The target without its folder and ending.
---@field is_path boolean
---@field options table<string, any>

local DEEPEST = 16
local WORDS = {
  ["true"] = true,
  ["false"] = false,
  inf = math.huge,
  ["-inf"] = -math.huge,
  ["math.huge"] = math.huge,
  ["-math.huge"] = -math.huge,
  nan = 0 / 0,
}

---A host may give a large list as its bytes, in `@float64:700x700:HEX`. It is written back the same.
local spellings = setmetatable({}, { __mode = "k" })

local naming = {}

---A cursor over the text between the parentheses.
---@class lumet.OptionText
---@field text string
---@field at integer
---@field whole string
local Cursor = {}
Cursor.__index = Cursor

---Moves past a match, and any space before it.
---@param pattern string With one capture.
---@return string?
function Cursor:take(pattern)
  local found, after = self.text:match("^%s*" .. pattern .. "()", self.at)
  self.at = after or self.at
  return found
end

---@param expected string
---@return any # It never returns.
function Cursor:refuse(expected)
  local rest = self.text:sub(self.at)
  local where = rest == "" and "at the end" or ("at '%s'"):format(rest)
  return core.fail(
    ("cannot read '%s': expected %s %s"):format(self.whole, expected, where),
    "usage"
  )
end

---@param quote string
---@return string
function Cursor:quoted(quote)
  local start = self.at
  repeat
    local stop, after = self.text:match("([\\" .. quote .. "])()", self.at)
    if not stop then
      self:refuse("a closing quote")
    end
    self.at = stop == quote and after or after + 1
  until stop == quote
  local literal = load("return " .. self.text:sub(start - 1, self.at - 1), "=text", "t", {})
  return literal and literal() or self:refuse("text with valid escapes")
end

---@param depth integer
---@return any
function Cursor:value(depth)
  local opening = self:take("([{[\"'])")
  if opening == "{" or opening == "[" then
    return self:items(opening == "{" and "}" or "]", depth + 1)
  elseif opening then
    return self:quoted(opening)
  end
  local word = self:take("(@%a+64:[%dx]+:%x*)") -- megabytes long, so a simple class pays
    or self:take("([^%s,=(){}%[%]]+)")
    or self:refuse("a value")
  if WORDS[word] ~= nil or word == "nil" then
    return WORDS[word]
  end
  local dtype, shape, start = word:match("^@(%a+64):([%dx]+):()")
  if dtype then
    local sizes = {}
    for size in shape:gmatch("%d+") do
      sizes[#sizes + 1] = tonumber(size)
    end
    local list = core.from_hex(word:sub(start), dtype):reshape(sizes):totable()
    spellings[list] = word
    return list
  end
  return tonumber(word) or word
end

---Values, named or not, up to a closing mark. Options themselves (depth 0) are all named.
---@param closing string
---@param depth integer
---@return table
function Cursor:items(closing, depth)
  if depth > DEEPEST then
    self:refuse("less nesting")
  end
  local items, count = {}, 0
  while not self:take("(%" .. closing .. ")") do
    local name = self:take("([%a_][%w_]*)%s*=")
    if (depth == 0 and not name) or (name and items[name] ~= nil) then
      self:refuse(name and "each name once" or "name=value")
    end
    count = count + (name and 0 or 1)
    items[name or count] = self:value(depth)
    if not self:take("(,)") and not self.text:find("^%s*%" .. closing, self.at) then
      self:refuse(("',' or '%s'"):format(closing))
    end
  end
  return items
end

---Splits off a leading `label=`.
---@param text string
---@return string? label
---@return string rest
function naming.split_label(text)
  local label, rest = text:match("^%s*([%a_][%w_]*)%s*=%s*([^=].*)$")
  return label, rest or text:match("^%s*(.*)$")
end

---@param text string
---@return lumet.Naming
function naming.parse(text)
  local label, rest = naming.split_label(text)
  -- A folder's name may hold parentheses, so a path runs to its extension.
  local target, tail
  if rest:find(".lua", 1, true) then
    target, tail = rest:match("^(.-%.lua)%s*(%(.*)$")
  end
  if not target then
    target, tail = rest:match(rest:sub(-4) == ".lua" and "^(.*)()" or "^([^(]*)(.*)$")
    target, tail = target:match("^(.*%S)") or "", type(tail) == "string" and tail or ""
  end
  local given = {}
  if tail ~= "" then
    local cursor = setmetatable({ text = tail, at = 2, whole = text }, Cursor)
    repeat -- a host may add its own options after those that were typed
      for name, value in pairs(cursor:items(")", 0)) do
        given[name] = value
      end
    until not cursor:take("(%()")
    if tail:find("%S", cursor.at) then
      cursor:refuse("nothing more")
    end
  end
  local stem = target:gsub("^.*/", ""):gsub("%.lua$", "")
  return {
    label = label or stem .. tail,
    target = target,
    stem = stem,
    is_path = stem ~= target,
    options = given,
  }
end

---@param value any
---@param is_outermost boolean?
---@return string
local function literal(value, is_outermost)
  if spellings[value] then
    return spellings[value]
  elseif type(value) == "userdata" then
    return literal(value:totable())
  elseif type(value) == "number" then
    local short = value ~= value and "nan" or tostring(value)
    return (value ~= value or tonumber(short) == value) and short or ("%.17g"):format(value)
  elseif type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = literal(item)
  end
  for _, name in ipairs(suggest.names(value)) do
    items[#items + 1] = ("%s=%s"):format(name, literal(value[name]))
  end
  return (is_outermost and "(%s)" or "{%s}"):format(table.concat(items, ", "))
end

---Options as they would be typed after a name.
---@param given table<string, any>
---@return string
function naming.write_options(given)
  return next(given) and literal(given, true) or ""
end

return naming
