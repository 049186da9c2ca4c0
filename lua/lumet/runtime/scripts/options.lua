---Works out the options in force from a script's defaults and the values given.
local core = require("lumet.core")
local suggest = require("lumet.runtime.suggest")

local options = {}

---In place of a default: the option must be given.
options.required = setmetatable({}, { __metatable = "lumet.required" })

---In place of a default: the option is nil unless it is given.
options.optional = setmetatable({}, { __metatable = "lumet.optional" })

---The running script that each `self.options` belongs to, for helpers that are given only that.
---@type table<table, lumet.Instance>
options.owners = setmetatable({}, { __mode = "kv" })

---What a script takes if its defaults come from a family's helpers, and it does not say.
---@type table<table, table<string, lumet.InputKind>>
options.implied_inputs = setmetatable({}, { __mode = "k" })

-- Every metric takes these, for the reading of its labels, unless it has options of those names.
local SETTINGS = { classes = options.optional, exact_text = false }

local WANTED = { number = "a number", boolean = "true or false", string = "a word or quoted text" }

---@param value any
---@return any
local function copied(value)
  if getmetatable(value) == "lumet.Buffer" then
    return core.tensor(value)
  elseif type(value) ~= "table" or getmetatable(value) then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = copied(item)
  end
  return copy
end

---@param value any
---@param default any
---@return any value
---@return string? wanted What it should have been, if it is not.
local function conformed(value, default)
  local is_array = type(value) == "table" or type(value) == "userdata"
  if getmetatable(default) == "lumet.Tensor" then
    local ok, tensor = core.attempt(core.tensor, value)
    return tensor, not ok and "a number or a list of numbers, as in {1, 2}" or nil
  elseif type(default) == "number" and is_array then
    return conformed(value, core.tensor(default)) -- one value for each column, say
  elseif type(default) == "string" and type(value) == "number" then
    return value -- as in zero_division = "warn" or 0
  end
  return copied(value), type(value) ~= type(default) and WANTED[type(default)] or nil
end

---@param defaults table<string, any>
---@param given table<string, any>
---@param name string The metric's name, for messages.
---@param class_options table<string, boolean> Those that may be given a class's name.
---@return table<string, any> values
---@return lumet.LabelSettings settings
function options.resolve(defaults, given, name, class_options)
  local settings = {}
  for key in pairs(given) do
    if defaults[key] == nil and SETTINGS[key] ~= nil then
      settings[key] = copied(given[key])
    elseif defaults[key] == nil then
      local advice = suggest.instead(tostring(key), suggest.names(defaults))
      core.fail(("%s has no option '%s'; %s"):format(name, tostring(key), advice), "usage")
    end
  end
  local values = {}
  for _, key in ipairs(suggest.names(defaults)) do
    local default, wanted = defaults[key], nil
    if class_options[key] and (type(given[key]) == "string" or type(given[key]) == "boolean") then
      values[key] = given[key]
    elseif given[key] ~= nil then
      values[key], wanted = conformed(given[key], default)
    elseif rawequal(default, options.required) then
      core.fail(
        ("%s needs a value for '%s', as in %s(%s=...)"):format(name, key, name, key),
        "usage"
      )
    elseif not rawequal(default, options.optional) then
      values[key] = copied(default)
    end
    if wanted then
      local shown = type(given[key]) == "string" and ("'%s'"):format(given[key]) or given[key]
      core.fail(
        ("%s's option '%s' must be %s, not %s"):format(name, key, wanted, tostring(shown)),
        "usage"
      )
    end
  end
  return values, settings
end

---Whether the user gave an option, even if as its default.
---@param values table<string, any> A script's `self.options`.
---@param name string
---@return boolean
function options.is_given(values, name)
  local owner = options.owners[values]
  return owner ~= nil and owner.given[name] ~= nil
end

---Refuses an option that is not one of some words.
---@param values table<string, any> The options in force.
---@param name string
---@param choices string[]|table<string, any> A list of the words, or a table with them as keys.
function options.expect_choice(values, name, choices)
  local words = choices[1] and choices or suggest.names(choices)
  for _, word in ipairs(words) do
    if values[name] == word then
      return
    end
  end
  local message = "%s cannot be '%s'; the choices are %s"
  core.fail(message:format(name, tostring(values[name]), table.concat(words, ", ")), "usage")
end

---Refuses `self.options.absolut` in a script that has the option `absolute`, since it would be nil.
---@param source string
---@param defaults table<string, any>
---@param name string The script's.
function options.expect_spelled(source, defaults, name)
  local code = next(defaults) and source:gsub("%-%-[^\n]*", "") or ""
  for used in code:gmatch("self%.options%.([%a_][%w_]*)") do
    local is_known = defaults[used] ~= nil or code:find("options%." .. used .. "%s*[,=][^=]")
    local meant = not is_known and #used > 3 and suggest.nearest(used, suggest.names(defaults), 1)
    if meant then
      core.fail(
        ("%s reads the option '%s', which it lacks; did you mean '%s'?"):format(name, used, meant)
      )
    end
  end
end

return options
