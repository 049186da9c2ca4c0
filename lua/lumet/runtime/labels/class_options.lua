---The options whose values are classes. A user may name those, and a script gets their ids.
local Journal = require("lumet.runtime.journal")
local Numbering = require("lumet.runtime.labels.numbering")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local suggest = require("lumet.runtime.suggest")

local NAMES = { "pos_label", "labels", "ignore_index" }
local TRUTHS = { ["false"] = 0, ["true"] = 1 }

local class_options = {}

---@param instance lumet.Instance
---@param visit fun(option: string, class: any, position: integer): any Gives its replacement.
---@return table<string, any> changed
local function map(instance, visit)
  local changed = {}
  for _, option in ipairs(NAMES) do
    local value = instance.definition.class_options[option] and instance.stated[option]
    if type(value) == "table" then
      changed[option] = {}
      for i, class in ipairs(value) do
        changed[option][i] = visit(option, class, i)
      end
    elseif instance.definition.class_options[option] and value ~= nil then
      changed[option] = visit(option, value, 1)
    end
  end
  return changed
end

---The classes that the options name, with the positive class first.
---@param instance lumet.Instance
---@return string[]
function class_options.names(instance)
  local names = {}
  map(instance, function(_, class)
    names[#names + 1] = type(class) == "string" and class or nil
  end)
  return names
end

---An option that gives a class by its id, which text labels with no order do not have.
---@param instance lumet.Instance
---@return string?
function class_options.by_id(instance)
  local found
  map(instance, function(option, class)
    local is_id = type(class) == "number" and instance.given[option] ~= nil
    found = found or is_id and option ~= "ignore_index" and option
  end)
  return found or nil
end

---The id of a number that is not a class, but that labels may hold, as for `ignore_index`.
---@param number number
---@param numbering lumet.Numbering
---@return number
function class_options.outside(number, numbering)
  return (number < 0 or number >= #numbering.names) and number or -1 - number
end

---@param instance lumet.Instance
---@param numbering lumet.Numbering
---@param option string
---@param class any
---@return any
local function id_of(instance, numbering, option, class)
  local id = numbering.ids[Numbering.spell(class)]
  if type(class) == "number" then
    local is_default = instance.given[option] == nil
    if not numbering.are_numbers or is_default and (instance.settings.classes or not id) then
      return class
    elseif option == "ignore_index" then
      return id or class_options.outside(class, numbering)
    end
  elseif type(class) == "boolean" and not id then
    return numbering.ids[TRUTHS[tostring(class)] .. ""] or TRUTHS[tostring(class)]
  end
  local name = Numbering.spell(class)
  return id
    or core.fail(
      ("%s has '%s', which is not one of the classes; %s"):format(
        option,
        name,
        suggest.instead(name, numbering:shown())
      ),
      "usage"
    )
end

---These options as a script is to see them. With no numbering yet, names get ids to start with.
---@param instance lumet.Instance
---@param numbering lumet.Numbering?
---@return table<string, any>
local function resolve(instance, numbering)
  return map(instance, function(option, class, position)
    local truth = TRUTHS[tostring(class):lower()]
    if numbering then
      return id_of(instance, numbering, option, class)
    elseif truth or type(class) ~= "string" then
      return truth or class
    end
    return option == "labels" and position - 1 or option == "pos_label" and 1 or -1
  end)
end

---Puts those in the instance's options.
---@param instance lumet.Instance
---@param numbering lumet.Numbering?
---@param journal lumet.Journal?
---@return boolean changed
function class_options.apply(instance, numbering, journal)
  journal = journal or Journal.new()
  local before = #journal
  for name, value in pairs(resolve(instance, numbering)) do
    if differ.find(value, instance.options[name]) then
      journal:set(instance.options, name, value)
    end
  end
  return #journal > before
end

---A class that an option names, and that only text labels or a list of classes could give an id.
---@param instance lumet.Instance
---@return string?
function class_options.unresolved(instance)
  for _, name in ipairs(class_options.names(instance)) do
    if not TRUTHS[name:lower()] then
      return name
    end
  end
end

---Refuses a positive class that never came, though two others did.
---@param instance lumet.Instance
function class_options.expect_positive_seen(instance)
  local numbering, name = instance.labels.numbering, instance.stated.pos_label
  if numbering and numbering.unseen[name] and #numbering.names > 2 then
    local others = {}
    for _, other in ipairs(numbering:shown()) do
      others[#others + 1] = other ~= name and other or nil
    end
    local message = "pos_label is '%s', but no label is; %s"
    core.fail(message:format(name, suggest.instead(name, others)), "usage")
  end
end

return class_options
