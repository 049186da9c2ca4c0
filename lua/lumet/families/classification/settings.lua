---The options that classification scripts share, and the checking of their values.
local apply_rules = require("lumet.runtime.scripts.option_rules")
local core = require("lumet.core")
local options_of = require("lumet.runtime.scripts.options")

local ops, optional = core.methods, options_of.optional

---@class lumet.ClassificationOptions
---@field task "auto"|"binary"|"multiclass"|"multilabel"
---@field threshold number
---@field from_logits boolean
---@field axis integer
---@field ignore_index integer?
---@field [string] any

---@class lumet.ClassSettings
local settings = {}

---The rule for `task` in a script that has no meaning for several labels a sample.
settings.ONE_LABEL_TASKS = { "auto", "binary", "multiclass" }

---A reason for `lumet.undefined`.
settings.NOTHING_COUNTED =
  "no sample has counted: there were none, or all had weight 0 or were ignored"

---For the field `summed` of a script that has the option `normalize`.
---@param options table<string, any>
---@return boolean
function settings.is_summed(options)
  return not options.normalize
end

---@param defaults table<string, any>
---@param more? table<string, any>
---@return table<string, any> defaults With `more` added.
function settings.extended(defaults, more)
  for name, default in pairs(more or {}) do
    defaults[name] = default
  end
  return defaults
end

---The defaults that `scores` and `probabilities` need, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function settings.score_options(more)
  local defaults = { task = "auto", from_logits = false, axis = -1, ignore_index = optional }
  options_of.implied_inputs[defaults] = { y_true = "labels", y_pred = "numbers" }
  return settings.extended(defaults, more)
end

---The defaults that `decide` needs, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function settings.options(more)
  local defaults = settings.score_options({ threshold = 0.5 })
  options_of.implied_inputs[defaults] = { y_true = "labels", y_pred = "labels" }
  return settings.extended(defaults, more)
end

---@type table<string, lumet.OptionRule>
local COMMON_RULES = {
  task = { "auto", "binary", "multiclass", "multilabel" },
  threshold = "fraction",
  axis = "whole",
  bins = "bins",
  ignore_index = "whole",
  labels = "classes",
  pos_label = "class",
  zero_division = { 0, 1, "nan" },
}

---Refuses a bad value of the shared options, or of those that `rules` names. Call it in `reset`.
---@param options table<string, any>
---@param rules? table<string, lumet.OptionRule>
function settings.check_options(options, rules)
  apply_rules(options, rules, COMMON_RULES)
end

---The names of the classes that results by class have entries for, if the labels have names.
---@param options table<string, any> A script's `self.options`.
---@return table<integer, string>? names By position, from 0.
function settings.class_names(options)
  local owner, found = options_of.owners[options], {}
  local names = owner
    and owner.labels.numbering
    and require("lumet.runtime.labels.results").class_names(owner)
  for i, name in ipairs(names or {}) do
    found[i - 1] = name or nil
  end
  return names and found or nil
end

---A quotient, or where the denominator is 0, the option `zero_division` (by default 0).
---@param numerator lumet.Operand
---@param denominator lumet.Operand
---@param options table<string, any>
---@return any
function settings.divide(numerator, denominator, options)
  local fallback = options.zero_division == "nan" and 0 / 0 or options.zero_division or 0
  return ops.where(ops.eq(denominator, 0), fallback, ops.divide(numerator, denominator))
end

return settings
