---How great the keys of a `Counts` can be, since on a device it cannot grow.
local core = require("lumet.core")

local ops = core.methods

local PASSING = { astype = true, floor = true, reshape = true, slice = true, take = true }
local POSITIONS = { arange = true, argmax = true, argmin = true, argsort = true }
local DEEPEST = 12

---Notes what a condition that must hold says of its operands.
---@param condition lumet.Tensor
---@param limits table<integer, number>
local function note_limits(condition, limits)
  local node = core.node(condition)
  if node.op == "logical_and" then
    note_limits(node[1], limits)
    note_limits(node[2], limits)
  elseif (node.op == "le" or node.op == "lt") and core.node(node[2]).op == "constant" then
    local id = core.node(node[1]).id
    limits[id] = math.min(limits[id] or math.huge, ops.max(node[2]:detach()):item())
  end
end

---@param x lumet.Tensor
---@param limits table<integer, number>
---@param depth integer
---@return number
local function greatest(x, limits, depth)
  local node = core.node(x)
  local function of(i)
    return depth < DEEPEST and greatest(node[i], limits, depth + 1) or math.huge
  end
  local op, found = node.op, math.huge
  if node.dtype == "bool" then
    found = 1
  elseif op == "constant" then
    found = x:size() > 0 and x:max():item() or 0
  elseif POSITIONS[op] then
    found = node.extent - 1
  elseif op == "searchsorted" then
    found = node.extent
  elseif PASSING[op] then
    found = of(1)
  elseif op == "select" then
    local test = core.node(node[3])
    local is_nan = test.op == "isnan" and core.node(test[1]).id == core.node(node[1]).id
    found = is_nan and of(2) or math.max(of(1), of(2))
  elseif op == "maximum" or op == "minimum" then
    found = math[op:sub(1, 3)](of(1), of(2))
  elseif op == "add" then
    found = of(1) + of(2)
  elseif op == "subtract" and core.node(node[2]).op == "constant" then
    found = of(1) - node[2]:min():item()
  elseif op == "multiply" and math.min(of(1), of(2)) >= 0 then
    found = of(1) * of(2)
  end
  return math.min(found == found and found or math.huge, limits[node.id] or math.huge)
end

---The number of cells that some keys need, if the checks hold; or infinity. The program tests its
---keys against this, so a bound that is too low fails the batch, and miscounts nothing.
---@param keys lumet.Tensor
---@param checks lumet.Check[]
---@return number
return function(keys, checks)
  local limits = {}
  for _, check in ipairs(checks) do
    note_limits(check.condition, limits)
  end
  local most = greatest(keys, limits, 0)
  return most < 2 ^ 31 and math.floor(math.max(most, 0)) + 1 or math.huge
end
