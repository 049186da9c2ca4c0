---Columns from what hosts give, as the kinds that scripts ask for.
local columns = require("lumet.columns")
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local suggest = require("lumet.runtime.suggest")

local ops, fields_of = core.methods, core.fields_of

local DEEPEST = 16

local reading = {}

---Where some values lie in their input.
---@class lumet.Whereabouts
---@field name string The input, and any fields.
---@field row_of fun(position: integer): integer Both count from 0.
---@field depth integer

---@param where lumet.Whereabouts
---@param position integer
---@param fault string
local function refuse(where, position, fault)
  core.fail(
    ("%s, row %d (counting from 0): %s"):format(where.name, where.row_of(position), fault),
    "shape"
  )
end

---@param where lumet.Whereabouts
---@param field string?
---@param offsets lumet.Tensor?
---@return lumet.Whereabouts
local function inside(where, field, offsets)
  if where.depth == DEEPEST then
    core.fail(
      ("%s nests more than %d deep; flatten it"):format(where.name:match("^[^.]*"), DEEPEST),
      "shape"
    )
  end
  return {
    name = field and where.name .. "." .. field or where.name,
    depth = where.depth + 1,
    row_of = offsets and function(position)
      return where.row_of(offsets:searchsorted(position, "right") --[[@as integer]] - 1)
    end or where.row_of,
  }
end

---@param name string
---@return lumet.Whereabouts
local function top_of(name)
  return { name = name, depth = 0, row_of = math.floor }
end

---Lists of records become records of lists.
---@param items lumet.Column
---@param offsets lumet.Tensor
---@return lumet.Column
local function lists_of(items, offsets)
  if layout.kind(items) == "records" then
    return layout.each_field(items, function(field)
      return lists_of(field, offsets)
    end)
  end
  return layout.lists(layout.pack(items), offsets)
end

---A record's lists describe the same things, as boxes and their labels do.
---@param fields table<string, lumet.Column>
---@param where lumet.Whereabouts
---@return lumet.Records
local function records_of(fields, where)
  local names, model = suggest.names(fields), nil
  for _, name in ipairs(names) do
    local field = fields[name]
    local is_wide = layout.kind(field) == "numbers" and field:ndim() > 1
    fields[name] = is_wide and layout.even_lists(field) or field
    if layout.length(field) ~= layout.length(fields[names[1]]) then
      core.fail(
        ("%s: its fields %s and %s differ in their rows"):format(where.name, names[1], name),
        "shape"
      )
    elseif layout.kind(fields[name]) == "lists" then
      model = model or name
      local own, other = layout.lengths(fields[name]), layout.lengths(fields[model])
      if own:ne(other):any() == 1 then
        local at = own:ne(other):argmax()
        local message = "its field '%s' has %d items, but '%s' has %d; give each as many"
        refuse(where, at, message:format(name, own[at], model, other[at]))
      end
    end
  end
  return names[1] and setmetatable(fields, layout.Records)
    or core.fail(where.name .. " holds records with no fields", "shape")
end

---@class lumet.Described
---@field offsets lumet.Tensor?
---@field parts any[]
---@field names string[]

---@param described lumet.Described|any What the C API makes of an input.
---@param where lumet.Whereabouts
---@return lumet.Column
local function from_host(described, where)
  if type(described) ~= "table" or getmetatable(described) then
    return described
  elseif described.offsets then
    local items = from_host(described.parts[1], inside(where, nil, described.offsets))
    return lists_of(items, described.offsets)
  end
  local fields = {}
  for i, name in ipairs(described.names) do
    fields[name] = from_host(described.parts[i], inside(where, name))
  end
  return records_of(fields, where)
end

---@param described lumet.Described
---@param name string
---@return lumet.Column
function reading.from_host(described, name)
  return from_host(described, top_of(name))
end

---@param value any
---@return string
local function form_of(value)
  local kind = type(value)
  if kind == "table" then
    return value[1] == nil and next(value) ~= nil and "a record" or "a list"
  elseif kind == "userdata" then
    return layout.kind(value) and "a list" or "a number"
  end
  return (kind == "number" or kind == "boolean") and "a number"
    or kind == "string" and "text"
    or kind
end

local from_lua

---@param values any[]
---@param where lumet.Whereabouts
---@return lumet.Column
local function lists_from_lua(values, where)
  local items, lengths = {}, {}
  for i = 1, #values do
    local row = type(values[i]) == "userdata" and columns.totable(values[i]) or values[i]
    lengths[i] = #row
    for k = 1, #row do
      items[#items + 1] = row[k] == nil and refuse(where, i - 1, "its list has a gap") or row[k]
    end
  end
  local offsets = layout.offsets_of(lengths)
  return lists_of(from_lua(items, inside(where, nil, offsets)), offsets)
end

---@param record table
---@return boolean
local function has_only_empty_lists(record)
  for _, value in pairs(record) do
    if form_of(value) == "a list" and #value > 0 then
      return false
    end
  end
  return true
end

---@param values table[]
---@param where lumet.Whereabouts
---@return lumet.Records
local function records_from_lua(values, where)
  local fields, examples = {}, {}
  for _, record in ipairs(values) do
    for name, value in pairs(record) do
      examples[name] = value
    end
  end
  for _, name in ipairs(suggest.names(examples)) do
    local field = {}
    for i, record in ipairs(values) do
      field[i] = record[name]
      if field[i] == nil then
        field[i] = form_of(examples[name]) == "a list" and has_only_empty_lists(record) and {}
          or refuse(where, i - 1, ("its field '%s' is missing; fill it in"):format(name))
      end
    end
    fields[name] = from_lua(field, inside(where, name))
  end
  return records_of(fields, where)
end

---@param values any[] A value for each row or item.
---@param where lumet.Whereabouts
---@return lumet.Column
function from_lua(values, where)
  local form, copied = #values > 0 and form_of(values[1]) or "a number", {}
  for i = 1, #values do
    local value = values[i]
    if form_of(value) ~= form or not form:find("^a ") and form ~= "text" then
      local message = "it holds %s, where the first holds %s; make them alike"
      refuse(where, i - 1, message:format(form_of(value), form))
    end
    copied[i] = type(value) == "boolean" and (value and 1 or 0) or value
  end
  if form == "a list" or form == "a record" then
    return (form == "a list" and lists_from_lua or records_from_lua)(values, where)
  elseif form == "text" then
    return setmetatable(copied, layout.Text)
  end
  local is_exact, numbers = core.attempt(core.tensor, copied)
  return is_exact and numbers or core.tensor(copied, "int64")
end

---A column of plain Lua values: a list with one for each row, or a table of such lists by field.
---@param value any
---@param name string
---@return lumet.Column
function reading.column(value, name)
  if type(value) ~= "table" or columns.is_one(value) then
    return value
  elseif form_of(value) == "a list" then
    return from_lua(value, top_of(name))
  end
  local fields = {}
  for field, column in pairs(value) do
    fields[field] = layout.kind(column) == "numbers" and column
      or from_lua(
        type(column) == "table" and column or columns.totable(column),
        inside(top_of(name), field)
      )
  end
  return records_of(fields, top_of(name))
end

---Each row's texts as a list, where some rows give just one.
---@param value any
---@return any
local function with_references_listed(value)
  if type(value) ~= "table" or layout.kind(value) == "records" then
    return value
  elseif getmetatable(value) == layout.Text then
    return lists_of(value, core.iota(#value + 1, 0):astype("int64"))
  end
  local listed = {}
  for i, row in ipairs(value) do
    listed[i] = type(row) == "string" and { row } or row
  end
  return listed
end

---@param column any
---@return string
local function describe(column)
  local kind = layout.kind(column)
  return kind == "lists" and "lists of " .. describe(fields_of(column).items) or kind or "one value"
end

---@alias lumet.ColumnKind "text"|"references"|"lists"|"records"

---@param value any
---@param kind lumet.ColumnKind
---@param name string
---@return lumet.Column? column
---@return string? found What it holds, if that is not of the kind.
function reading.as_kind(value, kind, name)
  local column =
    reading.column(kind == "references" and with_references_listed(value) or value, name)
  local found = layout.kind(column)
  if found == "numbers" and column:ndim() > 1 and kind ~= "text" then
    column, found = layout.even_lists(core.tensor(column)), "lists"
  end
  if kind == "references" and found == "lists" and #fields_of(column).items == 0 then
    return layout.lists(layout.pack({}), fields_of(column).offsets)
  elseif kind == "text" and found == "lists" then
    column = reading.single_texts(column) or column
  end
  local wanted = kind == "references" and "lists of text" or kind
  if describe(column):sub(1, #wanted) == wanted or found and layout.length(column) == 0 then
    return column
  end
  return nil, describe(column)
end

---Lists of one text each are a column of text, as a matrix of one column is a vector.
---@param lists lumet.Lists
---@return lumet.Text?
function reading.single_texts(lists)
  local is_single = describe(lists) == "lists of text" and layout.lengths(lists):eq(1):all() == 1
  return is_single and layout.unpack(fields_of(lists).items) or nil
end

---The same values with no lists, if they can be had so.
---@param lists lumet.Lists
---@return lumet.Column?
---@return string description
function reading.as_plain(lists)
  return reading.single_texts(lists) or layout.as_tensor(lists), describe(lists)
end

---@param kind lumet.ColumnKind
---@param value any
---@return lumet.Column
function reading.made(kind, value)
  local column, found = reading.as_kind(value, kind, "the table")
  return column or core.fail(("it takes %s, not %s"):format(kind, found), "shape")
end

---@param values any
---@param lengths lumet.Operand
---@return lumet.Lists
function reading.cut(values, lengths)
  local items, counts = reading.column(values, "the values"), core.tensor(lengths)
  local is_sound = counts:ndim() == 1 and ops.all(counts:eq(counts:floor():abs())) == 1
  if not (layout.kind(items) and is_sound and counts:sum() == layout.length(items)) then
    core.fail("the lengths must be whole numbers that add up to the number of values", "shape")
  end
  return lists_of(items, layout.offsets_of(counts))
end

return reading
