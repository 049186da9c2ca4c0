---A program's checks, as four numbers that can stay on a device: how many batches were refused, and
---for the first, which check it failed, in which row, and with what value.
local core = require("lumet.core")

local ops = core.methods

local faults = { SIZE = 4 }

---The same in every program, so that totals can pass between those of different shapes.
---@param message string
---@return integer
local function id_of(message)
  local hash = 0
  for i = 1, #message do
    hash = (hash * 257 + message:byte(i)) % 16777213 -- the greatest prime that float32 holds
  end
  return hash
end

---@param check lumet.Check
---@return lumet.Tensor row The first along axis 0 in which it fails, or infinity.
---@return lumet.Operand value One there that fails it.
local function first_failure(check)
  local fails = check.condition:logical_not()
  fails = check.counted and fails:logical_and(core.line_up(check.counted, fails)) or fails
  fails = fails:ndim() == 0 and fails:reshape(1) or fails
  local others, rows = {}, core.iota(#fails, 0):astype("float64")
  for axis = 1, fails:ndim() - 1 do
    others[axis] = axis
  end
  local row = ops.where(fails:max(others), rows, math.huge):min()
  if not check.shown then
    return row, 0
  end
  local shown = check.shown:reshape({ fails:shape() }):astype("float64")
  local by_row = ops.where(fails, shown, -math.huge):max(others)
  return row, ops.where(rows:eq(row), by_row, -math.huge):max()
end

---@param checks lumet.Check[]
---@param rows integer The batch's.
---@param before lumet.Tensor The four numbers so far.
---@return lumet.Tensor after
---@return lumet.Tensor? failed Whether this batch is refused; nil if none can be.
---@return { [1]: integer, [2]: string }[] messages By id. In each, "%s" stands for the value and the row.
function faults.after(checks, rows, before)
  local messages, failed, id, row, value = {}, nil, 0, 0, 0 ---@type any, any, any, any, any
  for i = #checks, 1, -1 do -- a later check may fail only because an earlier one has
    local check = checks[i]
    local own_row, own_value = first_failure(check)
    local fails, has_rows = own_row:isfinite(), check.condition:shape() == rows
    local message = check.shown and check.message:find("%s", 1, true) and check.message
      or check.message:gsub("%%s", "%% s")
    messages[i] = { id_of(message), message }
    failed = failed and failed:logical_or(fails) or fails
    id, value = ops.where(fails, messages[i][1], id), ops.where(fails, own_value, value)
    row = ops.where(fails, has_rows and own_row or -1, row)
  end
  if not failed then
    return before, nil, messages
  end
  local count = before:slice(0, 0, 1)
  local details = ops.where(count, before:slice(0, 1), ops.stack({ id, row, value }))
  return ops.concat({ count + failed, details }), failed, messages
end

return faults
