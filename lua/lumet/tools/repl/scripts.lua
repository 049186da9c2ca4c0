---A function that was typed at the prompt, as the source of a script and of its spec.
local columns = require("lumet.columns")
local core = require("lumet.core")
local parse = require("lumet.runtime.scripts.conditions.syntax")
local rows = require("lumet.tools.evaluation.rows")
local text = require("lumet.tools.report.text")
local tokens = require("lumet.runtime.scripts.conditions.tokens")

local MOST_VALUES, EXAMPLE_ROWS = 1000, 5

local scripts = {}

---Each statement that has been typed, by the name of its chunk.
---@type table<string, string>
scripts.typed = {}

---@param value any
---@param depth integer
---@return string? # Nothing if it is not a small constant.
local function literal(value, depth)
  if type(value) == "number" then
    return value ~= value and "0 / 0" or (text.exact(value):gsub("inf", "math.huge"))
  elseif type(value) == "string" or type(value) == "boolean" then
    return type(value) == "string" and ("%q"):format(value):gsub("\\\n", "\\n") or tostring(value)
  elseif getmetatable(value) == "lumet.Tensor" and value:size() <= MOST_VALUES then
    local dtype = value:dtype() == "float64" and "" or (", %q"):format(value:dtype())
    return ("lumet.tensor(%s%s)"):format(literal(value:totable(), depth), dtype)
  elseif type(value) ~= "table" or depth > 8 or #value > MOST_VALUES then
    return nil
  end
  local items = {}
  for i, key in ipairs(text.keys(value)) do
    local item, name = literal(value[key], depth + 1), literal(key, depth + 1)
    if not (item and name) then
      return nil
    end
    items[i] = key == i and item or ("[%s] = %s"):format(name, item)
  end
  return items[1] and "{ " .. table.concat(items, ", ") .. " }" or "{}"
end

---@param fn function
---@return string? # From its parameters to its `end`.
local function body_of(fn)
  local info = debug.getinfo(fn, "Su")
  local code, found = scripts.typed[info.source], nil
  for _, node in ipairs(code and parse(code).functions or {}) do
    if node.line == info.linedefined and node.last_line == info.lastlinedefined then
      local is_rival = found and found.last < node.first
      found = not is_rival and node
        or core.fail(
          "two functions share that line; type the one to save on a line of its own",
          "usage"
        )
    end
  end
  return found and code:sub(found.first, found.last):match("%(.*")
end

---The names that a function takes from outside itself, in order.
---@param body string
---@return string[]
local function outer_names(body)
  local code, names, seen = "return function" .. body, {}, {}
  for _, node in ipairs(parse(code).names) do
    names[#names + 1] = not (node.variable or seen[node.name]) and node.name or nil
    seen[node.name] = seen[node.name] or not node.variable
  end
  return names
end

---@param fn function
---@param name string
---@param environment table
---@return any # What that name is to the function, unless it is one of Lua's own.
local function value_for(fn, name, environment)
  for position = 1, debug.getinfo(fn, "u").nups do
    local held, value = debug.getupvalue(fn, position)
    if held == name then
      return value
    end
  end
  return rawget(environment, name)
end

---What a script must declare to get y_true and y_pred as the prompt has them.
---@param environment table
---@return table<string, string>? # Nothing if both are tensors.
local function inputs_of(environment)
  local inputs = {}
  for _, name in ipairs({ "y_true", "y_pred" }) do
    local kind = columns.kind(rawget(environment, name))
    inputs[name] = kind ~= "numbers" and kind or nil
  end
  return next(inputs) and inputs or nil
end

---@param fn function
---@param environment table
---@return table|function # What `lumet.new` takes.
function scripts.definition(fn, environment)
  local inputs = inputs_of(environment)
  return inputs and require("lumet").metric({ inputs = inputs }, fn) or fn
end

---With the constants and functions of the prompt's that it uses.
---@param fn function
---@param environment table
---@return string
function scripts.source(fn, environment)
  local parts, written = { 'local lumet = require("lumet")' }, { lumet = true, print = true }
  local function write(subject, opening)
    local body = body_of(subject)
      or core.fail("only functions that were typed at this prompt can be saved", "usage")
    for _, name in ipairs(outer_names(body)) do
      local value = value_for(subject, name, environment)
      local is_data = value ~= nil
        and (
          rawequal(value, rawget(environment, "y_true"))
          or rawequal(value, rawget(environment, "y_pred"))
          or name == "weight"
          or name == "extra"
          or name == "data"
        )
      if value ~= nil and not written[name] then
        written[name] = true
        if type(value) == "function" and scripts.typed[debug.getinfo(value, "S").source] then
          write(value, "local function " .. name)
        else
          local message =
            "the function uses '%s', which a script would not have; take data as parameters: function(y_true, y_pred, weight, extra)"
          local constant = not is_data and literal(value, 0)
            or core.fail(message:format(name), "usage")
          parts[#parts + 1] = ("local %s = %s"):format(name, constant)
        end
      end
    end
    parts[#parts + 1] = opening .. body
  end
  local inputs, declared = inputs_of(environment), {}
  for i, name in ipairs(text.keys(inputs or {})) do
    declared[i] = ("%s = %q"):format(name, assert(inputs)[name])
  end
  if inputs then
    write(
      fn,
      ("return lumet.metric({ inputs = { %s } }, function"):format(table.concat(declared, ", "))
    )
    parts[#parts] = parts[#parts] .. ")"
  else
    write(fn, "return function")
  end
  return table.concat(parts, "\n\n") .. "\n"
end

---The first rows of the data, as the arguments of an update, and what the function makes of them.
---@param fn function
---@param environment table
---@return { y_true: string, y_pred: string, extra: string?, result: string }?
function scripts.example(fn, environment)
  local metric = require("lumet").new(scripts.definition(fn, environment))
  local extra, intake = {}, require("lumet.runtime.intake")
  for name in pairs(metric.instances[1].definition.inputs >= 4 and environment.extra or {}) do
    for token in tokens(assert(body_of(fn))) do
      if token.kind == "<eof>" then
        break
      end
      extra[name] = (token.text == name or token.text:sub(2, -2) == name)
          and environment.extra[name]
        or extra[name]
    end
  end
  local y_true, y_pred = environment.y_true, environment.y_pred
  local inputs =
    rows.named(intake.texts[y_true] or y_true, intake.texts[y_pred] or y_pred, nil, extra)
  local count = rows.count(inputs)
  local positions = core.iota(count > 0 and EXAMPLE_ROWS or 0, 0) % count -- a check needs a few
  local batch = rows.batch(rows.take(inputs, positions), "y_pred")
  local ok, result = core.attempt(function()
    metric:update(batch.y_true, batch.y_pred, nil, batch.extra)
    return metric:result()
  end)
  local found = {} ---@type any
  found.result = ok and result * 0 == 0 and literal(result, 0) or nil
  for _, name in ipairs({ "y_true", "y_pred", "extra" }) do
    found[name] = batch[name] == nil and "nil" or literal(batch[name], 0)
    found.result = found[name] and found.result
  end
  return found.result and found or nil
end

return scripts
