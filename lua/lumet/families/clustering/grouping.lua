---Weighted rows that are merged from time to time, so that they grow with the clusters and not with
---the data. Being made of accumulators, they can be merged and saved.
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local lumet = require("lumet")

---@class lumet.Groups
---@field keys lumet.List
---@field values lumet.List
---@field merged lumet.Accumulator How many rows the last merging left.

local FEWEST_TO_MERGE = 4096

local grouping = {}

---@param labels lumet.Tensor
---@param name string
---@param weight lumet.Tensor?
function grouping.expect_labels(labels, name, weight)
  if labels:dtype():find("float") then
    local message = name .. " is %s, but a label is a whole number"
    classification.expect(weight, (labels - labels:floor()):eq(0), message, labels)
  end
end

---Numbers labels from 0, in their order.
---@param labels lumet.Tensor
---@return lumet.Tensor ids
---@return lumet.Tensor distinct
function grouping.renumber(labels)
  local keys = core.keys()
  local ids = core.number_keys(keys, labels)
  local arrived = core.keys_by_id(keys):astype(labels:dtype())
  local order = arrived:argsort()
  return order:argsort():take(ids), arrived:take(order)
end

---@return lumet.Groups
function grouping.new()
  return { keys = lumet.List(), values = lumet.List(), merged = lumet.Sum() }
end

---@param groups lumet.Groups
---@param keys lumet.Tensor
---@param values lumet.Tensor
---@param weight lumet.Tensor?
---@return boolean is_due Whether the rows have doubled since they were merged.
function grouping.add(groups, keys, values, weight)
  groups.keys:add(keys, weight)
  groups.values:add(values, weight)
  local rows = #groups.keys:value()
  return rows >= FEWEST_TO_MERGE and rows >= 2 * groups.merged:value()
end

---@param groups lumet.Groups
---@param keys lumet.Tensor
---@param values lumet.Tensor
---@param weights lumet.Tensor
function grouping.replace(groups, keys, values, weights)
  groups.keys, groups.values, groups.merged = lumet.List(), lumet.List(), lumet.Sum()
  groups.keys:add(keys, weights)
  groups.values:add(values, weights)
  groups.merged:add(#keys)
end

return grouping
