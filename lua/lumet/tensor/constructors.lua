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

---Evenly spaced values from `start` to `stop`, both included.
---@param start number
---@param stop number
---@param count integer
---@return lumet.Tensor
function makers.linspace(start, stop, count)
  if type(start) ~= "number" or type(stop) ~= "number" or type(count) ~= "number" then
    core.fail("give the start, the stop and how many values, as in lumet.linspace(0, 1, 11)")
  end
  local positions, steps = core.iota(count, 0), math.max(1, count - 1)
  local values = start + positions * ((stop * 1.0 - start) / steps)
  return core.methods.where(positions:eq(steps), stop, values)
end

---Standard normal values, the same ones for the same seed. With no shape, one number.
---@param shape? lumet.Shape
---@param seed? integer
---@return any
function makers.normal(shape, seed)
  local count = shape and core.full(shape, 0):size() or 1
  local uniform = core.random({ count, 2 }, seed) -- for the Box-Muller transform
  local radii = (-2 * (1 - uniform:take(0, 1)):log()):sqrt()
  local values = radii * (2 * math.pi * uniform:take(1, 1)):cos()
  return shape and values:reshape(shape) or values[0]
end

---The identity matrix.
---@param n integer
---@return lumet.Tensor
function makers.eye(n)
  return core.iota({ n, 1 }, 0):eq(core.iota({ 1, n }, 1)):astype("float64")
end

return makers
