---State that the engine can merge and save. Each family packs its kinds into plain data, and can
---absorb such data; merging, copying and loading are all made of those two.
local by = require("lumet.state.accumulators.by")
local core = require("lumet.core")
local distinct = require("lumet.state.accumulators.distinct")
local moments = require("lumet.state.accumulators.moments")
local rows = require("lumet.state.accumulators.rows")
local sketch = require("lumet.state.accumulators.sketch")
local top = require("lumet.state.accumulators.top")
local totals = require("lumet.state.accumulators.totals")

---@class lumet.Packed
---@field kind string The name of the function that makes it.
---@field setting? boolean|integer|string What that function was given, in short.
---@field [string] any Numbers, tensors and packed accumulators.

---@class lumet.Family
---@field class table|string What getmetatable gives for one.
---@field metatable? table Where that is only a name.
---@field make fun(packed: lumet.Packed): any An empty one of the same kind.
---@field pack fun(accumulator: any): lumet.Packed
---@field absorb fun(accumulator: any, packed: lumet.Packed)

local accumulators = {
  Sum = totals.Sum,
  Mean = totals.Mean,
  Min = totals.Min,
  Max = totals.Max,
  Counts = totals.Counts,
  List = rows.List,
  Window = rows.Window,
  Moments = moments.Moments,
  Comoments = moments.Comoments,
  Sketch = core.public("Sketch", sketch.Sketch, 0),
  By = by.By,
  Distinct = distinct.Distinct,
  Top = top.Top,
}

---@type table<string, lumet.Family>
local BY_KIND = {
  Sum = totals.family,
  Mean = totals.family,
  Min = totals.family,
  Max = totals.family,
  Counts = totals.counts_family,
  List = rows.family,
  Window = rows.family,
  Moments = moments.family,
  Comoments = moments.family,
  Sketch = sketch.family,
  By = by.family,
  Distinct = distinct.family,
  Top = top.family,
}

---@type table<any, lumet.Family>
local BY_CLASS = {}

---@param value any
---@return boolean
function accumulators.is_one(value)
  return BY_CLASS[getmetatable(value)] ~= nil
end

---@param accumulator any
---@return lumet.Packed
function accumulators.pack(accumulator)
  return BY_CLASS[getmetatable(accumulator)].pack(accumulator)
end

---@param packed lumet.Packed
---@return any
function accumulators.unpack(packed)
  local family = BY_KIND[packed.kind]
    or core.fail(("there is no accumulator '%s'; upgrade lumet"):format(tostring(packed.kind)))
  local accumulator = family.make(packed)
  family.absorb(accumulator, packed)
  return accumulator
end

---@param accumulator any
---@return any
function accumulators.empty_like(accumulator)
  local family = BY_CLASS[getmetatable(accumulator)]
  return family.make(family.pack(accumulator))
end

---@param packed lumet.Packed
---@return string
local function describe(packed)
  local setting = packed.setting
  return packed.kind
    .. (setting == true and " by column" or setting and (" of %s"):format(setting) or "")
end

---Adds to an accumulator all that another of its kind holds.
---@param accumulator any
---@param other any
function accumulators.merge(accumulator, other)
  if not accumulators.is_one(accumulator) then
    core.fail("call it with a colon, as in self.total:merge(other.total)")
  elseif not accumulators.is_one(other) then
    core.fail(("an accumulator merges with another, not with a %s"):format(type(other)))
  end
  local ours, theirs = accumulators.pack(accumulator), accumulators.pack(other)
  if ours.kind ~= theirs.kind or ours.setting ~= theirs.setting then
    core.fail(("a %s cannot merge with a %s"):format(describe(ours), describe(theirs)))
  end
  BY_KIND[ours.kind].absorb(accumulator, theirs)
end

---Its kind, and its value in one piece: for a sketch, the median.
---@param accumulator any
---@return string kind
---@return any value
function accumulators.summary(accumulator)
  local kind = accumulators.pack(accumulator).kind
  return kind,
    (accumulator.totable or accumulator.value)(accumulator, kind == "Sketch" and 0.5 or nil)
end

---@param accumulator any
---@return string
local function show(accumulator)
  local kind, value = accumulators.summary(accumulator)
  if type(value) == "table" then
    local fields = {}
    for name, field in pairs(value) do
      fields[#fields + 1] = ("%s = %s"):format(name, tostring(field))
    end
    table.sort(fields)
    value = table.concat(fields, ", ")
  end
  return ("%s(%s%s)"):format(kind, kind == "Sketch" and "median " or "", tostring(value))
end

for _, family in pairs(BY_KIND) do
  local metatable = family.metatable or family.class
  metatable.__index.merge = core.public("merge", accumulators.merge)
  metatable.__tostring = show
  BY_CLASS[family.class] = family
end

return accumulators
