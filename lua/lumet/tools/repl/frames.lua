---Tables at the prompt: named columns whose rows are chosen, sorted and shown together.
local cells = require("lumet.tools.report.cells")
local column_kind = require("lumet.columns").kind
local core = require("lumet.core")
local rows = require("lumet.tools.evaluation.rows")
local sheets = require("lumet.tools.report.sheets")
local suggest = require("lumet.runtime.suggest")
local text = require("lumet.tools.report.text")

local ops = core.methods

local SHOWN_IN_FULL, EDGE, WIDEST_CELL, SCREEN = 20, 5, 32, 120

---It looks empty, so that every name reaches its columns.
---@class lumet.Frame

---@class lumet.FrameParts
---@field names string[]
---@field columns lumet.Inputs
---@field places lumet.Tensor Each row's position in the data.
---@field shows_all boolean?
---@field on_change fun(name: string, column: any)?

---@type table<lumet.Frame, lumet.FrameParts>
local parts_of = setmetatable({}, { __mode = "k" })

local frames, methods, Frame = {}, {}, {}

---@param parts lumet.FrameParts
---@return lumet.Frame
local function wrap(parts)
  local frame = setmetatable({}, Frame)
  parts_of[frame] = parts
  return frame
end

---@param value any
---@return lumet.FrameParts?
function frames.parts(value)
  return parts_of[value]
end

---Those of the columns that have a row for each sample.
---@param given table<string, any>
---@param order string[]?
---@return lumet.Frame
function frames.new(given, order)
  local columns = rows.named(nil, nil, nil, given)
  local count = rows.count(columns)
  for name, column in pairs(columns) do
    columns[name] = rows.length(column) == count and column or nil
  end
  return wrap({
    names = sheets.column_order(columns, order),
    columns = columns,
    places = core.iota(count, 0),
  })
end

---@param value any A table, one column, or columns by name.
---@return lumet.FrameParts
local function as_parts(value)
  if parts_of[value] then
    return parts_of[value]
  elseif type(value) ~= "table" and type(value) ~= "userdata" then
    core.fail(
      "that takes a table or a column, as in head(data) or describe(y_pred); a method needs a colon",
      "usage"
    )
  end
  return parts_of[frames.new((column_kind(value) or value[1] ~= nil) and { value = value } or value)]
end

---@param parts lumet.FrameParts
---@param positions lumet.Tensor
---@param shows_all boolean?
---@return lumet.Frame
local function taken(parts, positions, shows_all)
  local places, columns = parts.places:take(positions), rows.take(parts.columns, positions)
  return wrap({ names = parts.names, columns = columns, places = places, shows_all = shows_all })
end

---@param parts lumet.FrameParts
---@param name any
---@return any
local function column_named(parts, name)
  return parts.columns[name]
    or core.fail(
      ("there is no column '%s'; %s"):format(
        tostring(name),
        suggest.instead(tostring(name), parts.names)
      ),
      "usage"
    )
end

---@param column any
---@return boolean
local function is_flat(column)
  return column_kind(column) == "text" or column_kind(column) == "numbers" and column:ndim() == 1
end

---@param parts lumet.FrameParts
---@param count any
---@return integer
local function at_most(parts, count)
  if count ~= nil and not (type(count) == "number" and count >= 0 and count % 1 == 0) then
    core.fail("give a number of rows, as in head(5)", "usage")
  end
  return math.min(count or 10, #parts.places)
end

---The first rows: 10, unless a number is given.
---@param value any
---@param count integer?
---@return lumet.Frame
function methods.head(value, count)
  local parts = as_parts(value)
  return taken(parts, core.iota(at_most(parts, count), 0), true)
end

---The last rows.
---@param value any
---@param count integer?
---@return lumet.Frame
function methods.tail(value, count)
  local parts = as_parts(value)
  count = at_most(parts, count)
  return taken(parts, core.iota(count, 0) + (#parts.places - count), true)
end

---The rows in the order of a column, given by its name or its values. Ties keep their order.
---@param value any
---@param by any
---@param direction "descending"|nil
---@return lumet.Frame
function methods.sort(value, by, direction)
  local parts = as_parts(value)
  if direction ~= nil and direction ~= "descending" then
    core.fail('for the greatest first, write data:sort(by, "descending")', "usage")
  end
  by = type(by) == "string" and column_named(parts, by) or by
  if rows.length(by) ~= #parts.places or not is_flat(by) then
    core.fail(
      'sort by a column with one number or text for each row, as in data:sort("y_pred")',
      "usage"
    )
  end
  if column_kind(by) == "text" then
    local ranks, numbers = {}, {}
    for _, word in ipairs(by) do
      ranks[word] = 0
    end
    for rank, word in ipairs(suggest.names(ranks)) do
      ranks[word] = rank
    end
    for i, word in ipairs(by) do
      numbers[i] = ranks[word]
    end
    by = core.tensor(numbers)
  end
  return taken(parts, (direction and -by:rank() or by):argsort())
end

---Just the columns that are named, in that order.
---@param value any
---@param ... string
---@return lumet.Frame
function methods.select(value, ...)
  local parts, columns = as_parts(value), {}
  for _, name in ipairs({ ... }) do
    columns[name] = column_named(parts, name)
  end
  return wrap({
    names = { ... },
    columns = columns,
    places = parts.places,
    shows_all = parts.shows_all,
  })
end

---Each different value of a column and how often it comes, the commonest first.
---@param column any
---@return lumet.Frame
function frames.counts(column)
  if not is_flat(column) then
    core.fail(
      "it takes a column with one number or text for each row, as in counts(y_true)",
      "usage"
    )
  end
  local keys, count = core.keys(), #column
  local sizes = core.number_keys(keys, column):bincount()
  local columns = rows.take(
    { value = core.keys_by_id(keys), rows = sizes, share = sizes / count },
    (-sizes):argsort()
  )
  return frames.new(columns, { "value", "rows", "share" })
end

---@param column any
---@return table<string, any>
local function summary_of(column)
  if getmetatable(column) == "lumet.Tensor" then
    local values = column:flatten()
    values = values:filter(values:eq(values))
    local found =
      { kind = column:dtype(), missing = column:size() - #values, distinct = #values:unique() }
    found.kind = column:ndim() > 1
        and ("%s (%s)"):format(found.kind, table.concat({ column:shape() }, ", ", 2))
      or found.kind
    if #values > 0 then
      found.mean, found.std, found.min, found.max =
        values:mean(), values:std(), values:min(), values:max()
      local quartiles = values:quantile({ 0.25, 0.5, 0.75 })
      found["25%"], found["50%"], found["75%"] = quartiles[0], quartiles[1], quartiles[2]
    end
    return found
  elseif column_kind(column) ~= "text" then
    return { kind = column_kind(column) }
  end
  local counted, found =
    parts_of[frames.counts(column)].columns, { kind = "text", missing = 0, distinct = 0 }
  for i, word in ipairs(counted.value) do
    if word == "" or word == text.MISSING then
      found.missing = found.missing + counted.rows[i - 1]
    else
      found.distinct = found.distinct + 1
      found.commonest = found.commonest
        or ("%s (%d)"):format(text.shortened(word, 20), counted.rows[i - 1])
    end
  end
  return found
end

---A line for each column: its kind, its missing and distinct values, and how they are spread.
---@param value any
---@return string
function methods.describe(value)
  local parts, header, summaries, sheet = as_parts(value), { "column" }, {}, { rows = {} }
  for i, name in ipairs(parts.names) do
    summaries[i], sheet.rows[i] = summary_of(parts.columns[name]), { name }
  end
  for field in ("kind missing distinct mean std min 25% 50% 75% max commonest"):gmatch("%S+") do
    local at = #header + 1
    for i, summary in ipairs(summaries) do
      local cell = summary[field]
      header[at] = cell and field or header[at]
      sheet.rows[i][at] = type(cell) == "number"
          and cell % 1 > 0
          and tonumber(("%.5g"):format(cell))
        or cell
    end
  end
  sheet.header = header
  return table.concat(cells.columns(sheet), "\n") .. ("\n(%d rows)"):format(#parts.places)
end

---@param parts lumet.FrameParts
---@param has_places boolean? Whether the first column is each row's position.
---@return lumet.Sheet
function frames.sheet(parts, has_places)
  local sheet, places, offset =
    { header = { has_places and "row" or nil }, rows = {} },
    parts.places:totable(),
    has_places and 1 or 0
  for k, name in ipairs(parts.names) do
    sheet.header[k + offset] = name
  end
  for i, found in ipairs(rows.each(parts.columns)) do
    sheet.rows[i] = { has_places and places[i] or nil }
    for k, name in ipairs(parts.names) do
      sheet.rows[i][k + offset] = found[name]
    end
  end
  return sheet
end

---@param frame lumet.Frame
---@return string
function Frame.__tostring(frame)
  local parts = parts_of[frame]
  local count = #parts.places
  if count == 1 then
    return table.concat(cells.records(frames.sheet(parts, true)), "\n")
  end
  local is_cut = count > SHOWN_IN_FULL and not parts.shows_all
  local ends = ops.concat({ core.iota(EDGE, 0), core.iota(EDGE, 0) - EDGE })
  local sheet = frames.sheet(is_cut and parts_of[taken(parts, ends)] or parts, true)
  local lines, hidden = cells.columns(sheet, WIDEST_CELL), {}
  while text.width(lines[1]) > SCREEN and #sheet.header > 3 do
    table.insert(hidden, 1, text.plain(table.remove(sheet.header)))
    lines = cells.columns(sheet, WIDEST_CELL)
  end
  if is_cut then
    table.insert(lines, EDGE + 2, "  …")
  end
  local others = hidden[1]
      and "; not shown: " .. text.shortened(table.concat(hidden, ", "), SCREEN - 30)
    or ""
  return table.concat(lines, "\n") .. ("\n(%d rows%s)"):format(count, others)
end

---A name gives a column. A position, a list of them or a mask gives rows, and a list of names columns.
---@param frame lumet.Frame
---@param key any
---@return any
function Frame.__index(frame, key)
  local parts = parts_of[frame]
  if type(key) == "string" then
    return parts.columns[key] or methods[key] or column_named(parts, key)
  elseif type(key) == "table" and type(key[1]) == "string" then
    return methods.select(frame, (table.unpack or rawget(_G, "unpack"))(key))
  end
  local positions = core.tensor(key)
  if positions:dtype() == "bool" then
    return taken(parts, core.iota(#parts.places, 0):filter(positions))
  end
  return taken(parts, positions:flatten(), type(key) == "table")
end

---@param frame lumet.Frame
---@param name any
---@param column any
function Frame.__newindex(frame, name, column)
  local parts, columns = parts_of[frame], rows.named(nil, nil, nil, { column })
  if type(name) ~= "string" or column ~= nil and rows.length(columns[1]) ~= #parts.places then
    core.fail(
      ("a new column needs a name and %d rows, as in data.miss = (y_pred - y_true):abs()"):format(
        #parts.places
      ),
      "shape"
    )
  end
  parts.columns[name] = columns[1]
  parts.names = sheets.column_order(parts.columns, parts.names)
  if parts.on_change then
    parts.on_change(name, columns[1])
  end
end

---@param frame lumet.Frame
---@return integer
function Frame.__len(frame)
  return #parts_of[frame].places
end

frames.methods = methods

return frames
