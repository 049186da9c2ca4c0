---A batch's inputs, where they need more than the engine's usual handling.
local columns = require("lumet.columns")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local hints = require("lumet.runtime.hints")
local layout = require("lumet.columns.layout")
local sandbox = require("lumet.runtime.scripts.sandbox")
local suggest = require("lumet.runtime.suggest")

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

---Arrays become tensors, and strings text. Single numbers and anything else stay as they are.
---@param given any
---@return table<string, any> extra
---@return integer? rows The length of the longest.
local function read_extra(given)
  local extra, rows = {}, nil
  for name, value in pairs(given) do
    local is_list, is_column = type(value) == "table", columns.is_one(value)
    local is_array = not is_column
      and (type(value) == "userdata" or is_list and element_type(value) == "number")
    if is_list and type(value[1]) == "string" and not getmetatable(value) then
      value = setmetatable(sandbox.copy(value), layout.Text)
    end
    extra[name] = is_array and core.tensor(value) or value
    if
      is_column
      or is_array and extra[name]:ndim() > 0
      or is_list and element_type(value) == "string"
    then
      rows = math.max(rows or 0, columns.length(extra[name]))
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

---The extra inputs that a script's source spells out.
---@param source string?
---@return string[]
function inputs.named_in(source)
  local names, code = {}, (source or ""):gsub("%-%-[^\n]*", "")
  for _, pattern in ipairs({ "extra%.([%a_][%w_]*)", "extra%[[\"']([^\n]-)[\"']%]" }) do
    for name in code:gmatch("%f[%w_]" .. pattern) do
      names[#names + 1] = name
    end
  end
  return names
end

---@param name string
---@param extra table<string, any>
---@return string
local function advise_on_absent(name, extra)
  local given = table.concat(suggest.names(extra), ", ")
  local advice = hints.either(
    "add a column of that name, or name one with --input",
    "pass it by that name, or in Keras with columns="
  )
  given = given == "" and "no extra input was" or "these were: " .. given
  return ("extra.%s was not given (%s); %s"):format(name, given, advice)
end

---@param name string
---@param texts string[]
---@return string
local function advise_on_text(name, texts)
  local numbers, odd = 0, nil
  for _, text in ipairs(texts) do
    numbers, odd = numbers + (tonumber(text) and 1 or 0), odd or not tonumber(text) and text
  end
  if numbers > 0 then
    local cause = odd and ("'%s' is"):format(odd:sub(1, 40)) or "some cell of it is"
    return ("extra.%s is text, since %s not a plain number; correct that"):format(name, cause)
  end
  return ("extra.%s is text, with no arithmetic; use its methods, such as eq, isin and ids, or loop over it"):format(
    name
  )
end

---Adds the fix to an error that comes of an extra input's being absent, or text.
---@param message string
---@param source string?
---@param extra table<string, any>
---@return string
function inputs.add_missing_extra(message, source, extra)
  local fault = message:gsub("\n  fix: .*", "")
  local subject = fault:match("%(field '([%w_]+)'%)")
  local is_of_nil = fault:find("%f[%w]nil%f[%W]") and not fault:find("(method ", 1, true)
  local is_of_text = fault:find("a table value") or fault:find("string") or fault:find("%(method ")
  for _, name in ipairs(inputs.named_in(source)) do
    local value = extra[name]
    local advice = (subject or name) == name
      and (
        value == nil and is_of_nil and advise_on_absent(name, extra)
        or is_of_text
          and type(value) == "table"
          and type(value[1]) == "string"
          and advise_on_text(name, value)
      )
    if advice then
      return ("%s\n  fix: %s"):format(fault, advice)
    end
  end
  return message
end

---Adds the fix to an error about nil, if `update` names an input that was not given.
---@param message string
---@param definition lumet.Definition
---@param given [lumet.Tensor?, lumet.Tensor?] y_true and y_pred.
---@return string
function inputs.add_missing_input(message, definition, given)
  if hints.on_command_line and message:find("both y_true and y_pred are needed", 1, true) then
    return message .. "; name them with --true and --pred"
  elseif not message:find("%f[%w]nil%f[%W]") or message:find("\n  fix: ", 1, true) then
    return message
  end
  for i, name in ipairs({ "y_true", "y_pred" }) do
    local parameter = debug.getlocal(definition.update, definition.is_formula and i or i + 1)
    if given[i] == nil and (parameter or "_") ~= "_" then
      return ("%s\n  fix: %s"):format(message, errors.absent(name))
    end
  end
  return message
end

---@param name string
---@param x lumet.Tensor?
---@param weight lumet.Tensor?
---@param first_row integer
---@return string?
local function describe_not_finite(name, x, weight, first_row)
  local bad = x and not columns.is_one(x) and x:isfinite():logical_not()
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
