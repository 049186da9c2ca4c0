---Which class id each label has. Labels that the user has not listed get the next free id as they
---come, so that state which is kept by id stays right. They have no order.
local Journal = require("lumet.runtime.journal")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")

local MOST_CLASSES, MOST_SHOWN = 65536, 10
local POSITIVE_OF = { no = "yes", ["false"] = "true", negative = "positive" }
local NEGATIVE_OF = { yes = "no", ["true"] = "false", positive = "negative" }

---@class lumet.Numbering
---@field names (string|false)[] By id, from 1. False keeps id 0 free for a negative class to come.
---@field ids table<string, integer>
---@field is_listed boolean Whether the names are all that there may be, in an order that was given.
---@field are_numbers boolean? Whether the labels are numbers, which the names spell.
---@field spellings table<string, string>
---@field unseen table<string, boolean> Names that only an option or a column has given so far.
local Numbering = {}
Numbering.__index = Numbering

---@param names (string|false)[]
---@param is_listed boolean?
---@param are_numbers boolean?
---@return lumet.Numbering
function Numbering.new(names, is_listed, are_numbers)
  local self = { names = {}, ids = {}, spellings = {}, unseen = {} }
  self.is_listed, self.are_numbers = is_listed or false, are_numbers
  for i, name in ipairs(names) do
    if name and self.ids[name] then
      core.fail(("the classes must all differ, but '%s' is listed twice"):format(name), "usage")
    elseif name then
      self.ids[name], self.spellings[core.fold(name)] = i - 1, name
    end
    self.names[i] = name
  end
  return setmetatable(self, Numbering)
end

---A label as the name of a class.
---@param label string|number|boolean
---@return string
function Numbering.spell(label)
  local is_whole = type(label) == "number" and label % 1 == 0 and math.abs(label) < 2 ^ 63
  return is_whole and ("%d"):format(label) or tostring(label)
end

---@param classes any The option of that name.
---@return lumet.Numbering
function Numbering.listed(classes)
  local names, are_numbers = {}, true
  classes = type(classes) == "userdata" and classes:totable() or classes
  for i, class in ipairs(type(classes) == "table" and classes or {}) do
    class = type(class) == "boolean" and (class and 1 or 0) or class
    names[i], are_numbers = Numbering.spell(class), are_numbers and type(class) == "number"
  end
  if #names == 0 then
    core.fail(
      "classes lists the labels in order, as in {cat, dog}; their number is not needed",
      "usage"
    )
  end
  return Numbering.new(names, true, are_numbers)
end

---@param journal lumet.Journal
---@param name string
---@param id integer
function Numbering:put(journal, name, id)
  if id >= MOST_CLASSES then
    core.fail("there are more than 65,536 labels that are text; give class ids", "shape")
  elseif id > #self.names then
    journal:set(self.names, 1, false)
  end
  journal:set(self.names, id + 1, name)
  journal:set(self.ids, name, id)
end

---@param journal lumet.Journal
---@param name string
---@param is_positive boolean? Whether it is to be class 1, if it is the first.
function Numbering:add(journal, name, is_positive)
  local first_free = self.names[1] == false and 0 or #self.names
  self:put(journal, name, #self.names == 0 and is_positive and 1 or first_free)
end

---Whether it is the second of a known pair, such as no and yes.
---@param name string
---@return boolean
function Numbering.is_positive(name)
  return NEGATIVE_OF[core.fold(name)] ~= nil
end

---Whether the labels are numbers, and some have another for their id.
---@return boolean
function Numbering:moves_numbers()
  for i, name in ipairs(self.are_numbers and self.names or {}) do
    if tonumber(name) ~= i - 1 then
      return true
    end
  end
  return false
end

---Whether the ids follow an order that the user gave, or that everyone knows.
---@return boolean
function Numbering:is_ordered()
  if self.is_listed or #self.names > 2 then
    return self.is_listed
  end
  local first, second = self.names[1], self.names[2]
  first, second = first and core.fold(first), second and core.fold(second)
  return (first and POSITIVE_OF[first] or false)
      and (second or POSITIVE_OF[first]) == POSITIVE_OF[first]
    or not first and NEGATIVE_OF[second] ~= nil
end

---The ids in the order that results have: as listed, or else by name.
---@return integer[]
function Numbering:order()
  local ids, names = {}, self.names
  for i = 1, #names do
    ids[i] = i - 1
  end
  if not self:is_ordered() then
    table.sort(ids, function(a, b)
      return (names[a + 1] or "") < (names[b + 1] or "")
    end)
  end
  return ids
end

---The names in that order.
---@return string[]
function Numbering:shown()
  local shown = {}
  for i, id in ipairs(self:order()) do
    shown[i] = self.names[id + 1] or NEGATIVE_OF[core.fold(self.names[2] or "")] or "(other)"
  end
  return shown
end

---The first few names, with commas between.
---@return string
function Numbering:example()
  local shown = self:shown()
  local listed = table.concat(shown, ",", 1, math.min(#shown, MOST_SHOWN))
  return (#listed > 200 and "first,second" or listed)
    .. ((#shown > MOST_SHOWN or #listed > 200) and ",..." or "")
end

---As in "0 = cat, 1 = dog".
---@param names (string|false)[]
---@return string
function Numbering.describe(names)
  local parts = {}
  for i = 1, math.min(#names, 2 * MOST_SHOWN) do
    parts[#parts + 1] = names[i] and ("%d = %s"):format(i - 1, names[i]:sub(1, 40)) or nil
  end
  local rest = #names > 2 * MOST_SHOWN and (", and so on to %d"):format(#names - 1) or ""
  return table.concat(parts, ", ") .. rest
end

---A new numbering with the classes of both, which must agree wherever both have one.
---@param ours lumet.Numbering?
---@param theirs lumet.Numbering?
---@return lumet.Numbering?
function Numbering.join(ours, theirs)
  local joined, journal = Numbering.new({}), Journal.new()
  for _, part in ipairs({ ours or joined, theirs }) do
    joined.is_listed = joined.is_listed or part.is_listed
    joined.are_numbers = joined.are_numbers or part.are_numbers
    for i, name in ipairs(part.names) do
      local held = joined.names[i]
      if name and held ~= name and (held or joined.ids[name]) then
        local message =
          "'%s' is class %d in one part, but %s in another; give every part the same %s"
        local clash = held and ("that is '%s'"):format(held) or "class " .. joined.ids[name]
        core.fail(message:format(name, i - 1, clash, hints.classes()), "file")
      elseif name then
        joined:put(journal, name, i - 1)
      end
    end
  end
  return (ours or theirs) and Numbering.new(joined.names, joined.is_listed, joined.are_numbers)
end

return Numbering
