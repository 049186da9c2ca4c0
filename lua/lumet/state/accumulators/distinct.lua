---`Distinct`: how many different keys there have been.
local by = require("lumet.state.accumulators.by")
local core = require("lumet.core")
local totals = require("lumet.state.accumulators.totals")

---@class lumet.Distinct
---@field package seen lumet.By It knows to leave out the keys of a batch that failed.
---@field merge fun(self: lumet.Distinct, other: lumet.Distinct)
local Distinct = {}
Distinct.__index = Distinct

---Adds keys, which are text or numbers. One with weight 0 is left out.
---@type fun(self: lumet.Distinct, keys: lumet.Operand|string[]|string, weight?: lumet.Operand)
Distinct.add = core.public("add", function(self, keys, weight)
  if getmetatable(self) ~= Distinct then
    core.fail("call it with a colon, as in self.users:add(keys)")
  end
  self.seen:add(keys, 1, weight)
end)

---@return integer
function Distinct:value()
  return by.count(self.seen)
end

local distinct = {}

---Counts different keys exactly, and so keeps each one.
---@return lumet.Distinct
function distinct.Distinct()
  return setmetatable({ seen = by.By(totals.Max) }, Distinct)
end

---@type lumet.Family
distinct.family = {
  class = Distinct,
  make = distinct.Distinct,
  pack = function(self)
    local keys = self.seen:value()
    return { kind = "Distinct", keys = #keys > 0 and keys or nil }
  end,
  absorb = function(self, packed)
    if packed.keys then
      self.seen:add(packed.keys, 1)
    end
  end,
}

return distinct
