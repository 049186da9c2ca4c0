---Puts results by class in the order of the classes' names, whatever order the labels came in.
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")

local results = {}

---@param value any
---@param layout lumet.ClassAxes?
---@param order integer[]
---@return any
local function arranged(value, layout, order)
  if layout and layout.fields and type(value) == "table" then
    for key, inner in pairs(layout.fields) do
      value[key] = arranged(value[key], inner, order)
    end
  end
  for _, axis in ipairs(layout and type(value) == "userdata" and layout.axes or {}) do
    if value:size(axis) ~= #order then
      local message =
        "the result has an entry for only some of the classes, so their order is unclear; list them, as in %s"
      core.fail(message:format(hints.classes()), "usage")
    end
    value = value:take(order, axis)
  end
  return value
end

---@param instance lumet.Instance
---@param result any As the hook gave it, by class id.
---@return any
function results.arrange(instance, result)
  local known = instance.labels
  local order = known.axes and known.numbering:order() or {}
  for i, id in ipairs(order) do
    if id ~= i - 1 then
      return arranged(result, known.axes, order)
    end
  end
  return result
end

---The names to print beside a result's entries.
---@class lumet.Headings
---@field names string[]
---@field layout lumet.ClassAxes? Where they go. By default, on every axis of that length.

---The classes that a script's results by class have an entry for: those of `labels`, or all.
---@param instance lumet.Instance
---@return (string|false)[]? names By class id, or in the order of `labels`.
---@return boolean? are_chosen
function results.class_names(instance)
  local numbering = instance.labels.numbering
  local chosen = instance.definition.class_options.labels and instance.options.labels
  if type(chosen) ~= "table" then
    return numbering and numbering.names
  end
  local names = {}
  for i, id in ipairs(chosen) do
    names[i] = numbering and numbering.names[id + 1] or ("%d"):format(id)
  end
  return names, true
end

---@param instance lumet.Instance
---@return lumet.Headings?
function results.headings(instance)
  local names, are_chosen = results.class_names(instance)
  if are_chosen then
    return { names = names }
  end
  return names
    and { names = instance.labels.numbering:shown(), layout = instance.labels.axes or {} }
end

return results
