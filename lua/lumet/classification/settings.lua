---The options that classification scripts share, and the checking of their values.
local core = require("lumet.core")
local expect_choice = require("lumet.options").expect_choice
local optional = require("lumet.options").optional
local suggest = require("lumet.suggest")

local ops = core.methods

local MOST_BINS = 1000000

---@class lumet.ClassificationOptions
---@field task "auto"|"binary"|"multiclass"|"multilabel"
---@field threshold number
---@field from_logits boolean
---@field axis integer
---@field ignore_index integer?
---@field [string] any

---The values allowed, or the name of a kind of number.
---@alias lumet.OptionRule any[]|"probability"|"share"|"positive"|"base"|"count"|"bins"|"whole"|"class"|"classes"

---@class lumet.ClassSettings
local settings = {}

---The rule for `task` in a script that has no meaning for several labels a sample.
settings.ONE_LABEL_TASKS = { "auto", "binary", "multiclass" }

---A reason for `lumet.undefined`.
settings.NOTHING_COUNTED =
  "no sample has counted: there were none, or all had weight 0 or were ignored"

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
  return settings.extended(defaults, more)
end

---The defaults that `decide` needs, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function settings.options(more)
  return settings.extended(settings.score_options({ threshold = 0.5 }), more)
end

---@param value any
---@param least number
---@return boolean
local function is_whole(value, least)
  return type(value) == "number" and value % 1 == 0 and value >= least
end

---@param value any
---@return boolean
local function is_class_list(value)
  local ok, ids = pcall(core.tensor, value)
  return ok
    and ids:ndim() == 1
    and #ids > 0
    and ids:ge(0):logical_and((ids % 1):eq(0)):all() == 1
    and #ids:unique() == #ids
end

---For each kind of value, a test, and what to say that it should be.
---@type table<string, fun(value: any): boolean, string>
local KINDS = {
  probability = function(value)
    return type(value) == "number" and value >= 0 and value <= 1, "a probability, from 0 to 1"
  end,
  positive = function(value)
    return type(value) == "number" and value > 0 and value < math.huge, "a number above 0"
  end,
  share = function(value)
    return type(value) == "number" and value > 0 and value <= 1, "above 0, and 1 at most"
  end,
  base = function(value)
    return type(value) == "number" and value > 1 and value < math.huge, "a number above 1"
  end,
  bins = function(value)
    return is_whole(value, 1) and value <= MOST_BINS,
      ("a whole number from 1 to %d"):format(MOST_BINS)
  end,
  count = function(value)
    return is_whole(value, 1), "a whole number from 1"
  end,
  whole = function(value)
    return is_whole(value, -math.huge), "a whole number"
  end,
  class = function(value)
    return is_whole(value, 0), "a class id, which is a whole number from 0"
  end,
  classes = function(value)
    return is_class_list(value), "a list of different class ids, as in {1, 2}"
  end,
}

---@type table<string, lumet.OptionRule>
local COMMON_RULES = {
  task = { "auto", "binary", "multiclass", "multilabel" },
  threshold = "probability",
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
  for _, name in ipairs(suggest.names(options)) do
    local value, rule = options[name], rules and rules[name] or COMMON_RULES[name]
    if type(rule) == "table" then -- the words true and nan may arrive as values
      local word = value == true and "true" or value ~= value and "nan" or value
      expect_choice({ [name] = word }, name, rule)
    elseif rule then
      local sound, wanted = KINDS[rule](value)
      if not sound then
        local given = type(value) == "table" and "" or ", not " .. tostring(value)
        core.fail(("the option %s must be %s%s"):format(name, wanted, given), "usage")
      end
    end
  end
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
