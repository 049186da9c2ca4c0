---Functions that make columns, and the methods by which a tensor can stand for even lists.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")

---@class lumet.ColumnMakers
local makers = {}

---A column of text, from a list of strings.
---@param strings string[]
---@return lumet.Text
function makers.text(strings)
  local text = require("lumet.columns.reading").made("text", strings)
  return #text > 0 and text or setmetatable({}, layout.Text)
end

---Lists, from nested Lua lists, or from the items of all rows and how many each row has.
---@param values any
---@param lengths? lumet.Operand
---@return lumet.Lists
function makers.lists(values, lengths)
  local reading = require("lumet.columns.reading")
  if lengths == nil and (type(values) ~= "table" or next(values)) then
    return reading.made("lists", values)
  end
  return reading.cut(values, lengths or {})
end

---Records, from a list of tables, or from a table of columns.
---@param rows table
---@return lumet.Records
function makers.records(rows)
  return require("lumet.columns.reading").made("records", rows)
end

local methods = {} ---@type table<string, function>

for _, name in ipairs({ "values", "lengths", "row_ids" }) do
  methods[name] = function(x)
    if
      layout.kind(x) ~= "lists"
      and not (layout.kind(x) == "text" and name == "lengths" and getmetatable(x))
    then
      x = core.tensor(x)
      x = x:ndim() > 1 and layout.even_lists(x) or core.fail("it needs two axes or more", "shape")
    end
    return x[name](x)
  end
end

return { makers = makers, methods = methods }
