---Checks of a loss's options and inputs.
local apply_rules = require("lumet.runtime.scripts.option_rules")
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")

local ops = core.methods

---@class lumet.LossChecks
local checks = {}

---The options that mean the same in every loss.
local SHARED = {
  axis = "whole",
  class_weight = "list",
  ignore_index = "whole",
  label_smoothing = "fraction",
  log_floor = "not_positive",
  margin = "number",
  pad = "whole",
}

---Refuses an option that breaks its rule.
---@param options table<string, any>
---@param rules? table<string, lumet.OptionRule> For those that `SHARED` lacks.
function checks.check_options(options, rules)
  apply_rules(options, rules, SHARED)
  if options.from_logits and options.log_input then
    core.fail(
      "y_pred holds logits or log-probabilities: set from_logits or log_input, not both",
      "usage"
    )
  end
end

---An option as an operand of `x`: its number, or its list laid along the last axis.
---@param options table<string, any>
---@param name string
---@param x lumet.Tensor
---@return any
function checks.by_column(options, name, x)
  local value = options[name]
  if value == nil or type(value) == "number" then
    return value
  end
  local shape, columns = { x:shape() }, x:ndim() > 1 and x:size(-1) or 1
  if ops.size(value) ~= columns then
    local message = "the option %s lists %d values, but y_pred has %d classes or columns"
    core.fail(message:format(name, ops.size(value), columns), "shape")
  end
  for axis = 1, #shape do
    shape[axis] = axis == #shape and columns or 1
  end
  return ops.reshape(value, shape)
end

---An input other than y_pred, which must be there, in the shape of `like`.
---@param input any
---@param name string
---@param like lumet.Tensor
---@param stretches? boolean Whether it may be one number, or have only the leading axes.
---@return lumet.Tensor
function checks.input(input, name, like, stretches)
  if input == nil then
    core.fail(("the extra input '%s' is needed; %s"):format(name, hints.input(name)))
  end
  local given = core.tensor(input)
  local shape, wanted = { given:shape() }, { like:shape() }
  local spanned = #shape > 1 and shape[#shape] == 1 and #shape - 1 or #shape
  for axis = 1, stretches and spanned or math.max(#shape, #wanted) do
    if (shape[axis] or 1) ~= (wanted[axis] or 1) then
      local message = "%s has shape (%s), but (%s) is needed"
      core.fail(
        message:format(name, table.concat(shape, ", "), table.concat(wanted, ", ")),
        "shape"
      )
    end
  end
  return given:ndim() == 0 and not stretches and given:reshape(wanted) or core.line_up(given, like)
end

---@param y_true any A column of any kind, or nil.
---@param y_pred any
function checks.expect_both(y_true, y_pred)
  if not (y_true and y_pred) then
    core.expect_same_shape(y_true, y_pred)
  end
end

---The labels that are not ignored, and the weights times that mask.
checks.masks = require("lumet.families.classification.targets").masks

---Like `lumet.expect`, but not for what has weight 0.
checks.expect = classification.expect

---A product in which a factor of 0 beats infinity, as 0 log 0 is 0.
---@param factor lumet.Operand Carries no gradient where it is 0.
---@param x lumet.Tensor
---@return lumet.Tensor
function checks.scaled(factor, x)
  return ops.where(factor, factor * x, 0)
end

return checks
