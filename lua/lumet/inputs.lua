---A batch's inputs, where they need more than the engine's usual handling.
local core = require("lumet.core")

local DEEPEST = 8

local inputs = {}

---@param value any
---@return string The type of what a nested list holds.
local function element_type(value)
  for _ = 1, DEEPEST do
    value = type(value) == "table" and value[1] or value
  end
  return type(value)
end

---Arrays become tensors. Text, single numbers and anything else stay as they are.
---@param given any
---@return table<string, any> extra
---@return integer? rows The length of the longest.
local function read_extra(given)
  if type(given) ~= "table" then
    core.fail("extra inputs go in a table, by name: { held = positions }", "usage")
  end
  local extra, rows = {}, nil
  for name, value in pairs(given) do
    local is_list = type(value) == "table"
    local is_array = type(value) == "userdata" or is_list and element_type(value) == "number"
    extra[name] = is_array and core.tensor(value) or value
    if is_array and extra[name]:ndim() > 0 or is_list and element_type(value) == "string" then
      rows = math.max(rows or 0, #extra[name])
    end
  end
  return extra, rows
end

core.set_helper("read_extra", read_extra)
core.set_helper(
  "no_extra",
  setmetatable({}, {
    __newindex = function()
      core.fail("`extra` holds the batch's other inputs; keep state in self")
    end,
  })
)

---@param name string
---@param x lumet.Tensor?
---@param weight lumet.Tensor?
---@param first_row integer
---@return string?
local function describe_not_finite(name, x, weight, first_row)
  local bad = x and x:isfinite():logical_not()
  if bad and weight and weight:ndim() == 1 then
    bad = bad:logical_and(core.line_up(weight, bad))
  end
  if x and bad and bad:any() == 1 then
    local position = bad:argmax()
    local row = first_row + math.floor(position / (x:size() / #x))
    local message = "%s is %s in row %d (counting from 0); drop such rows, or give them weight 0"
    return message:format(name, core.describe(x, position), row)
  end
end

---Says where an input that counts is NaN or infinite, if one is.
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
---@param first_row integer
---@return string?
function inputs.first_not_finite(y_true, y_pred, weight, first_row)
  return describe_not_finite("y_true", y_true, weight, first_row)
    or describe_not_finite("y_pred", y_pred, weight, first_row)
end

return inputs
