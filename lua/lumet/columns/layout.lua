---How columns lie in memory. Lists are items and offsets, as in Arrow. Text is a Lua list of strings
---where a script can see it; inside lists, and in state, it is *packed*: lists of bytes.
local core = require("lumet.core")

local ops, fields_of = core.methods, core.fields_of

---@alias lumet.Column lumet.Tensor|lumet.Text|lumet.Lists|lumet.Records|any

---@class lumet.ListFields
---@field items any A tensor, or lists.
---@field offsets lumet.Tensor
---@field is_text boolean? Whether the items are the bytes of texts.
---@field is_inner boolean? Whether they came from `values`, which may as well give a tensor.

local layout = {}

---The methods load when one is first wanted, since start-up time counts.
---@param module string
---@return fun(column: any, key: any): any
local function methods_in(module)
  return function(column, key)
    return type(key) == "string" and require(module).find(column, key) or nil
  end
end

local Text = { __name = "lumet.Text", __index = methods_in("lumet.columns.text") }
local Records = { __name = "lumet.Records", __index = methods_in("lumet.columns.records") }
layout.Text, layout.Records = Text, Records

---@param column any
---@return "numbers"|"text"|"lists"|"records"|nil # Nil for whatever has no rows.
function layout.kind(column)
  local class = getmetatable(column)
  if class == "lumet.Lists" then
    return fields_of(column).is_text and "text" or "lists"
  elseif type(column) == "table" then
    return class == Records and "records"
      or (class == Text or type(column[1]) == "string") and "text"
      or nil
  end
  return type(column) == "userdata" and ops.ndim(column) > 0 and "numbers" or nil
end

---@param column lumet.Column
---@return integer
function layout.length(column)
  if getmetatable(column) == Records then
    return layout.length(select(2, next(column)))
  end
  return #column
end

---@param records lumet.Records
---@param change fun(field: lumet.Column, name: string): lumet.Column
---@return lumet.Records
function layout.each_field(records, change)
  local changed = {}
  for name, field in pairs(records) do
    changed[name] = change(field, name)
  end
  return setmetatable(changed, Records)
end

---@param items any
---@param offsets lumet.Tensor
---@param is_text boolean?
---@return lumet.Lists
function layout.lists(items, offsets, is_text)
  return core.lists({ items = items, offsets = offsets, is_text = is_text or nil })
end

---@param lengths lumet.Operand
---@return lumet.Tensor
function layout.offsets_of(lengths)
  return ops.concat({ core.full(1, 0), ops.cumsum(lengths) }):astype("int64")
end

---@param lists lumet.Lists
---@return lumet.Tensor
function layout.lengths(lists)
  return fields_of(lists).offsets:diff():astype("int64")
end

---A tensor's rows as lists.
---@param x lumet.Tensor With two axes or more.
---@return lumet.Lists
function layout.even_lists(x)
  local shape = { x:shape() }
  local rows, width = table.remove(shape, 1), shape[1]
  shape[1] = rows * width
  return layout.lists(x:reshape(shape), (core.iota(rows + 1, 0) * width):astype("int64"))
end

---Lists of equal length as a tensor, if they hold numbers.
---@param lists any
---@return lumet.Tensor?
function layout.as_tensor(lists)
  local fields = fields_of(lists)
  local items = fields and not fields.is_text and layout.as_tensor(fields.items)
  if not fields or not items then
    return not fields and lists or nil
  end
  local rows, shape = #lists, { items:shape() }
  shape[1] = rows > 0 and fields.offsets[1] or 0
  if rows > 0 and fields.offsets:diff():ne(shape[1]):any() == 1 then
    return nil
  end
  table.insert(shape, 1, rows)
  return rows > 0 and items:reshape(shape) or items
end

---@param column lumet.Column
---@return lumet.Column
function layout.pack(column)
  if getmetatable(column) == Records then
    return layout.each_field(column, layout.pack)
  elseif type(column) ~= "table" then
    return column
  end
  local bytes, offsets = core.pack_text(column)
  return layout.lists(bytes, offsets, true)
end

---@param column lumet.Column
---@return lumet.Column
function layout.unpack(column)
  local fields = fields_of(column)
  if fields and fields.is_text then
    return setmetatable(core.unpack_text(fields.items, fields.offsets), Text)
  end
  return getmetatable(column) == Records and layout.each_field(column, layout.unpack) or column
end

---@param column lumet.Column
---@param positions lumet.Tensor With one axis.
---@return lumet.Column
function layout.take(column, positions)
  local fields = fields_of(column)
  if fields then
    local lengths = layout.lengths(column):take(positions)
    local places = core.ranges(fields.offsets:slice(0, 0, -1):take(positions), lengths, 1)
    return layout.lists(
      layout.take(fields.items, places),
      layout.offsets_of(lengths),
      fields.is_text
    )
  elseif getmetatable(column) == Records then
    return layout.each_field(column, function(field)
      return layout.take(field, positions)
    end)
  elseif type(column) ~= "table" then
    return ops.take(column, positions, 0)
  end
  local taken = core.iota(#column, 0):take(positions):totable()
  for i = 1, #taken do
    taken[i] = column[taken[i] + 1]
  end
  return setmetatable(taken, layout.kind(column) and Text)
end

---@param parts lumet.Lists[]
---@return lumet.Lists
local function concat_lists(parts)
  local items, offsets, count = {}, { fields_of(parts[1]).offsets }, 0
  for i, part in ipairs(parts) do
    local fields = fields_of(part)
    offsets[i] = offsets[i] or (fields.offsets:slice(0, 1) + count):astype("int64")
    items[i], count = fields.items, count + #fields.items
  end
  return layout.lists(layout.concat(items), ops.concat(offsets), fields_of(parts[1]).is_text)
end

---@param parts lumet.Records[]
---@return lumet.Records
local function concat_records(parts)
  for _, part in ipairs(parts) do
    for name in pairs(part) do
      if rawget(parts[1], name) == nil then
        parts = { part, parts[1] } -- for the error below
      end
    end
  end
  return layout.each_field(parts[1], function(_, name)
    local fields = {}
    for i, part in ipairs(parts) do
      fields[i] = rawget(part, name)
        or core.fail(("only some rows have the field '%s'; give it in all"):format(name), "shape")
    end
    return layout.concat(fields)
  end)
end

---Whether the parts are lists, or tensors whose rows differ in shape and so must become them.
---@param parts lumet.Column[]
---@return boolean
local function are_uneven(parts)
  for _, part in ipairs(parts) do
    if fields_of(part) or layout.row_form(part) ~= layout.row_form(parts[1]) then
      return true
    end
  end
  return false
end

---What a column's rows are like: two with the same form join as they are.
---@param column lumet.Column
---@return string
function layout.row_form(column)
  local kind = layout.kind(column)
  return kind == "numbers" and table.concat({ column:shape() }, " ", 2) or kind --[[@as string]]
end

---The rows of all the parts in turn.
---@param given lumet.Column[] Packed, or else all unpacked.
---@return lumet.Column
function layout.concat(given)
  local parts = {}
  for _, part in ipairs(given) do -- one with no rows may not know its kind
    parts[#parts + 1] = layout.length(part) > 0 and part or nil
  end
  parts[1] = parts[1] or given[1]
  local is_uneven = type(parts[1]) ~= "table" and are_uneven(parts)
  for i, part in ipairs(parts) do
    local has_rows = is_uneven and not fields_of(part) and ops.ndim(part) > 1
    parts[i] = has_rows and layout.even_lists(part) or part
    if layout.kind(parts[i]) ~= layout.kind(parts[1]) then
      local message = "some rows hold %s, and others %s; make them alike"
      core.fail(message:format(layout.kind(parts[1]), layout.kind(parts[i])), "shape")
    end
  end
  if getmetatable(parts[1]) == Records then
    return concat_records(parts)
  elseif type(parts[1]) ~= "table" then
    return fields_of(parts[1]) and concat_lists(parts) or ops.concat(parts)
  end
  local joined = {}
  for _, part in ipairs(parts) do
    for i = 1, #part do
      joined[#joined + 1] = part[i]
    end
  end
  return setmetatable(joined, getmetatable(parts[1]))
end

---Calls `visit` on each tensor, and each Lua list of text, that a column is made of.
---@param column lumet.Column
---@param visit fun(part: lumet.Tensor|string[])
function layout.each_part(column, visit)
  local fields = fields_of(column)
  if fields then
    visit(fields.offsets)
    return layout.each_part(fields.items, visit)
  elseif getmetatable(column) ~= Records then
    return visit(column)
  end
  for _, field in pairs(column) do
    layout.each_part(field, visit)
  end
end

return layout
