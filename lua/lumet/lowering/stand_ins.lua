---What the core's functions do while a script runs on placeholders. Checks of values and additions
---to accumulators are written down for the program, and positions are made safe to use.
local core = require("lumet.core")
local refuse = require("lumet.lowering.refuse")

local ops = core.methods

---@class lumet.Check
---@field condition lumet.Tensor
---@field message string With "%s" for the offending element of `shown`.
---@field shown lumet.Tensor?
---@field counted lumet.Tensor?

---A call of an accumulator's method.
---@class lumet.Adding
---@field accumulator any
---@field place string
---@field values lumet.Tensor For `Counts`, the keys.
---@field partners lumet.Tensor? For `Counts` and `Comoments`.
---@field weight lumet.Tensor?
---@field mask lumet.Tensor?

---@class lumet.Heard
---@field checks lumet.Check[]
---@field additions lumet.Adding[]
---@field ranges table<integer, { id: integer, low: number, high: number }> What masks of whole numbers say.
---@field trusted table<integer, boolean> The nodes that are known to hold sound positions.
---@field is_wide boolean

local GREATEST_EXACT = 2 ^ 24

local BITS = { int8 = 8, int16 = 16, int32 = 32, int64 = 64 }

local stand_ins = {}

---@param x any
---@return lumet.Tensor?
local function constant(x)
  return x ~= nil and core.tensor(x):detach() or nil
end

---@param heard lumet.Heard
---@param condition any
---@param message string
---@param shown any
---@param counted any
function stand_ins.expect(heard, condition, message, shown, counted)
  if condition ~= true and ops.size(condition) > 0 then
    local check = { condition = constant(condition), message = core.place() .. message }
    check.shown, check.counted = constant(shown), constant(counted)
    heard.checks[#heard.checks + 1] = check
  end
end

---@param heard lumet.Heard
---@param accumulator any
---@param values any
---@param partners any
---@param weight any
---@param mask any
function stand_ins.add(heard, accumulator, values, partners, weight, mask)
  heard.additions[#heard.additions + 1] = {
    accumulator = accumulator,
    place = core.place(),
    values = core.tensor(values):detach(),
    partners = constant(partners),
    weight = constant(weight),
    mask = constant(mask),
  }
end

---@param heard lumet.Heard
---@param positions lumet.Tensor That need no check.
---@return lumet.Tensor
function stand_ins.trust(heard, positions)
  heard.trusted[core.node(positions).id] = true
  return positions
end

---Whether the script has put 0 in place of the positions that are out of range.
---@param heard lumet.Heard
---@param x lumet.Tensor
---@param low number
---@param high number
---@return boolean
local function is_made_safe(heard, x, low, high)
  local node = core.node(x)
  if heard.trusted[node.id] then
    return true
  end
  while node.op == "reshape" do
    node = core.node(node[1])
  end
  local range = node.op == "select" and heard.ranges[core.node(node[3]).id]
  return range
      and range.id == core.node(node[1]).id
      and range.low >= low
      and range.high <= high
      and core.node(node[2]).op == "constant"
      and ops.item(node[2]) == 0
    or node.op:find("^arg") ~= nil and node.extent - 1 <= high
end

---A device does not check positions, so bad ones become 0 and fail the batch.
---@param heard lumet.Heard
---@param given any
---@param extent any
---@param what "position"|"class id"
---@return any
local function safe(heard, given, extent, what)
  if type(given) ~= "userdata" or type(extent) ~= "number" or core.node(given).op == "constant" then
    return given -- the core checks these
  elseif extent > GREATEST_EXACT and not heard.is_wide and given:dtype():find("float") then
    refuse.because("it works out positions beyond 2^24, which float32 runs together")
  end
  local low = what == "position" and -extent or 0
  if is_made_safe(heard, given, low, extent - 1) then
    return given
  end
  given = given:detach()
  local fits = given:ge(low):logical_and(given:lt(extent))
  fits = given:dtype():find("float") and fits:logical_and(given:eq(given:floor())) or fits
  stand_ins.expect(heard, fits, what .. " %s is not a whole number within its axis", given)
  return ops.where(fits, given, 0)
end

---Rounds constant edges so that a float32 falls on the same side of each as before.
---@param edges lumet.Tensor
---@param direction 1|-1
---@return lumet.Tensor
local function rounded(edges, direction)
  local near = edges:astype("float32"):astype("float64")
  local is_past = ((near - edges) * direction):lt(0)
  return ops.where(is_past, near + direction * near:abs() * 0.6 * 2 ^ -23, near):astype("float32")
end

---@param reason string
---@return fun()
local function refusing(reason)
  return function()
    refuse.because(reason)
  end
end

local READS_TOTAL = refusing("it reads an accumulator in update")

---By the name of the core's function. Each gets that function, and then its arguments.
---@param heard lumet.Heard
---@return table<string, function>
function stand_ins.new(heard)
  local own = { value = READS_TOTAL, over = READS_TOTAL, root = READS_TOTAL }
  own.random = refusing("it draws random numbers")
  own.print, own.warn = refusing("it prints"), refusing("it warns")
  own.own = refusing("it keeps its rows")

  function own.expect_where(_, condition, message, shown, counted)
    if not condition or condition == 0 then
      core.fail(message)
    elseif type(condition) ~= "number" then
      stand_ins.expect(heard, condition, message, shown, counted)
    end
  end

  function own.expect(_, condition, message, shown)
    own.expect_where(_, condition, message, shown)
  end

  function own.within(original, x, ...)
    local fits, low, high, is_whole = original(x, ...), ...
    if fits ~= true and is_whole then
      heard.ranges[core.node(fits).id] = { id = core.node(x).id, low = low, high = high }
    end
    return fits
  end

  function own.add(original, target, ...)
    local class, values, weight, mask = getmetatable(target), ...
    if class == "lumet.Accumulator" then
      return stand_ins.add(heard, target, values, nil, weight, mask)
    elseif class ~= "lumet.Counts" then
      return original(target, ...)
    end
    local keys = core.tensor(values)
    if keys:ndim() <= 1 then
      return stand_ins.add(heard, target, keys, nil, weight)
    elseif keys:ndim() > 2 or keys:size(1) > 2 then
      return original(target, ...) -- which refuses them
    end
    stand_ins.add(
      heard,
      target,
      keys:take(0, 1),
      keys:size(1) == 2 and keys:take(1, 1) or nil,
      weight
    )
  end

  function own.add_each(_, counts, keys, weight)
    stand_ins.add(heard, counts, keys, nil, weight)
  end

  function own.add_pairs(_, counts, keys, partners, weight)
    stand_ins.add(heard, counts, keys, partners, weight)
  end

  function own.take(original, x, positions, axis)
    return original(x, safe(heard, positions, ops.size(x, axis), "position"), axis)
  end

  function own.take_along_axis(original, x, positions, axis)
    return original(x, safe(heard, positions, ops.size(x, axis or -1), "position"), axis)
  end

  function own.pick(original, x, ids, axis)
    return original(x, safe(heard, ids, ops.size(x, axis or -1), "class id"), axis)
  end

  function own.one_hot(original, ids, classes)
    return original(safe(heard, ids, classes, "class id"), classes)
  end

  function own.segment_sum(original, values, ids, count)
    return original(values, safe(heard, ids, count, "class id"), count)
  end

  function own.searchsorted(original, sorted, values, side)
    sorted = core.tensor(sorted)
    if not core.node(sorted).is_symbolic then
      local is_rounded = not heard.is_wide and sorted:dtype() == "float64"
      sorted = core.computed(is_rounded and rounded(sorted, side == "right" and 1 or -1) or sorted)
    elseif sorted:ndim() == 1 then
      local earlier, later = sorted:slice(0, 0, -1), sorted:slice(0, 1)
      local message = "the values to search in must ascend, with any NaN last; sort them first"
      stand_ins.expect(heard, earlier:le(later):logical_or(later:isnan()), message)
    end
    return original(sorted, values, side)
  end

  ---@param x any
  ---@param dtype any
  local function expect_fit(x, dtype)
    local bits = type(dtype) == "string" and BITS[dtype:gsub("^u", "")]
    if bits and type(x) == "userdata" and core.node(x).op ~= "constant" and x:dtype() ~= "bool" then
      local is_signed = BITS[dtype] ~= nil
      local wide, limit = x:detach():astype("float64"), 2.0 ^ (is_signed and bits - 1 or bits)
      local is_above = is_signed and (wide + limit):gt(-1) or wide:gt(-1)
      local message = ("%%s does not fit in %s; clip the values first, or use a wider dtype"):format(
        dtype
      )
      stand_ins.expect(heard, is_above:logical_and(wide:lt(limit)), message, x)
    end
  end

  function own.astype(original, x, dtype)
    expect_fit(x, dtype)
    return original(x, dtype)
  end

  function own.tensor(original, x, dtype)
    expect_fit(x, dtype)
    return original(x, dtype)
  end

  function own.computed(original, x)
    return core.node(x).is_symbolic and x or original(x)
  end

  -- A device works within its dtype's range, as a framework's own losses do.
  function own.are_moderate()
    return true
  end

  return own
end

-- These compute nothing. `node` is also how the stand-ins themselves look at tensors.
local UNLOGGED = { __len = true, dtype = true, ndim = true, node = true, shape = true, size = true }

---@param value any
---@return any
local function plain(value)
  if type(value) ~= "table" or getmetatable(value) then
    return (type(value) == "number" or type(value) == "string") and value or value and "?" or false
  end
  local list = {}
  for i, item in ipairs(value) do
    list[i] = plain(item)
  end
  return list
end

---How a slice is cut short. No formula for its length holds both where it is and where it is not.
---@param x any
---@param axis integer
---@param start integer?
---@param stop integer?
---@return string
local function clipping_in(x, axis, start, stop)
  local length = core.methods.size(x, axis)
  start, stop = start or 0, stop or length
  start, stop = start < 0 and start + length or start, stop < 0 and stop + length or stop
  return (start < 0 and "<" or start > length and ">" or "=")
    .. (stop < start and "<" or stop > length and ">" or "=")
end

---The same stand-ins, but every call of the core also goes in a log.
---@param own table<string, function>
---@param log any[][]
---@return table<string, function>
function stand_ins.logging(own, log)
  local function logger(_, name)
    return function(original, ...)
      if not UNLOGGED[name] then
        local call = { name }
        for i = 1, select("#", ...) do
          call[i + 1] = plain((select(i, ...)))
        end
        call[#call + 1] = name == "slice" and clipping_in(...) or nil
        log[#log + 1] = call
      end
      if own[name] then
        return own[name](original, ...)
      end
      return original(...)
    end
  end
  return setmetatable({}, { __index = logger })
end

return stand_ins
