---What holds for every kind of column: a tensor, text, lists or records.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local sandbox = require("lumet.runtime.scripts.sandbox")

local ops, fields_of = core.methods, core.fields_of

local columns = {
  kind = layout.kind,
  length = layout.length,
  take = layout.take,
  concat = layout.concat,
  row_form = layout.row_form,
}

---Whether it is text, lists or records as a script gets them. A plain Lua table is none.
---@param value any
---@return boolean
function columns.is_one(value)
  local class = getmetatable(value)
  return class == "lumet.Lists" or class == layout.Text or class == layout.Records
end

---The rows, as a list of plain Lua values.
---@param column lumet.Column
---@return any[]
function columns.totable(column)
  local fields, rows = fields_of(column), {}
  if fields and fields.is_text then
    return core.unpack_text(fields.items, fields.offsets)
  elseif fields then
    local items, offsets = columns.totable(fields.items), fields.offsets:totable()
    for row = 1, #offsets - 1 do
      rows[row] = {}
      for at = offsets[row] + 1, offsets[row + 1] do
        rows[row][at - offsets[row]] = items[at]
      end
    end
  elseif getmetatable(column) == layout.Records then
    for name, field in pairs(column) do
      for row, value in ipairs(columns.totable(field)) do
        rows[row] = rows[row] or {}
        rows[row][name] = value
      end
    end
  elseif type(column) == "table" then
    for row = 1, #column do
      rows[row] = column[row]
    end
  else
    return ops.totable(column)
  end
  return rows
end

---About how many numbers' worth of memory it takes.
---@param column lumet.Column
---@return number
function columns.size(column)
  local size = 0
  layout.each_part(column, function(part)
    size = size + (type(part) == "table" and #part or part:size())
    for i = 1, type(part) == "table" and type(part[1]) == "string" and #part or 0 do
      size = size + #part[i] / 8
    end
  end)
  return size
end

---Makes it outlast a host's batch.
---@param column any
function columns.own(column)
  layout.each_part(column, core.own)
end

---The rows at some positions, counting from 0. One number gives that row itself.
---@param column lumet.Column
---@param positions lumet.Operand
---@param axis? 0
---@return any
function columns.take_rows(column, positions, axis)
  positions = core.tensor(positions)
  if (axis or 0) ~= 0 or positions:ndim() > 1 then
    core.fail("it takes whole rows, by one position or a list of them", "shape")
  end
  local taken = layout.take(column, positions:flatten())
  return positions:ndim() == 0 and columns.only_row(taken) or taken
end

---@param column lumet.Column With one row.
---@return any
function columns.only_row(column)
  if getmetatable(column) == layout.Records then
    return setmetatable(layout.each_field(column, columns.only_row), nil)
  elseif layout.kind(column) == "lists" then
    return column:values()
  end
  return layout.kind(column) == "text" and layout.unpack(column)[1] or column[0]
end

---The rows where a mask is set.
---@param column lumet.Column
---@param mask lumet.Operand
---@return lumet.Column
function columns.filter_rows(column, mask)
  return layout.take(column, core.iota(layout.length(column), 0):filter(mask))
end

---Nested plain tables for a state file, with a `kind` as an accumulator's have.
---@param column lumet.Column
---@return lumet.Packed
function columns.to_state(column)
  local fields, kind = fields_of(column), layout.kind(column)
  if fields then
    return {
      kind = "Lists",
      items = fields.items,
      offsets = fields.offsets,
      is_text = fields.is_text,
    }
  elseif kind == "records" then
    return { kind = "Records", fields = sandbox.copy(column) }
  end
  return { kind = "Text", rows = sandbox.copy(column) }
end

---@param saved lumet.Packed
---@return lumet.Column? # Nil if it is not a column's.
function columns.from_state(saved)
  if saved.kind == "Lists" then
    return layout.lists(assert(saved.items), assert(saved.offsets), saved.is_text)
  end
  return saved.kind == "Records" and setmetatable(saved.fields, layout.Records)
    or saved.kind == "Text" and setmetatable(saved.rows, layout.Text)
    or nil
end

---@param value any
---@param room integer How many more values may be shown.
---@return string
---@return integer room
local function brief(value, room)
  if type(value) ~= "table" then
    local text = type(value) == "string" and ("%q"):format(value):gsub("\\\n", "\\n")
    return text or ("%.6g"):format(value), room - 1
  end
  local keys, shown = value[1] == nil and require("lumet.runtime.suggest").names(value), {}
  for i = 1, #(keys or value) do
    if room <= 0 then
      shown[i] = "..."
      break
    end
    shown[i], room = brief(value[keys and keys[i] or i], room)
    shown[i] = keys and ("%s = %s"):format(keys[i], shown[i]) or shown[i]
  end
  return shown[1] and "{ " .. table.concat(shown, ", ") .. " }" or "{}", room - 1
end

---@param column lumet.Column
---@return string
local function show(column)
  local MOST_ROWS, MOST_VALUES = 20, 100
  local rows = layout.length(column)
  local first = columns.totable(layout.take(column, core.iota(math.min(rows, MOST_ROWS), 0)))
  local text = brief(first, MOST_VALUES)
  text = rows > MOST_ROWS and text:gsub("[ ,.]*}$", ", ... }") or text
  return ("%s %s, %d row%s"):format(text, layout.kind(column), rows, rows == 1 and "" or "s")
end

local Lists = core.lists_metatable
layout.Text.__tostring, layout.Records.__tostring, Lists.__tostring = show, show, show
layout.Records.__len = layout.length

function Lists.__len(lists)
  return #fields_of(lists).offsets - 1
end

function Lists.__index(lists, key)
  if type(key) == "string" then
    return require("lumet.columns.lists").find(lists, key)
  end
  return columns.take_rows(lists, key)
end

function Lists.__newindex()
  core.fail("lists never change; make new ones with lumet.lists(values, lengths)")
end

for event, name in
  ("add=add sub=subtract mul=multiply div=divide pow=power mod=mod"):gmatch("(%a+)=(%a+)")
do
  Lists["__" .. event] = function(a, b)
    return ops[name](a, b)
  end
end

function Lists.__unm(lists)
  return ops.negative(lists)
end

-- What the engine calls.
core.set_helper("columns", {
  Text = layout.Text,
  rows_of = function(value)
    return columns.is_one(value) and layout.length(value) or nil
  end,
  elementwise = function(name, ...)
    return require("lumet.columns.lists").elementwise(ops[name], ...)
  end,
  from_host = function(described, name)
    return require("lumet.columns.reading").from_host(described, name)
  end,
})

return columns
