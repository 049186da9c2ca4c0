---A batch as an evaluation sees it: inputs by name, and the groups that its rows fall into.
local columns = require("lumet.columns")
local core = require("lumet.core")
local text = require("lumet.tools.report.text")

---@alias lumet.Inputs table<string, any> y_true, y_pred, sample_weight, and the extra inputs.

local rows = {}

---@param value any
---@return any # A tensor if it is an array of numbers.
local function as_input(value)
  local is_text = type(value) == "table" and type(value[1]) == "string"
  local is_array = type(value) == "userdata" or type(value) == "table" and value[1] and not is_text
  return is_array and not columns.is_one(value) and core.tensor(value) or value
end

---@param y_true any
---@param y_pred any
---@param weight any
---@param extra table<string, any>?
---@return lumet.Inputs
function rows.named(y_true, y_pred, weight, extra)
  local inputs = { y_true = y_true, y_pred = y_pred, sample_weight = weight }
  for name, value in pairs(extra or {}) do
    inputs[name] = value
  end
  for name, value in pairs(inputs) do
    inputs[name] = as_input(value)
  end
  return inputs
end

---@param value any
---@return integer?
function rows.length(value)
  return (type(value) == "table" or columns.kind(value)) and columns.length(value) or nil
end

---@param inputs lumet.Inputs
---@return integer
function rows.count(inputs)
  local most = 0
  for _, value in pairs(inputs) do
    most = math.max(most, rows.length(value) or 0)
  end
  return rows.length(inputs.y_true or inputs.y_pred) or most
end

---An input that has not a row for each sample is passed on whole.
---@param inputs lumet.Inputs
---@param positions lumet.Tensor
---@return lumet.Inputs
function rows.take(inputs, positions)
  local taken, count = {}, rows.count(inputs)
  for name, value in pairs(inputs) do
    taken[name] = rows.length(value) == count and columns.take(value, positions) or value
  end
  return taken
end

---The same inputs, but for one, whose rows are named by `numbers`. Text stays text.
---@param inputs lumet.Inputs
---@param name string
---@param numbers lumet.Tensor
---@return lumet.Inputs
function rows.renamed(inputs, name, numbers)
  local renamed = {}
  for key, value in pairs(inputs) do
    renamed[key] = value
  end
  renamed[name] = type(inputs[name]) == "table" and {} or numbers
  for i, number in ipairs(type(inputs[name]) == "table" and numbers:totable() or {}) do
    renamed[name][i] = ("%d"):format(number)
  end
  return renamed
end

---@param parts lumet.Inputs[]
---@return lumet.Inputs
function rows.join(parts)
  local joined = {}
  for name, first in pairs(parts[1] or {}) do
    local pieces = {}
    for i, part in ipairs(rows.length(first) == rows.count(parts[1]) and parts or {}) do
      pieces[i] = part[name]
    end
    joined[name] = pieces[1] and columns.concat(pieces) or first
  end
  return joined
end

---Whether `join` would give the rows of both as they are.
---@param a lumet.Inputs
---@param b lumet.Inputs
---@return boolean
function rows.can_join(a, b)
  local function form(inputs, value)
    if rows.length(value) ~= rows.count(inputs) then
      return value
    end
    return columns.kind(value) == "numbers" and value:dtype() .. columns.row_form(value)
      or columns.kind(value)
  end
  for _, side in ipairs({ a, b }) do
    for name in pairs(side) do
      if not rawequal(form(a, a[name]), form(b, b[name])) then
        return false
      end
    end
  end
  return true
end

---@param inputs lumet.Inputs
---@return integer # How many values there are in all.
function rows.size(inputs)
  local size = 0
  for _, value in pairs(inputs) do
    size = size + (rows.length(value) and columns.size(value) or 0)
  end
  return size
end

---Makes the inputs outlast a host's batch.
---@param inputs lumet.Inputs
---@return lumet.Inputs
function rows.own(inputs)
  for _, input in pairs(inputs) do
    columns.own(input)
  end
  return inputs
end

---@param inputs lumet.Inputs With class ids for any labels.
---@param predictions string The input that stands for y_pred.
---@return lumet.Batch
function rows.batch(inputs, predictions)
  local extra = {}
  for name, value in pairs(inputs) do
    extra[name] = value
  end
  extra.y_true, extra.y_pred, extra.sample_weight = nil, nil, nil
  local batch =
    { y_true = inputs.y_true, y_pred = inputs[predictions], weight = inputs.sample_weight }
  batch.extra = next(extra) and extra
  return batch
end

---@param collection lumet.Collection
---@param inputs lumet.Inputs
---@param predictions string
function rows.feed(collection, inputs, predictions)
  local batch = rows.batch(inputs, predictions)
  core.update_prepared(collection, batch.y_true, batch.y_pred, batch.weight, batch.extra)
end

---@param column any
---@param name string
---@param count integer
function rows.expect_column(column, name, count)
  local form = rows.length(column) == count and columns.row_form(column)
  if form ~= "" and form ~= "text" then
    core.fail(("to make groups, '%s' needs one number or text for each row"):format(name), "shape")
  end
end

---@param column any
---@return boolean
function rows.has_missing(column)
  for _, cell in ipairs(type(column) == "table" and column or {}) do
    if cell == text.MISSING then
      return true
    end
  end
  return columns.kind(column) == "numbers" and column:isnan():any() == 1
end

---Each row's cells by name, as numbers, text and Lua lists.
---@param inputs lumet.Inputs
---@return table<string, any>[]
function rows.each(inputs)
  local count, found = rows.count(inputs), {}
  for i = 1, count do
    found[i] = {}
  end
  for name, column in pairs(inputs) do
    for i, cell in ipairs(rows.length(column) == count and columns.totable(column) or {}) do
      found[i][name] = cell
    end
  end
  return found
end

---@class lumet.Grouping
---@field ids lumet.Tensor Each row's group, from 0: for numbers in their order, and for text as it comes.
---@field count integer

---@param inputs lumet.Inputs
---@param name string
---@return lumet.Grouping
function rows.group(inputs, name)
  rows.expect_column(inputs[name], name, rows.count(inputs))
  if rows.has_missing(inputs[name]) then
    core.fail(
      ("'%s' has missing values, so its groups cannot be drawn whole; fill them in"):format(name),
      "shape"
    )
  end
  if type(inputs[name]) == "table" then
    local ids, count = core.number_keys(core.keys(), inputs[name])
    return { ids = ids, count = count }
  end
  local ids, distinct = require("lumet.families.clustering.grouping").renumber(inputs[name])
  return { ids = ids, count = #distinct }
end

---For `for group, own in rows.each_group(inputs, ids)`, over the groups that have rows.
---@param inputs lumet.Inputs
---@param ids lumet.Tensor
---@return fun(): integer?, lumet.Inputs
function rows.each_group(inputs, ids)
  local order, sizes, group, stop = ids:argsort(), ids:bincount():totable(), -1, 0
  return function()
    repeat
      group = group + 1
    until sizes[group + 1] ~= 0
    if not sizes[group + 1] then
      return nil, inputs
    end
    stop = stop + sizes[group + 1]
    return group, rows.take(inputs, order:slice(0, stop - sizes[group + 1], stop))
  end
end

return rows
