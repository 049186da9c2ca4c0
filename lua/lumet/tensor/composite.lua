---The tensor operations that are made of other ones. Each is also a method.
local core = require("lumet.core")
local notes = require("lumet.runtime.notes")
local scales = require("lumet.tensor.scales")

local ops, tensor = core.methods, core.tensor

---@class lumet.Composites
local composite = {}

---@param x lumet.Tensor
---@param axis any
---@param added? integer Axes that the result has beyond those of `x`.
---@return integer
local function checked_axis(x, axis, added)
  local rank = x:ndim() + (added or 0)
  if type(axis) ~= "number" or axis % 1 ~= 0 or axis < -rank or axis >= rank then
    local shape = table.concat({ x:shape() }, ", ")
    core.fail(("%s is not an axis for shape (%s)"):format(tostring(axis), shape), "shape")
  end
  return math.floor(axis % rank)
end

---Whether clipping only limits the size of floats, which takes one step, as does its gradient.
---@param x lumet.Operand
---@param low? lumet.Operand
---@param high? lumet.Operand
---@return boolean
local function is_size_limit(x, low, high)
  local is_symmetric = type(high) == "number" and high > 0 and low == -high
  local is_tensor = type(x) == "userdata"
  return is_symmetric and is_tensor and ops.dtype(x):find("float") ~= nil
end

---Keeps values from `low` to `high`. Either may be nil.
---@param x lumet.Operand
---@param low? lumet.Operand
---@param high? lumet.Operand
---@return lumet.Value
function composite.clip(x, low, high)
  if low == nil and high == nil then
    core.fail("give a lower bound, an upper bound, or both")
  elseif is_size_limit(x, low, high) then
    ---@cast x lumet.Tensor
    ---@cast high number
    return core.confine(x, high)
  end
  if low ~= nil then
    x = ops.maximum(x, low)
  end
  if high ~= nil then
    x = ops.minimum(x, high)
  end
  return x --[[@as lumet.Value]]
end

---The angle whose sine is x, from -pi/2 to pi/2.
---@param x lumet.Operand
---@return lumet.Value
function composite.asin(x)
  return ops.atan2(x, ops.sqrt(ops.subtract(1, x) * ops.add(1, x)))
end

---The norm, or with `is_centred` the standard deviation, whatever the size of the squares.
---@param x lumet.Tensor
---@param is_centred boolean
---@param axes? lumet.Axes
---@param keepdims? boolean
---@return any
local function root_of_squares(x, is_centred, axes, keepdims)
  local reduce = is_centred and ops.mean or ops.sum
  local terms = is_centred and x - x:mean(axes, true) or x
  local squares = reduce(terms:square(), axes, keepdims)
  local has_room = terms:dtype() == "float64" and core.are_narrow(x)
  if not notes.wants_hessian and (has_room or core.are_moderate(squares)) then
    return ops.sqrt(squares)
  end
  terms = terms:astype("float64")
  local unit = not core.are_narrow(x) and scales.unit(terms, axes)
  squares = reduce((unit and terms / unit or terms):square(), axes, true)
  local roots = unit and ops.sqrt(squares) * unit or ops.sqrt(squares)
  if notes.wants_hessian and core.is_tracked(x) and x:size() > 0 then
    -- From 0, one element moves the root as it would move an absolute value.
    local count = x:size() / ops.size(roots)
    local rate = is_centred and math.sqrt(count - 1) / count or 1
    roots = ops.where(squares, roots, ops.abs((x - x:detach()):sum(axes, true)) * rate)
  end
  return ops.sum(roots, axes, keepdims)
end

---The variance, divided by n.
---@param x lumet.Operand
---@param axes? lumet.Axes
---@param keepdims? boolean
---@return any
function composite.var(x, axes, keepdims)
  x = tensor(x)
  return ops.mean((x - x:mean(axes, true)) ^ 2, axes, keepdims)
end

---The standard deviation: the square root of `var`.
---@param x lumet.Operand
---@param axes? lumet.Axes
---@param keepdims? boolean
---@return any
function composite.std(x, axes, keepdims)
  return root_of_squares(tensor(x), true, axes, keepdims)
end

---The Euclidean norm.
---@param x lumet.Operand
---@param axes? lumet.Axes
---@param keepdims? boolean
---@return any
function composite.norm(x, axes, keepdims)
  return root_of_squares(tensor(x), false, axes, keepdims)
end

---@param sorted lumet.Tensor
---@param q any
---@param axis integer
---@return any
local function interpolate(sorted, q, axis)
  if type(q) ~= "number" or not (q >= 0 and q <= 1) then
    core.fail(("q must be from 0 to 1, not %s"):format(tostring(q)))
  end
  local count = sorted:size(axis)
  if count == 0 then
    return ops.mean(sorted, axis)
  end
  local below = math.floor(q * (count - 1))
  local share = q * (count - 1) - below
  local value = ops.astype(sorted:take(below, axis), "float64")
  if share > 0 then
    local above = ops.astype(sorted:take(below + 1, axis), "float64")
    local gap = above - value -- exact at ties, but it can overflow
    value = ops.where(ops.isfinite(gap), value + share * gap, (1 - share) * value + share * above)
  end
  return ops.where(ops.isnan(sorted:take(-1, axis)), 0 / 0, value) -- NaN sorts last
end

---Interpolates linearly. A list of q gives a first axis with one entry for each.
---@param x lumet.Operand
---@param q number|number[]|lumet.Tensor
---@param axis? integer By default, all elements together.
---@return any
function composite.quantile(x, q, axis)
  local sorted = axis and ops.sort(x, axis) or ops.reshape(x, -1):sort()
  if type(q) ~= "table" and type(q) ~= "userdata" then
    return interpolate(sorted, q, axis or 0)
  elseif ops.ndim(q) == 0 then
    return interpolate(sorted, ops.item(q), axis or 0)
  end
  local values = {}
  for i, each in ipairs(ops.reshape(q, -1):totable()) do
    values[i] = interpolate(sorted, each, axis or 0)
  end
  return ops.stack(values)
end

---Each element minus the one before it.
---@param x lumet.Operand
---@param axis? integer
---@return lumet.Tensor
function composite.diff(x, axis)
  x, axis = tensor(x), axis or -1
  return x:slice(axis, 1) - x:slice(axis, 0, -1)
end

---The elements along one axis, in C order.
---@param x lumet.Operand
---@return lumet.Tensor
function composite.flatten(x)
  return ops.reshape(x, -1)
end

---Moves one axis, and keeps the others in order.
---@param x lumet.Operand
---@param from integer
---@param to integer
---@return lumet.Tensor
function composite.moveaxis(x, from, to)
  x = tensor(x)
  local order = {}
  for axis = 1, x:ndim() do
    order[axis] = axis - 1
  end
  table.insert(order, checked_axis(x, to) + 1, table.remove(order, checked_axis(x, from) + 1))
  return x:transpose(order)
end

---Drops one axis of length 1, or all of them.
---@param x lumet.Operand
---@param axis? integer
---@return lumet.Tensor
function composite.squeeze(x, axis)
  x = tensor(x)
  local shape = { x:shape() }
  local only = axis and checked_axis(x, axis) + 1
  if only and shape[only] ~= 1 then
    core.fail(("axis %d has length %d, not 1"):format(axis, shape[only]), "shape")
  end
  for i = #shape, 1, -1 do
    if shape[i] == 1 and i == (only or i) then
      table.remove(shape, i)
    end
  end
  return x:reshape(shape)
end

---Adds an axis of length 1.
---@param x lumet.Operand
---@param axis integer
---@return lumet.Tensor
function composite.expand_dims(x, axis)
  x = tensor(x)
  local shape = { x:shape() }
  table.insert(shape, checked_axis(x, axis, 1) + 1, 1)
  return x:reshape(shape)
end

---Adds a border of one value.
---@param x lumet.Operand
---@param widths integer[][] `{ before, after }` for each axis.
---@param value? number By default 0.
---@return lumet.Tensor
function composite.pad(x, widths, value)
  x = tensor(x)
  local advice = ("give { before, after } for each of the %d axes"):format(x:ndim())
  if type(widths) ~= "table" or #widths ~= x:ndim() then
    core.fail(advice, "shape")
  end
  value = value or 0
  local dtype = ops.maximum(x, value):dtype()
  for i, width in ipairs(widths) do
    if type(width) ~= "table" or #width ~= 2 then
      core.fail(advice, "shape")
    end
    local before, after = { x:shape() }, { x:shape() }
    before[i], after[i] = width[1], width[2]
    if width[1] ~= 0 or width[2] ~= 0 then
      x = ops.concat({ core.full(before, value, dtype), x, core.full(after, value, dtype) }, i - 1)
    end
  end
  return x:astype(dtype)
end

---The distinct values, ascending.
---@param x lumet.Operand
---@return lumet.Tensor
function composite.unique(x)
  local sorted = ops.reshape(x, -1):sort()
  local earlier, later = sorted:slice(0, 0, -1), sorted:slice(0, 1)
  local is_new = later:ne(earlier):logical_and(earlier:eq(earlier))
  return ops.concat({ sorted:slice(0, 0, 1), later:filter(is_new) })
end

---How often each id from 0 occurs, or its total weight.
---@param ids lumet.Operand
---@param weights? lumet.Operand
---@param length? integer By default, one more than the greatest id.
---@return lumet.Tensor
function composite.bincount(ids, weights, length)
  ids = tensor(ids)
  if weights == nil then
    weights = core.full({ ids:shape() }, 1)
  elseif ops.ndim(weights) < ids:ndim() and ops.ndim(weights) > 0 then
    weights = core.line_up(weights, ids) * core.full({ ids:shape() }, 1)
  end
  return ops.segment_sum(weights, ids, length)
end

---The diagonal of the first two axes, which becomes the last axis.
---@param x lumet.Operand
---@return lumet.Tensor
function composite.diagonal(x)
  x = tensor(x)
  checked_axis(x, 1)
  local shape = { x:shape() }
  local rows, columns = table.remove(shape, 1), shape[1]
  shape[1] = rows * columns
  local positions = core.iota(math.min(rows, columns), 0) * (columns + 1)
  return composite.moveaxis(x:reshape(shape):take(positions, 0), 0, -1)
end

---Runs a recurrence along an axis. `step(state, x[i], i)` gives the next state, and perhaps an output.
---@param x lumet.Operand
---@param state any The one before the first step.
---@param step fun(state: any, value: any, position: integer): any, lumet.Operand?
---@param axis? integer By default the first.
---@return any state The last.
---@return lumet.Tensor? outputs Stacked along that axis.
function composite.scan(x, state, step, axis)
  x = tensor(x)
  axis = checked_axis(x, axis or 0)
  if type(step) ~= "function" then
    core.fail(
      "give the first state, then a function, as in x:scan(0, function(total, row) return total + row end)"
    )
  end
  local outputs = {}
  x = core.computed(x)
  core.stepping(function()
    for position = 0, x:size(axis) - 1 do
      state, outputs[position + 1] = step(state, x:take(position, axis), position)
      if getmetatable(state) == "lumet.Tensor" then -- or it would hold on to every step's operands
        state = core.computed(state)
      end
    end
  end)
  return state, outputs[1] and ops.stack(outputs, math.min(axis, ops.ndim(outputs[1])))
end

---For `for i, row in x:rows()`, with i from 0.
---@param x lumet.Operand
---@return fun(): integer?, any
function composite.rows(x)
  x = tensor(x)
  local i, count = -1, #x
  return function()
    i = i + 1
    if i < count then
      return i, x[i]
    end
  end
end

return composite
