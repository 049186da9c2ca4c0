---What is done to each text of a column, or of lists of text at any depth.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")

local ops, fields_of, lists = core.methods, core.fields_of, layout.lists

local FORMS = { NFC = true, NFD = true, NFKC = true, NFKD = true }

---@class lumet.StringMethods
local strings = {}

---Applies `change` to the packed text at the bottom of a column, and keeps the lists around it.
---Text that comes packed stays so, which spares the library a Lua string for each row at each step.
---@param column any
---@param change fun(bytes: lumet.Tensor, offsets: lumet.Tensor): any
---@return any
local function each(column, change)
  local function descend(part)
    local fields = fields_of(part)
    if fields and not fields.is_text then
      return lists(descend(fields.items), fields.offsets)
    elseif not fields and (layout.kind(part) ~= "numbers" or #part > 0) then
      core.fail(("it is for text, not %s"):format(layout.kind(part) or type(part)), "shape")
    end
    fields = fields or fields_of(layout.pack({})) -- lists with no items have no kind
    return change(fields.items, fields.offsets)
  end
  local changed = descend(layout.pack(column))
  return type(column) == "table" and layout.unpack(changed) or changed
end

---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@return lumet.Lists
local function one_each(bytes, offsets)
  return lists(bytes, offsets, true)
end

---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@param rows lumet.Tensor
---@return lumet.Lists
local function several_each(bytes, offsets, rows)
  return lists(one_each(bytes, offsets), rows)
end

---Lua's own patterns would silently match something else.
---@param pattern any
---@return string
local function checked(pattern)
  if type(pattern) ~= "string" or pattern:find("\0", 1, true) then
    core.fail("the pattern must be a string, with \\x00 for any NUL")
  elseif pattern:find("%%[acdlpsuwxACDLPSUWX.]") then
    core.fail(
      "patterns are Perl's and Python's, not Lua's: write [[\\s]] for %s, [[\\d]] for %d and [[\\p{P}]] for %p; for a percent sign before a letter, write [%]"
    )
  elseif pattern:find("[(<\"']%.%-[)>\"']") then
    core.fail("`.-` is Lua's; for the shortest match write `.*?`, and for a hyphen `.[-]`")
  elseif pattern == "." or pattern == "|" then
    core.fail(("'%s' matches everywhere; for the sign itself, write [%s]"):format(pattern, pattern))
  end
  return pattern
end

---@param text any
---@param how string
---@return any
local function recode(text, how)
  return each(text, function(bytes, offsets)
    return one_each(core.recode_text(bytes, offsets, how))
  end)
end

---In lower case, as Python makes it.
---@generic T
---@param text T
---@return T
function strings.lower(text)
  return recode(text, "lower")
end

---In the form for comparing without case, where "Straße" is "strasse".
---@generic T
---@param text T
---@return T
function strings.casefold(text)
  return recode(text, "casefold")
end

---In a normal form of Unicode, by default NFC.
---@generic T
---@param text T
---@param form? "NFC"|"NFD"|"NFKC"|"NFKD"
---@return T
function strings.normalize(text, form)
  if not FORMS[form or "NFC"] then
    core.fail(('the form is "NFC", "NFD", "NFKC" or "NFKD", not %s'):format(tostring(form)))
  end
  return recode(text, form or "NFC")
end

---Without white space at its ends.
---@generic T
---@param text T
---@return T
function strings.strip(text)
  return each(text, function(bytes, offsets)
    return one_each(core.cut_text(bytes, offsets, "strip"))
  end)
end

---With every match replaced; `$1` is the first group, and `$0` the match. More pairs apply in turn.
---@generic T
---@param text T
---@param pattern string
---@param replacement string
---@param ... string
---@return T
function strings.replace(text, pattern, replacement, ...)
  local steps = { pattern, replacement, ... }
  return each(text, function(bytes, offsets)
    for i = 1, math.max(#steps, 1), 2 do
      if type(steps[i + 1]) == "string" and steps[i + 1]:find("[%%\\]%d") then
        core.fail("in the replacement, write a group as $1")
      end
      bytes, offsets = core.search_text(bytes, offsets, "replace", checked(steps[i]), steps[i + 1])
    end
    return one_each(bytes, offsets)
  end)
end

---The pieces between matches, or with "" the characters. By default, the words between white space.
---@param text any
---@param pattern? string
---@return lumet.Lists
function strings.split(text, pattern)
  return each(text, function(bytes, offsets)
    if (pattern or "") == "" then
      return several_each(core.cut_text(bytes, offsets, pattern and "characters" or "words"))
    end
    return several_each(core.search_text(bytes, offsets, "split", checked(pattern)))
  end)
end

---Every match.
---@param text any
---@param pattern string
---@return lumet.Lists
function strings.find_all(text, pattern)
  return each(text, function(bytes, offsets)
    return several_each(core.search_text(bytes, offsets, "all", checked(pattern)))
  end)
end

---A mask of the texts that have a match anywhere.
---@param text any
---@param pattern string
---@return any
function strings.matches(text, pattern)
  return each(text, function(bytes, offsets)
    return select(3, core.search_text(bytes, offsets, "first", checked(pattern))):diff():gt(0)
  end)
end

---The characters, as their numbers in Unicode.
---@param text any
---@return lumet.Lists
function strings.code_points(text)
  return each(text, function(bytes, offsets)
    local points, starts = core.cut_text(bytes, offsets, "code_points")
    return lists(points, starts)
  end)
end

---Numbers the texts from 0 in order of arrival, alike in all the columns given.
---@param ... any
---@return any ... The ids of each column, and then the text that each id stands for.
function strings.ids(...)
  local keys, found = core.keys(), {}
  for i = 1, select("#", ...) do
    found[i] = each((select(i, ...)), function(bytes, offsets)
      return (core.number_keys(keys, bytes, offsets))
    end)
  end
  local distinct = core.keys_by_id(keys)
  found[#found + 1] = setmetatable(type(distinct) == "table" and distinct or {}, layout.Text)
  return (table.unpack or rawget(_G, "unpack"))(found)
end

---Calls a function once for each different text. It gives a text, a number or a boolean.
---@param text any
---@param change fun(text: string): string|number|boolean
---@return any
function strings.map(text, change)
  return each(text, function(bytes, offsets)
    local ids, changed = strings.ids(one_each(bytes, offsets))
    for i, known in ipairs(changed) do
      changed[i] = change(known)
      if changed[i] == nil then
        core.fail(("the function gave nothing for '%s'"):format(known:sub(1, 60)))
      end
    end
    if changed[1] ~= nil and type(changed[1]) ~= "string" then
      local dtype = type(changed[1]) == "boolean" and "bool" or nil
      return core.tensor(setmetatable(changed, nil), dtype):take(ids)
    end
    return layout.take(layout.pack(changed), ids)
  end)
end

---A mask of the texts that are among some others.
---@param text any
---@param among string[]
---@return any
function strings.isin(text, among)
  if type(among) ~= "table" then
    core.fail('it takes a list of texts, as in x:isin({ "yes", "no" })')
  end
  local known, ids = strings.ids(among, text)
  return ops.lt(ids, #known > 0 and known:max() + 1 or 0)
end

---@param name "eq"|"ne"
---@return fun(text: any, other: any): any
local function comparison(name)
  return function(text, other)
    if type(other) == "string" then
      return ops[name]((select(2, strings.ids({ other }, text))), 0)
    elseif layout.kind(other) ~= "text" and layout.kind(other) ~= "lists" then
      core.fail("text compares with a string, or with other text", "shape")
    end
    local ids, other_ids = strings.ids(text, other)
    return ops[name](ids, other_ids)
  end
end

---A mask of the texts that equal a string, or another column's in the same place.
strings.eq = comparison("eq")

---A mask of those that do not.
strings.ne = comparison("ne")

return strings
