---Turns a graph into steps that any array library can replay: every dtype and shape is spelled out,
---so that none of a library's own rules for promoting or stretching comes into play.
local core = require("lumet.core")
local refuse = require("lumet.lowering.refuse")

local ops = core.methods
local unpack = table.unpack or rawget(_G, "unpack")

---An operation, the positions of the steps that it takes (from 0), and its other arguments.
---@alias lumet.LoweredStep { [1]: string, [2]: integer[], [3]: any[] }

---A step's result. Its shape may have 1, or no axes, where its node's repeats it.
---@class lumet.Held
---@field at integer
---@field dtype string
---@field shape integer[]
---@field number number? If it is one constant.
---@field parts { axis: integer, filled: integer, [integer]: lumet.Held }? If it is zeros, with these at the start.

---@class lumet.Steps
---@field list lumet.LoweredStep[]
---@field real "float32"|"float64" What stands for the engine's float64.
---@field held table<integer, lumet.Held> By node.
local Steps = {}
Steps.__index = Steps

---What only the engine computes. The first three are its own rewrites, which no program has.
Steps.HOST_ONLY = {
  counts = true,
  logsumexp = true,
  moments = true,
  cummax = true,
  cholesky = true,
  eigh = true,
  rank = true,
  solve = true,
}

---The operations of steps that are not the engine's.
Steps.OWN = "all any array broadcast_to concat constant flip transpose"

---The engine's operations that become other steps.
Steps.REPLACED = { value = true, scatter = true }

---@param shape integer[]
---@param first? integer
---@return integer
local function count_of(shape, first)
  local count = 1
  for axis = first or 1, #shape do
    count = count * shape[axis]
  end
  return count
end

---@param a integer[]
---@param b integer[]
---@return boolean
local function is_same(a, b)
  return table.concat(a, " ") == table.concat(b, " ")
end

---@param shape integer[]
---@param axis integer From 0.
---@param length integer
---@return integer[]
local function with_length(shape, axis, length)
  local changed = { unpack(shape) }
  changed[axis + 1] = length
  return changed
end

---@param dtype string
---@return boolean
local function is_float(dtype)
  return dtype:find("float") ~= nil
end

---@param real "float32"|"float64"
---@return lumet.Steps
function Steps.new(real)
  return setmetatable({ list = {}, real = real, held = {} }, Steps)
end

---@param op string
---@param operands lumet.Held[]
---@param arguments any[]
---@param shape integer[]
---@param dtype string? By default the first operand's.
---@return lumet.Held
function Steps:emit(op, operands, arguments, shape, dtype)
  local positions = {}
  for i, operand in ipairs(operands) do
    positions[i] = operand.at
  end
  self.list[#self.list + 1] = { op, positions, arguments }
  return { at = #self.list - 1, dtype = dtype or operands[1].dtype, shape = shape }
end

---@param x lumet.Tensor A placeholder.
---@param name string
function Steps:input(x, name)
  local node = core.node(x)
  self.held[node.id] = self:emit("input", {}, { name }, node.shape, node.dtype)
end

---The dtype that a device has in place of the engine's.
---@param dtype string
---@return string
function Steps:on_device(dtype)
  return dtype == "float64" and self.real or dtype:find("int") and "int64" or dtype
end

---@param number number
---@param dtype string
---@return lumet.Held
function Steps:constant(number, dtype)
  if dtype == "bool" then
    number = number ~= 0 and 1 or 0
  elseif not is_float(dtype) then
    number = (math.modf(number))
  end
  local held = self:emit("constant", {}, { number, dtype }, {}, dtype)
  held.number = number
  return held
end

---@param x lumet.Held
---@param dtype string
---@return lumet.Held
function Steps:as(x, dtype)
  if x.dtype == dtype then
    return x
  end
  return x.number and self:constant(x.number, dtype)
    or self:emit("astype", { x }, { dtype }, x.shape, dtype)
end

---@param x lumet.Held
---@param shape integer[]
---@return lumet.Held
function Steps:stretched(x, shape)
  return is_same(x.shape, shape) and x or self:emit("broadcast_to", { x }, { shape }, shape)
end

---@param x lumet.Held With all its elements.
---@param shape integer[]
---@return lumet.Held
function Steps:reshaped(x, shape)
  return is_same(x.shape, shape) and x or self:emit("reshape", { x }, { shape }, shape)
end

---@param op string
---@param operands lumet.Held[]
---@param dtype string?
---@return lumet.Held
function Steps:map(op, operands, dtype)
  local shape = {}
  for _, operand in ipairs(operands) do
    for axis, length in ipairs(operand.shape) do
      shape[axis] = length ~= 1 and length or shape[axis] or 1
    end
  end
  return self:emit(op, operands, {}, shape, dtype)
end

---Each element's position along an axis.
---@param shape integer[]
---@param axis integer
---@return lumet.Held
function Steps:positions(shape, axis)
  local length, kept = shape[axis + 1], {}
  for i = 1, #shape do
    kept[i] = i == axis + 1 and length or 1
  end
  return self:reshaped(self:emit("arange", {}, { length }, { length }, "int64"), kept)
end

---One of a node's inputs, with all its elements.
---@param node lumet.Recipe
---@param i integer
---@param dtype string? By default, as it is.
---@return lumet.Held
function Steps:whole(node, i, dtype)
  local input = core.node(node[i])
  local held = self.held[input.id]
  return self:stretched(self:as(held, dtype or held.dtype), input.shape)
end

---An input that holds positions, counted from the start.
---@param node lumet.Recipe
---@param i integer
---@param shape integer[]
---@return lumet.Held
function Steps:indices(node, i, shape)
  local given = self:reshaped(self:whole(node, i, "int64"), shape)
  local is_from_end = self:map("lt", { given, self:constant(0, "int64") }, "bool")
  local wrapped = self:map("add", { given, self:constant(node.extent, "int64") })
  return self:map("select", { wrapped, given, is_from_end })
end

---@class lumet.Cut What a window takes of its whole.
---@field starts integer[] By the whole's axis.
---@field lengths integer[]
---@field flipped integer[] Axes of the whole, from 0.
---@field order integer[] The whole's axes as the window has them, with those that it drops last.
---@field is_transposed boolean
---@field unrepeated integer[] The window's shape, with 1 where it repeats.

---@param node lumet.Recipe
---@param whole integer[]
---@param shape integer[] The window's.
---@return lumet.Cut
local function cut_of(node, whole, shape)
  local cut = { starts = {}, lengths = {}, flipped = {}, order = {}, unrepeated = {} }
  local offset, is_walked = node.offset, {}
  for axis = #whole, 1, -1 do
    cut.starts[axis], cut.lengths[axis] = offset % whole[axis], 1
    offset = math.floor((offset - cut.starts[axis]) / whole[axis])
  end
  for axis, length in ipairs(shape) do
    local source, step = node.sources[axis], node.steps[axis]
    cut.unrepeated[axis] = step ~= 0 and length or 1
    if cut.unrepeated[axis] > 1 then
      cut.is_transposed = cut.is_transposed or source < (cut.order[#cut.order] or -1)
      cut.order[#cut.order + 1], cut.lengths[source + 1], is_walked[source] = source, length, true
      if step < 0 then
        cut.flipped[#cut.flipped + 1] = source
        cut.starts[source + 1] = cut.starts[source + 1] - length + 1
      end
    end
  end
  for axis = 0, #whole - 1 do
    cut.order[#cut.order + 1] = not is_walked[axis] and axis or nil
  end
  return cut
end

---@param cut lumet.Cut
---@return integer[]
local function lengths_in_order(cut)
  local lengths = {}
  for i, axis in ipairs(cut.order) do
    lengths[i] = cut.lengths[axis + 1]
  end
  return lengths
end

---How each operation that is not elementwise is written, given its inputs as they are held.
---@type table<string, fun(steps: lumet.Steps, node: lumet.Recipe, a: lumet.Held, b: lumet.Held): lumet.Held>
local BLOCKS = {}

function BLOCKS.astype(steps, node, x)
  return steps:as(x, steps:on_device(node.dtype))
end

function BLOCKS.reshape(steps, node, x)
  local is_unchanged = #x.shape == 0 or is_same(core.node(node[1]).shape, node.shape)
  return is_unchanged and x or steps:reshaped(steps:whole(node, 1), node.shape)
end

function BLOCKS.arange(steps, node)
  local axis = #node.shape
  while node.shape[axis] ~= node.extent or count_of(node.shape, axis + 1) ~= node.inner do
    axis = axis - 1
  end
  return steps:positions(node.shape, axis - 1)
end

function BLOCKS.slice(steps, node, x)
  if #x.shape == 0 then
    return x
  end
  local whole = core.node(node[1]).shape
  local cut = cut_of(node, whole, node.shape)
  if is_same(cut.unrepeated, whole) and not (cut.is_transposed or cut.flipped[1]) then
    return x
  end
  x = steps:whole(node, 1)
  for axis, length in ipairs(cut.lengths) do
    if length ~= whole[axis] then
      local shape = with_length(x.shape, axis - 1, length)
      x = steps:emit("slice", { x }, { axis - 1, cut.starts[axis], length }, shape)
    end
  end
  x = cut.flipped[1] and steps:emit("flip", { x }, { cut.flipped }, x.shape) or x
  if cut.is_transposed then
    x = steps:emit("transpose", { x }, { cut.order }, lengths_in_order(cut))
  end
  return steps:reshaped(x, cut.unrepeated)
end

---Parts that are added to zeros one after another, until they fill them, are a concatenation.
---@param base lumet.Held
---@param part lumet.Held
---@param cut lumet.Cut
---@param shape integer[]
---@return table?
local function parts_after(base, part, cut, shape)
  local before, axis = base.parts or base.number == 0 and { filled = 0 }, 0
  while axis < #shape - 1 and cut.lengths[axis + 1] == shape[axis + 1] do
    axis = axis + 1
  end
  local length = cut.lengths[axis + 1]
  if
    before
    and (before.axis or axis) == axis
    and cut.starts[axis + 1] == before.filled
    and is_same(cut.lengths, with_length(shape, axis, length))
  then
    local parts = { axis = axis, filled = before.filled + length }
    for i, earlier in ipairs(before) do
      parts[i] = earlier
    end
    parts[#parts + 1] = part
    return parts
  end
end

function BLOCKS.pad(steps, node, base)
  local dtype = steps:on_device(node.dtype)
  local part = steps:whole(node, 2, dtype)
  if count_of(part.shape) == 0 then
    return base
  end
  local cut, widths, back = cut_of(node, node.shape, part.shape), {}, {}
  for i, axis in ipairs(cut.order) do
    back[axis + 1] = i - 1
    widths[i] = { cut.starts[i], node.shape[i] - cut.starts[i] - cut.lengths[i] }
  end
  part = cut.is_transposed
      and steps:emit(
        "transpose",
        { steps:reshaped(part, lengths_in_order(cut)) },
        { back },
        cut.lengths
      )
    or steps:reshaped(part, cut.lengths)
  part = cut.flipped[1] and steps:emit("flip", { part }, { cut.flipped }, part.shape) or part
  local parts = #node.shape > 0 and parts_after(base, part, cut, node.shape) or nil
  if parts and parts.filled == node.shape[parts.axis + 1] then
    return steps:emit("concat", parts, { parts.axis }, node.shape)
  end
  local sum = #node.shape > 0 and steps:emit("pad", { part }, { widths }, node.shape) or part
  if base.number ~= 0 then
    sum = steps:map(dtype == "bool" and "logical_or" or "add", { steps:as(base, dtype), sum })
  end
  sum.parts = parts
  return sum
end

local OF_MASKS = { min = "all", max = "any" }

local function fold(steps, node)
  local x = steps:whole(node, 1, steps:on_device(node.dtype))
  local axes, shape, extent = {}, { unpack(x.shape) }, 1
  repeat
    axes[#axes + 1], extent = node.axis + #axes, extent * table.remove(shape, node.axis + 1)
  until extent == node.extent
  local op = x.dtype == "bool" and OF_MASKS[node.op] or node.op
  return steps:reshaped(steps:emit(op, { x }, { axes }, shape), node.shape)
end
BLOCKS.sum, BLOCKS.prod, BLOCKS.min, BLOCKS.max = fold, fold, fold, fold

local function find_extreme(steps, node)
  local x = steps:whole(node, 1, steps:on_device(node.reads))
  local shape = { unpack(x.shape) }
  table.remove(shape, node.axis + 1)
  return steps:reshaped(steps:emit(node.op, { x }, { node.axis }, shape, "int64"), node.shape)
end
BLOCKS.argmin, BLOCKS.argmax = find_extreme, find_extreme

local function along(steps, node)
  local x = steps:whole(node, 1, steps:on_device(node.reads))
  return steps:emit(node.op, { x }, { node.axis }, node.shape)
end
BLOCKS.cumsum, BLOCKS.logcumsumexp, BLOCKS.sort = along, along, along

function BLOCKS.recurrence(steps, node)
  local operands = { steps:whole(node, 1, steps.real), steps:whole(node, 2, steps.real) }
  return steps:emit(node.op, operands, { node.axis, node.flag == 1 }, node.shape)
end

function BLOCKS.argsort(steps, node)
  local x = steps:whole(node, 1, steps:on_device(node.reads))
  local order = steps:emit("argsort", { x }, { node.axis, node.flag == 1 }, x.shape, "int64")
  return node.flag == 1
      and steps:emit("slice", { order }, { node.axis, 0, node.length }, node.shape)
    or order
end

function BLOCKS.searchsorted(steps, node)
  local dtype, count = steps:on_device(node.reads), count_of(node.shape)
  local operands =
    { steps:whole(node, 1, dtype), steps:reshaped(steps:whole(node, 2, dtype), { count }) }
  local places = steps:emit(node.op, operands, { node.flag == 1 }, { count }, "int64")
  return steps:reshaped(places, node.shape)
end

function BLOCKS.take(steps, node)
  local x, positions = steps:whole(node, 1), steps:indices(node, 2, { node.length })
  local shape = with_length(x.shape, node.axis, node.length)
  return steps:reshaped(steps:emit("take", { x, positions }, { node.axis }, shape), node.shape)
end

function BLOCKS.segment_sum(steps, node)
  local dtype = steps:on_device(node.dtype)
  local shape = with_length(node.shape, node.axis, node.length)
  local operands = {
    steps:whole(node, 1, dtype),
    steps:reshaped(steps:whole(node, 2, dtype), shape),
    steps:indices(node, 3, { node.length }),
  }
  return steps:emit("segment_sum", operands, { node.axis }, node.shape)
end

function BLOCKS.take_along_axis(steps, node)
  local x = steps:whole(node, 1)
  local shape = with_length(x.shape, node.axis, node.length)
  local taken = steps:emit(node.op, { x, steps:indices(node, 2, shape) }, { node.axis }, shape)
  return steps:reshaped(taken, node.shape)
end

---One term in each row goes in by a comparison, which compilers fuse with what is around it.
function BLOCKS.scatter(steps, node, base)
  local dtype, shape = steps:on_device(node.dtype), with_length(node.shape, node.axis, node.length)
  local terms, places =
    steps:reshaped(steps:whole(node, 2, dtype), shape), steps:indices(node, 3, shape)
  if node.length == 1 then
    local is_there = steps:map("eq", { places, steps:positions(node.shape, node.axis) }, "bool")
    local spread = steps:map("select", { terms, steps:constant(0, dtype), is_there })
    return base.number == 0 and spread or steps:map("add", { steps:as(base, dtype), spread })
  end
  local flat = steps:constant(0, "int64")
  for axis = 0, #shape - 1 do
    local stride = steps:constant(count_of(node.shape, axis + 2), "int64")
    local place = axis == node.axis and places or steps:positions(shape, axis)
    flat = steps:map("add", { flat, steps:map("multiply", { place, stride }) })
  end
  local all, some = { count_of(node.shape) }, { count_of(shape) }
  local operands = {
    steps:reshaped(steps:whole(node, 1, dtype), all),
    steps:reshaped(terms, some),
    steps:reshaped(flat, some),
  }
  return steps:reshaped(steps:emit("segment_sum", operands, { 0 }, all), node.shape)
end

---Integers are subtracted as they are, since they may be too great for floats to tell apart.
local function of_integers(steps, node, a, b)
  local dtype = (is_float(a.dtype) or is_float(b.dtype) or node.op == "mod") and steps.real
    or "int64"
  return steps:as(steps:map(node.op, { steps:as(a, dtype), steps:as(b, dtype) }), steps.real)
end
BLOCKS.subtract, BLOCKS.mod = of_integers, of_integers

function BLOCKS.matmul(steps, node)
  local dtype = steps:on_device(node.reads)
  local operands = { steps:whole(node, 1, dtype), steps:whole(node, 2, dtype) }
  return steps:emit("matmul", operands, {}, node.shape)
end

function BLOCKS.correlate(steps, node)
  local dtype = steps:on_device(node.dtype)
  local x, taps = steps:whole(node, 1, dtype), steps:whole(node, 2, dtype)
  return steps:emit("correlate", { x, taps }, { node.axis, taps.shape[1], node.length }, node.shape)
end

local ON_MASKS = { maximum = "logical_or", minimum = "logical_and" }

---@param node lumet.Recipe
---@param operands lumet.Held[]
---@return lumet.Held
function Steps:elementwise(node, operands)
  local result = self:on_device(node.dtype)
  local dtype = node.kind == "test" and self:on_device(node.reads) or result
  if node.kind == "test" and node.reads ~= "float32" then
    local are_whole = true
    for _, x in ipairs(operands) do
      are_whole = are_whole and (not is_float(x.dtype) or x.number ~= nil and x.number % 1 == 0)
    end
    dtype = #operands == 1 and self.real or are_whole and "int64" or dtype
  end
  for i, x in ipairs(operands) do
    operands[i] = self:as(x, node.op == "select" and i == 3 and "bool" or dtype)
  end
  return self:map(result == "bool" and ON_MASKS[node.op] or node.op, operands, result)
end

---@param x lumet.Tensor
---@param node lumet.Recipe
---@return lumet.Held
function Steps:translate(x, node)
  if node.op == "constant" then
    local dtype, count = self:on_device(node.dtype), count_of(node.shape)
    if count <= 1 then
      return self:constant(count == 1 and ops.item(x) or 0, dtype)
    end
    local words = core.computed(x:flatten()):totable()
    for i, number in ipairs(words) do
      refuse.unless_in_range(number, dtype)
      words[i] = (is_float(dtype) and "%.17g" or "%d"):format(number)
    end
    return self:emit(
      "array",
      {},
      { table.concat(words, " "), node.shape, dtype },
      node.shape,
      dtype
    )
  end
  local operands = {}
  for i, input in ipairs(node) do
    operands[i] = self.held[core.node(input).id]
  end
  if node.kind ~= "block" then
    return self:elementwise(node, operands)
  elseif node.op == "value" then
    refuse.because("it uses a tensor from an earlier batch")
  elseif not BLOCKS[node.op] then
    refuse.because(("only the engine computes '%s'"):format(node.op))
  end
  return BLOCKS[node.op](self, node, operands[1], operands[2])
end

---Adds the steps that give a tensor. A graph may be too deep for recursion.
---@param x lumet.Tensor
---@param dtype string
---@return integer position
function Steps:output(x, dtype)
  local path = { x }
  while path[1] do
    local node, waiting = core.node(path[#path]), nil
    for _, input in ipairs(self.held[node.id] and {} or node) do
      waiting = waiting or not self.held[core.node(input).id] and input
    end
    if waiting then
      path[#path + 1] = waiting
    else
      local done = table.remove(path)
      self.held[node.id] = self.held[node.id] or self:translate(done, node)
    end
  end
  local node = core.node(x)
  return self:stretched(self:as(self.held[node.id], dtype), node.shape).at
end

return Steps
