---Functions that make tensors.
local core = require("lumet.core")

---@class lumet.Makers
local makers = {
  tensor = core.tensor,
  full = core.full,
  buffer = core.buffer,
  random = core.random,
  read = core.read,
}

---@param value number
---@param shape lumet.Shape
---@param dtype any
---@return lumet.Tensor
local function filled(value, shape, dtype)
  if type(dtype) == "number" then
    return core.fail("several lengths go in a list, as in lumet.zeros({ 2, 3 })")
  end
  return core.full(shape, value, dtype)
end

---A tensor of zeros, by default float64.
---@param shape lumet.Shape
---@param dtype? lumet.DType
---@return lumet.Tensor
function makers.zeros(shape, dtype)
  return filled(0, shape, dtype)
end

---A tensor of ones, by default float64.
---@param shape lumet.Shape
---@param dtype? lumet.DType
---@return lumet.Tensor
function makers.ones(shape, dtype)
  return filled(1, shape, dtype)
end

---From `start` up to, but not including, `stop`. One argument is `stop`.
---@param start number
---@param stop? number
---@param step? number
---@return lumet.Tensor
function makers.arange(start, stop, step)
  if stop == nil then
    start, stop = 0, start
  end
  step = step or 1
  if type(start) ~= "number" or type(stop) ~= "number" or type(step) ~= "number" or step == 0 then
    core.fail("start, stop and step must be numbers, and the step not 0")
  end
  local count = math.ceil((stop * 1.0 - start) / step)
  return start + step * core.iota(count < 0 and 0 or count, 0)
end

---The identity matrix.
---@param n integer
---@return lumet.Tensor
function makers.eye(n)
  return core.iota({ n, 1 }, 0):eq(core.iota({ 1, n }, 1)):astype("float64")
end

return makers
