---Checks the values of options against named rules.
local core = require("lumet.core")
local expect_choice = require("lumet.runtime.scripts.options").expect_choice
local suggest = require("lumet.runtime.suggest")

---The values allowed, or the name of a rule.
---@alias lumet.OptionRule any[]|string

local TINIEST, LARGEST = 2 ^ -1074, 1.7976931348623157e308

---By default, a rule takes one number of any size, whole or not.
local RULES = {
  number = { "a number" },
  whole = { "a whole number", is_whole = true },
  count = { "a whole number from 1", low = 1, is_whole = true },
  bins = { "a whole number from 1 to 1000000", low = 1, high = 1e6, is_whole = true },
  class = { "a class id, which is a whole number from 0", low = 0, is_whole = true },
  positive = { "a number above 0", low = TINIEST, high = LARGEST },
  bound = { "a number above 0", low = TINIEST },
  base = { "a number above 1", low = 1 + 2 ^ -52, high = LARGEST },
  not_negative = { "a number from 0", low = 0 },
  not_positive = { "a number up to 0", high = 0 },
  fraction = { "a number from 0 to 1", low = 0, high = 1 },
  share = { "above 0, and 1 at most", low = TINIEST, high = 1 },
  fractions = { "a number from 0 to 1, or a list of them", low = 0, high = 1, lists = true },
  weights = { "a number from 0, or a list of them", low = 0, lists = true },
  list = { "a list of numbers from 0, as in {1, 2}", low = 0, lists = "only" },
  classes = {
    "a list of different class ids, as in {1, 2}",
    low = 0,
    is_whole = true,
    lists = "only",
    is_set = true,
  },
}

---@param value any
---@param rule table
---@return boolean
local function obeys(value, rule)
  local ok, x = core.attempt(core.tensor, value)
  local fits = type(value) == "number" and rule.lists ~= "only"
    or (ok and rule.lists and x:ndim() == 1 and #x > 0)
  if not fits then
    return false
  end
  x = x:reshape(-1)
  return x:ge(rule.low or -math.huge):logical_and(x:le(rule.high or math.huge)):all() == 1
    and (not rule.is_whole or (x % 1):eq(0):all() == 1)
    and (not rule.is_set or #x:unique() == #x)
end

---Refuses an option that breaks its rule.
---@param options table<string, any>
---@param rules table<string, lumet.OptionRule>?
---@param shared table<string, lumet.OptionRule> For the options that `rules` leaves out.
return function(options, rules, shared)
  for _, name in ipairs(suggest.names(options)) do
    local value, rule = options[name], rules and rules[name] or shared[name]
    if type(rule) == "table" then -- the words true and nan may arrive as values
      local word = value == true and "true" or value ~= value and "nan" or value
      expect_choice({ [name] = word }, name, rule)
    elseif rule and not RULES[rule] then
      local advice = suggest.instead(rule, suggest.names(RULES))
      core.fail(("there is no rule '%s' for options; %s"):format(rule, advice))
    elseif rule and not obeys(value, RULES[rule]) then
      local given = type(value) == "table" and "" or ", not " .. tostring(value)
      core.fail(("the option %s must be %s%s"):format(name, RULES[rule][1], given), "usage")
    end
  end
end
