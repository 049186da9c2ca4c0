---Numbers the groups that one or several keys make, as their rows come.
local core = require("lumet.core")
local rows = require("lumet.tools.evaluation.rows")

local MOST_GROUPS = 100000

---@alias lumet.Numbered { table: userdata, count: integer }

---@class lumet.Segments
---@field keys lumet.Key[]
---@field own lumet.Numbered[] For each key, its codes.
---@field joint lumet.Numbered[] From the second key on, pairs of a group so far and one of its own.
---@field count integer
local Segments = {}
Segments.__index = Segments

---@param keys lumet.Key[]
---@return lumet.Segments
function Segments.new(keys)
  local self = { keys = keys, own = {}, joint = {}, count = 0 }
  for i in ipairs(keys) do
    self.own[i] = { table = core.keys(), count = 0 }
    self.joint[i] = { table = core.keys(), count = 0 }
  end
  return setmetatable(self, Segments)
end

---A refused batch's keys must not count later.
---@param numbered lumet.Numbered
local function forget_new(numbered)
  local known = { y_true = core.keys_by_id(numbered.table) }
  numbered.table = core.keys()
  core.number_keys(numbered.table, rows.take(known, core.iota(numbered.count, 0)).y_true)
end

---@param inputs lumet.Inputs With labels as they were given.
---@param count integer Of rows.
---@return lumet.Tensor ids
function Segments:number(inputs, count)
  local ids, counts, names = nil, {}, {}
  local function number(numbered, codes)
    local found
    found, counts[numbered] = core.number_keys(numbered.table, codes)
    if counts[numbered] > MOST_GROUPS then
      for touched in pairs(counts) do
        forget_new(touched)
      end
      local message =
        "'%s' has more than %d groups; put a measurement in bins, as in age:width=10, and times in periods, as in date:week"
      core.fail(message:format(table.concat(names, "' with '"), MOST_GROUPS), "shape")
    end
    return found
  end
  for i, key in ipairs(self.keys) do
    rows.expect_column(inputs[key.input], key.input, count)
    names[i] = key.name
    local own = number(self.own[i], key:codes(inputs[key.input]))
    ids = ids and number(self.joint[i], ids * MOST_GROUPS + own) or own
  end
  for numbered, reached in pairs(counts) do
    numbered.count = reached
  end
  self.count = (self.keys[2] and self.joint[#self.keys] or self.own[1]).count
  return assert(ids)
end

---@return (string|number)[][] groups By id, from 1: a name for each key.
function Segments:names()
  local groups = {}
  for i, key in ipairs(self.keys) do
    local names, longer = key:names(core.keys_by_id(self.own[i].table)), {}
    for id, code in ipairs(i > 1 and core.keys_by_id(self.joint[i].table):totable() or names) do
      longer[id] = {}
      for k = 1, i - 1 do
        longer[id][k] = groups[math.floor(code / MOST_GROUPS) + 1][k]
      end
      longer[id][i] = i > 1 and names[code % MOST_GROUPS + 1] or code
    end
    groups = longer
  end
  return groups
end

return Segments
