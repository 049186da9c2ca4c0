---Operations on sets and groups that are made of other ones. Each is also a method.
local core = require("lumet.core")

local ops, tensor = core.methods, core.tensor
local unpack = table.unpack or rawget(_G, "unpack")

---@class lumet.Groupings
local grouping = {}

---The positions of the elements that are not 0, in C order: one tensor for each axis.
---@param x lumet.Operand
---@return lumet.Tensor ...
function grouping.nonzero(x)
  x = tensor(x)
  local shape, found = { x:shape() }, {}
  local rest = core.iota(x:size(), 0):filter(x:flatten())
  for axis = #shape, 2, -1 do
    found[axis] = (rest % shape[axis]):astype("int64")
    rest = (rest - found[axis]) / shape[axis]
  end
  found[1] = rest:astype("int64")
  return unpack(found)
end

---A mask of the elements that are among some values.
---@param x lumet.Operand
---@param among lumet.Operand
---@return lumet.Value
function grouping.isin(x, among)
  if getmetatable(x) == "lumet.Lists" or type(x) == "table" and x.isin then
    return x --[[@as any]]:isin(among)
  end
  local is_exact, known = core.attempt(tensor, among)
  known = (is_exact and known or tensor(among, "int64")):flatten()
  if type(among) ~= "userdata" and ops.dtype(x):find("float") then -- as a plain number would be
    known = known:astype(ops.dtype(x))
  end
  known = known:unique()
  if #known == 0 then
    return ops.logical_and(x, 0)
  end
  return ops.eq(x, known:take(ops.minimum(known:searchsorted(x), #known - 1)))
end

---The mean of the rows with each id from 0; NaN for an id with none.
---@param values lumet.Operand
---@param ids lumet.Operand
---@param length? integer
---@return lumet.Tensor
function grouping.segment_mean(values, ids, length)
  local sums = ops.segment_sum(values, ids, length)
  return sums / core.line_up(ops.bincount(ids, nil, #sums), sums)
end

---@param values lumet.Operand
---@param ids lumet.Operand
---@param length integer?
---@param is_max boolean
---@return lumet.Tensor
local function segment_extreme(values, ids, length, is_max)
  values, ids = tensor(values), tensor(ids)
  core.line_up(ids, values)
  length = length or ids:size() > 0 and math.max(0, math.floor(ids:max()) + 1) or 0
  local shape, empty =
    { length, select(ids:ndim() + 1, values:shape()) }, is_max and -math.huge or math.huge
  if values:size() == 0 then
    return core.full(shape, empty)
  end
  local rows = values:reshape(ids:size(), -1)
  local found = core.segment_extremes(rows, ids, length, is_max)
  local best = rows:take_along_axis(found, 0)
  return (found:lt(0):any() == 1 and ops.where(found:lt(0), empty, best) or best):reshape(shape)
end

---The greatest of the rows with each id from 0; -inf for an id with none.
---@param values lumet.Operand
---@param ids lumet.Operand
---@param length? integer
---@return lumet.Tensor
function grouping.segment_max(values, ids, length)
  return segment_extreme(values, ids, length, true)
end

---The least of the rows with each id from 0; inf for an id with none.
---@param values lumet.Operand
---@param ids lumet.Operand
---@param length? integer
---@return lumet.Tensor
function grouping.segment_min(values, ids, length)
  return segment_extreme(values, ids, length, false)
end

return grouping
