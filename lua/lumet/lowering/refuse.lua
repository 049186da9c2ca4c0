---Stops a trace, because the script does what a device cannot replay.
local core = require("lumet.core")

local refuse = {}

---The first reason since this was last cleared. It outlives a script's `pcall`.
---@type string?
refuse.reason = nil

---@param reason string
function refuse.because(reason)
  refuse.reason = refuse.reason or core.place() .. reason
  error(refuse.reason, 0)
end

---@param number number
---@param dtype string
function refuse.unless_in_range(number, dtype)
  local size = math.abs(number + 0.0)
  if
    dtype == "float32"
    and size ~= 0
    and size < math.huge
    and (size < 2 ^ -126 or size >= 2 ^ 128)
  then
    refuse.because(("it uses the number %g, which float32 cannot hold"):format(number))
  end
end

return refuse
