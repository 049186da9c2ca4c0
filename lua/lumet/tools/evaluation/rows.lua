---A batch as an evaluation sees it: inputs by name, and the groups that its rows fall into.
local core = require("lumet.core")

local ops = core.methods

---@alias lumet.Inputs table<string, any> y_true, y_pred, sample_weight, and the extra inputs.

local rows = {}

---@param value any
---@return any # A tensor if it is an array of numbers.
local function as_input(value)
  local is_text = type(value) == "table" and type(value[1]) == "string"
  local is_array = type(value) == "userdata" or type(value) == "table" and value[1] and not is_text
  return is_array and core.tensor(value) or value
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
  local has_rows = type(value) == "table" or type(value) == "userdata" and value:ndim() > 0
  return has_rows and #value or nil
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
  local taken, count, listed = {}, rows.count(inputs), nil
  for name, value in pairs(inputs) do
    taken[name] = value
    if rows.length(value) == count and type(value) == "userdata" then
      taken[name] = value:take(positions, 0)
    elseif rows.length(value) == count then
      taken[name], listed = {}, listed or positions:totable()
      for i, position in ipairs(listed) do
        taken[name][i] = value[position + 1]
      end
    end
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
    local pieces, is_tensor = {}, type(first) == "userdata"
    for _, part in ipairs(rows.length(first) == rows.count(parts[1]) and parts or {}) do
      for _, piece in ipairs(is_tensor and { part[name] } or part[name]) do
        pieces[#pieces + 1] = piece
      end
    end
    joined[name] = not pieces[1] and first or is_tensor and ops.concat(pieces) or pieces
  end
  return joined
end

---@param collection lumet.Collection
---@param inputs lumet.Inputs With class ids for any labels.
---@param predictions string The input that stands for y_pred.
function rows.feed(collection, inputs, predictions)
  local extra = {}
  for name, value in pairs(inputs) do
    extra[name] = value
  end
  extra.y_true, extra.y_pred, extra.sample_weight = nil, nil, nil
  local y_true, weight = inputs.y_true, inputs.sample_weight
  core.update_prepared(collection, y_true, inputs[predictions], weight, next(extra) and extra)
end

---@class lumet.Grouping
---@field keys (string|number)[]
---@field ids lumet.Tensor Each row's place among the keys, from 0.
---@field order lumet.Tensor The rows of the first key, then those of the second, and so on.
---@field sizes lumet.Tensor

---An id that no Lua number holds exactly becomes text, or it would merge with its neighbours.
---@param sorted lumet.Tensor
---@return (string|number)[]
local function keys_of(sorted)
  local keys = sorted:totable()
  for i, key in ipairs(sorted:dtype():find("int64") and keys or {}) do
    local exact = math.abs(key) >= 2 ^ 53 and core.describe(sorted, i - 1)
    keys[i] = exact and exact ~= tostring(key) and exact or key
  end
  return keys
end

---@param inputs lumet.Inputs
---@param name string
---@return lumet.Grouping
function rows.group(inputs, name)
  local column, keys, ids = inputs[name], {}, {}
  if rows.length(column) ~= rows.count(inputs) or type(column) ~= "table" and column:ndim() > 1 then
    core.fail(("to make groups, '%s' needs one number or text for each row"):format(name), "shape")
  elseif type(column) == "table" then
    local id_of = {}
    for i, key in ipairs(column) do
      if not id_of[key] then
        id_of[key], keys[#keys + 1] = #keys, key
      end
      ids[i] = id_of[key]
    end
  else
    core.expect(column:isnan():logical_not(), ("'%s' is NaN, which is no group"):format(name))
    local sorted = column:unique()
    keys, ids = keys_of(sorted), sorted:searchsorted(column)
  end
  ids = core.tensor(ids):astype("int64")
  return { keys = keys, ids = ids, order = ids:argsort(), sizes = ids:bincount() }
end

return rows
