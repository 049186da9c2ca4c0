---What a script returns, checked and put in one form.
local core = require("lumet.core")
local input_kinds = require("lumet.runtime.kinds")
local implied_inputs = require("lumet.runtime.scripts.options").implied_inputs
local suggest = require("lumet.runtime.suggest")

---@alias lumet.InputKind "numbers"|"labels"|lumet.ColumnKind

---@class lumet.Metric
---@field inputs? table<string, lumet.InputKind> What y_true, y_pred and extra inputs hold.
---@field training boolean On `self`: false while the host evaluates a model.
---@field options table<string, any> Names and defaults; on `self`, the values in force.
---@field better? "higher"|"lower"
---@field batch_dependent? boolean
---@field state_version? integer Raise it when saved states need the `migrate` hook.
---@field summed? fun(options: table<string, any>): boolean Whether the short form gives the total, not the mean.
---@field skip_laws? string[] Laws of `lumet check` that the script breaks on purpose.
---@field [string] any

---@class lumet.Loss: lumet.Metric
---@field gradient? "numeric"|function
---@field hessian? number|function

---@alias lumet.Formula fun(y_true: lumet.Tensor, y_pred: lumet.Tensor, weight: lumet.Tensor?, extra: table<string, any>): any, any

---@class lumet.Definition
---@field fields lumet.Metric The script's table.
---@field update function
---@field hook function What the engine calls for `update`.
---@field is_loss boolean
---@field is_formula boolean Whether `update` is a bare function, which takes no `self`.
---@field inputs integer How many of y_true, y_pred, weight and extra `update` has parameters for.
---@field kinds table<string, lumet.InputKind> What the script says that its inputs hold.
---@field class_options table<string, boolean> The options whose values are classes.
---@field signature lumet.Signature? See `Instance:signature`.
---@field place string Where `update` is defined, as the start of a message.
---@field places table<string, string> The same for each hook.

local HOOKS = { "reset", "update", "result", "merge", "gradient", "hessian", "migrate" }
local FIELDS = { "inputs", "options", "better", "batch_dependent", "state_version", "skip_laws" }

local INPUTS = { "y_true", "y_pred", "weight", "extra" }

local SPELLED_ELSEWHERE = {
  reset_state = "reset",
  reset_states = "reset",
  init = "reset",
  __init__ = "reset",
  update_state = "update",
  update_states = "update",
  compute = "result",
  merge_state = "merge",
  merge_states = "merge",
  backward = "gradient",
  higher_is_better = "better",
}

local losses = setmetatable({}, { __mode = "k" })
local formulas = setmetatable({}, { __mode = "k" })

local definition = {}

---@param fields? table|lumet.Formula
---@param formula? lumet.Formula
---@return lumet.Metric
local function declare(fields, formula)
  if type(fields) == "function" then
    return declare({}, fields)
  elseif type(fields) == "table" and type(formula) == "function" then
    formulas[formula], fields.update = true, formula
  elseif fields ~= nil and type(fields) ~= "table" then
    core.fail(("it takes a table of fields or a function, not a %s"):format(type(fields)))
  end
  return fields or {}
end

---Starts a metric, from a table of fields, a function that gives a value for each sample, or both.
---@type fun(fields?: table|lumet.Formula, formula?: lumet.Formula): lumet.Metric
definition.metric = core.public("metric", declare)

---Starts a loss: a metric whose `update` returns what is to be differentiated.
---@type fun(fields?: table|lumet.Formula, formula?: lumet.Formula): lumet.Loss
definition.loss = core.public("loss", function(fields, formula)
  local loss = declare(fields, formula)
  losses[loss] = true
  return loss
end)

---@param fn function
---@return string
local function place_of(fn)
  local info = debug.getinfo(fn, "S")
  local file = info.source:match("^@(.*)") or info.short_src
  return ("%s:%d: "):format(file, info.linedefined)
end

---A script's own methods are free to have any name that is not likely to be a hook's, misspelt.
---@param fields table
---@param name string
local function refuse_near_misses(fields, name)
  for _, key in ipairs(suggest.names(fields)) do
    local is_method = type(fields[key]) == "function"
    local meant = SPELLED_ELSEWHERE[key] or suggest.nearest(key, is_method and HOOKS or FIELDS, 1)
    if meant and meant ~= key and (fields[meant] == nil or key:find("_states?$")) then
      local place = is_method and place_of(fields[key]) or name .. ": "
      error(("%slumet would never use '%s'; name it '%s'"):format(place, key, meant), 0)
    end
  end
end

---@param fields table
---@return string? fault
local function find_fault_in_derivatives(fields)
  local gradient, hessian = fields.gradient, fields.hessian
  if not losses[fields] then
    return gradient == "numeric" and "only a loss has a gradient: make it with lumet.loss" or nil
  elseif gradient ~= nil and gradient ~= "numeric" and type(gradient) ~= "function" then
    return [['gradient' must be a hook, or "numeric"]]
  elseif hessian ~= nil and type(hessian) ~= "number" and type(hessian) ~= "function" then
    return "'hessian' must be a hook, or a number"
  end
end

---@param fields table
---@return string? fault
local function find_fault(fields)
  for _, hook in ipairs({ "reset", "update", "result", "merge", "migrate" }) do
    if fields[hook] ~= nil and type(fields[hook]) ~= "function" then
      return ("'%s' must be a function, not a %s"):format(hook, type(fields[hook]))
    end
  end
  local version = fields.state_version or 1
  if type(version) ~= "number" or version < 1 or version % 1 ~= 0 then
    return "'state_version' must be a whole number, 1 or more"
  elseif fields.update == nil then
    return "there is no update hook; add `function Metric:update(y_true, y_pred)`"
  elseif fields.options ~= nil and type(fields.options) ~= "table" then
    return "'options' must be a table of names and defaults"
  elseif fields.better ~= nil and fields.better ~= "higher" and fields.better ~= "lower" then
    return [['better' must be "higher" or "lower"]]
  elseif fields.summed ~= nil and type(fields.summed) ~= "function" then
    return "'summed' must be a function of the options"
  elseif fields.summed ~= nil and losses[fields] then
    return "'summed' is for metrics; a loss's host chooses its reduction"
  elseif fields.skip_laws ~= nil and type(fields.skip_laws) ~= "table" then
    return [['skip_laws' must be a list, as in { "row_order" }]]
  end
end

---@param kinds any
---@return string? fault
local function find_fault_in_inputs(kinds)
  local example = 'as in inputs = { y_true = "labels", y_pred = "numbers" }'
  if type(kinds) ~= "table" then
    return "'inputs' says what each input holds, " .. example
  end
  for name, kind in pairs(kinds) do
    if
      type(name) ~= "string"
      or not (kind == "numbers" or kind == "labels" or input_kinds.is_column[kind])
    then
      local message =
        "an input holds numbers, labels, text, references, lists or records, not '%s', %s"
      return message:format(tostring(kind), example)
    end
  end
end

---A user may give these a class's name. One whose default is text is the script's own affair.
---@param defaults table<string, any>
---@param kinds table<string, lumet.InputKind>
---@return table<string, boolean>
local function find_class_options(defaults, kinds)
  local found = {}
  for _, name in ipairs({ "pos_label", "labels", "ignore_index" }) do
    local default = defaults[name]
    found[name] = default ~= nil and type(default) ~= "string" and kinds.y_true == "labels" or nil
  end
  return found
end

---Inputs go by position, so a parameter with the name of another would silently get the wrong one.
---@param update function
---@return string? fault
local function find_fault_in_parameters(update)
  local first = debug.getlocal(update, 1)
  if formulas[update] and first == "self" then
    return "a bare function has no self: write function(y_true, y_pred), or for options and state, `function Metric:update(y_true, y_pred)`"
  elseif not formulas[update] and first == "y_true" then
    return "update takes self first: write `function Metric:update(y_true, y_pred)`, with a colon"
  end
  local skipped = formulas[update] and 0 or 1
  for position, name in ipairs(INPUTS) do
    for other = 1, #INPUTS do
      if other ~= position and debug.getlocal(update, other + skipped) == name then
        local message =
          "update's inputs are (%s), in that order, so '%s' would get %s; write _ for any that it skips"
        return message:format(table.concat(INPUTS, ", "), name, INPUTS[other])
      end
    end
  end
end

---@param returned any What the script returned.
---@param name string The script's name, for messages.
---@return lumet.Definition
function definition.check(returned, name)
  local fields = type(returned) == "function" and declare(returned) or returned
  if type(fields) ~= "table" then
    error(name .. ": the script must end by returning its metric, as in `return Metric`", 0)
  end
  refuse_near_misses(fields, name)
  local fault = find_fault(fields)
    or find_fault_in_parameters(fields.update)
    or find_fault_in_derivatives(fields)
    or fields.inputs ~= nil and find_fault_in_inputs(fields.inputs)
  if fault then
    error(("%s: %s"):format(name, fault), 0)
  end
  local is_formula = formulas[fields.update] or false
  local info = debug.getinfo(fields.update, "u")
  local places = {}
  for _, hook in ipairs(HOOKS) do
    places[hook] = type(fields[hook]) == "function" and place_of(fields[hook]) or nil
  end
  local kinds = fields.inputs or implied_inputs[fields.options] or {}
  return {
    fields = fields,
    kinds = kinds,
    class_options = find_class_options(fields.options or {}, kinds),
    update = fields.update,
    hook = kinds.y_true == "references" and input_kinds.with_references(fields.update, is_formula)
      or fields.update,
    is_loss = losses[fields] or false,
    is_formula = is_formula,
    inputs = info.isvararg and 4 or info.nparams - (is_formula and 0 or 1),
    place = places.update,
    places = places,
  }
end

return definition
