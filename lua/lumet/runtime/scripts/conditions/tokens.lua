---Splits Lua source, which is known to compile, into tokens.

---@class lumet.Token
---@field kind string "name", "number", "string" or "<eof>"; or a keyword or symbol itself.
---@field text string
---@field first integer Its position in the source, as is `last`.
---@field last integer
---@field line integer

local KEYWORDS =
  "and break do else elseif end false for function if in local nil not or repeat return then true until while"

local IS_OWN_KIND = {}
for word in (KEYWORDS .. " == ~= <= >= << >> // :: .. ..."):gmatch("%S+") do
  IS_OWN_KIND[word] = true
end

---@param source string
---@param at integer
---@return integer? last Of the long bracket that starts there, if one does.
local function long_bracket(source, at)
  local level = source:match("^%[(=*)%[", at)
  return level and select(2, source:find("]" .. level .. "]", at, true))
end

---@param source string
---@param at integer
---@return integer last
local function quoted(source, at)
  local stops, last = "[\\" .. source:sub(at, at) .. "]", at - 1
  repeat
    last = source:find(stops, last + 2) or #source
  until source:sub(last, last) ~= "\\"
  return last
end

---@param source string
---@param at integer
---@return string? kind Nothing for a comment.
---@return integer last
local function scan(source, at)
  local word = source:match("^[%a_\128-\255][%w_\128-\255]*", at)
  if word then
    return IS_OWN_KIND[word] and word or "name", at + #word - 1
  elseif source:find("^%-%-", at) then
    return nil, long_bracket(source, at + 2) or source:find("[\r\n]", at) or #source
  elseif source:find("^%.?%d", at) then
    local exponent = source:find("^0[xX]", at) and "[pP]" or "[eE]"
    local number = source:match("^[%w.]-" .. exponent .. "[+-]%w+", at)
      or source:match("^[%w.]+", at)
    return "number", at + #number - 1
  end
  local last = source:find("^[\"']", at) and quoted(source, at) or long_bracket(source, at)
  if last then
    return "string", last
  end
  for length = 3, 1, -1 do
    word = source:sub(at, at + length - 1)
    if IS_OWN_KIND[word] then
      break
    end
  end
  return word, at + #word - 1
end

---@param source string
---@return fun(): lumet.Token next
return function(source)
  local at, line = 1, 1
  local line_end = source:find("\n", 1, true)
  return function()
    while true do
      local first = source:find("%S", at)
      if not first then
        return { kind = "<eof>", text = "", first = at, last = at, line = line }
      end
      while line_end and line_end < first do
        line, line_end = line + 1, source:find("\n", line_end + 1, true)
      end
      local kind, last = scan(source, first)
      at = last + 1
      if kind then
        return {
          kind = kind,
          text = source:sub(first, last),
          first = first,
          last = last,
          line = line,
        }
      end
    end
  end
end
