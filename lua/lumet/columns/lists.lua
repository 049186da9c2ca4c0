---The methods of lists: rows of unequal length.
local columns = require("lumet.columns")
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local sequences = require("lumet.columns.sequences")
local strings = require("lumet.columns.strings")

local ops, fields_of, new = core.methods, core.fields_of, layout.lists
local unpack = table.unpack or rawget(_G, "unpack")

local ELEMENTWISE = [[abs add astype atan2 ceil clip cos divide erf exp expm1 floor ge gt isfinite
isnan le log log10 log1p log2 logical_and logical_not logical_or lt maximum minimum mod multiply
negative power relu round sigmoid sign sin softplus sqrt square subtract tanh xlogy]]

---Rows of unequal length. They never change, and count from 0.
---@class lumet.Lists: lumet.StringMethods, lumet.SequenceMethods
---@field [integer] any
---@field [string] any The elementwise operations and reductions.
---@operator add(any): lumet.Lists
---@operator sub(any): lumet.Lists
---@operator mul(any): lumet.Lists
---@operator div(any): lumet.Lists
---@operator pow(any): lumet.Lists
---@operator unm: lumet.Lists
---@operator len: integer
local Lists = { take = columns.take_rows, totable = columns.totable, lengths = layout.lengths }

---@param column any
---@return boolean
local function holds_text(column)
  local fields = fields_of(column)
  return fields and (fields.is_text or holds_text(fields.items)) or false
end

---The items of all rows, end to end: a tensor, text, or lists if those differ in length.
---@return any
function Lists:values()
  local items = fields_of(self).items
  local inner = fields_of(items)
  if not inner or inner.is_text then
    return layout.unpack(items)
  end
  return layout.as_tensor(items)
    or core.lists({ items = inner.items, offsets = inner.offsets, is_inner = true })
end

---The row of each item.
---@return lumet.Tensor
function Lists:row_ids()
  return core.ranges(nil, layout.lengths(self), 0)
end

---The position of each item in its row.
---@return lumet.Tensor
function Lists:positions()
  return core.ranges(core.full(#self, 0), layout.lengths(self), 1)
end

---For `for i, row in x:rows()`, with i from 0.
---@return fun(): integer?, any
function Lists:rows()
  local fields, row = fields_of(self), -1
  local offsets = fields.offsets:totable()
  return function()
    row = row + 1
    if offsets[row + 2] then
      local places = core.iota(offsets[row + 2] - offsets[row + 1], 0) + offsets[row + 1]
      return row, Lists.values(new(layout.take(fields.items, places), fields.offsets))
    end
  end
end

---@param self lumet.Lists
---@param other lumet.Lists
local function expect_same_lengths(self, other)
  local offsets, others = fields_of(self).offsets, fields_of(other).offsets
  if #offsets ~= #others then
    core.fail(("one side has %d rows, and the other %d"):format(#self, #other), "shape")
  elseif not rawequal(offsets, others) and offsets:ne(others):any() == 1 then
    local row = offsets:ne(others):argmax() - 1
    local message =
      "row %d of the batch (counting from 0) has %d items on one side, and %d on the other"
    core.fail(message:format(row, layout.lengths(self)[row], layout.lengths(other)[row]), "shape")
  end
end

---An operand's part for each item of the lists.
---@param operand any
---@param model lumet.Lists
---@return any
local function by_item(operand, model)
  if fields_of(operand) then
    expect_same_lengths(model, operand)
    return fields_of(operand).items
  elseif type(operand) ~= "table" and type(operand) ~= "userdata" or ops.ndim(operand) == 0 then
    return operand
  end
  operand = core.tensor(operand)
  if #operand ~= #model then
    local message = "a tensor beside lists needs a value for each of their %d rows, not %d"
    core.fail(message:format(#model, #operand), "shape")
  elseif operand:size() > #operand then
    return by_item(layout.even_lists(operand), model)
  end
  local items = fields_of(model).items
  operand = operand:flatten():take(Lists.row_ids(model))
  return fields_of(items) and operand or core.line_up(operand, items)
end

---Applies a tensor operation to the items. A tensor among the operands has a value for each row.
---@param operation function
---@param ... any
---@return lumet.Lists
local function elementwise(operation, ...)
  local operands, count, model = { ... }, select("#", ...), nil
  for i = 1, count do
    model = model or fields_of(operands[i]) and operands[i]
    if holds_text(operands[i]) then
      core.fail("it is for numbers, but these lists hold text", "shape")
    end
  end
  if not model then
    return operation(...)
  end
  for i = 1, count do
    operands[i] = by_item(operands[i], model)
  end
  local fields = fields_of(model)
  local items = elementwise(operation, unpack(operands, 1, count))
  return core.lists({ items = items, offsets = fields.offsets, is_inner = fields.is_inner })
end

for name in ELEMENTWISE:gmatch("%S+") do
  Lists[name] = function(...)
    return elementwise(ops[name], ...)
  end
end

for _, name in ipairs({ "eq", "ne" }) do
  Lists[name] = function(self, other)
    local is_text = holds_text(self) or type(other) == "string" or holds_text(other)
    return (is_text and strings or ops)[name](self, other)
  end
end

---A mask of the items that are among some others.
---@param among string[]|lumet.Operand
---@return lumet.Lists
function Lists:isin(among)
  if holds_text(self) or layout.kind(among) == "text" then
    return strings.isin(self, among --[[@as string[] ]])
  end
  return elementwise(function(items)
    return ops.isin(items, among)
  end, self)
end

---With a mask for each row, those rows. With lists of masks, those items.
---@param mask lumet.Operand|lumet.Lists
---@return lumet.Lists
function Lists:filter(mask)
  if not fields_of(mask) then
    return columns.filter_rows(self, mask)
  end
  local items, marks = fields_of(self).items, by_item(mask, self)
  if fields_of(marks) then
    return new(Lists.filter(items, marks), fields_of(self).offsets)
  end
  local kept_before = layout.offsets_of(marks:ne(0))
  return new(columns.filter_rows(items, marks), kept_before:take(fields_of(self).offsets))
end

---Each row's lists joined into one.
---@return lumet.Lists
function Lists:flatten()
  local fields = fields_of(self)
  local items = fields.items
  if layout.kind(items) ~= "lists" and (fields_of(items) or items:ndim() == 1) then
    return self
  end
  local inner = fields_of(fields_of(items) and items or layout.even_lists(items))
  return Lists.flatten(new(inner.items, inner.offsets:take(fields.offsets)))
end

---@param end_ number?
---@param lengths lumet.Tensor
---@return lumet.Tensor
local function place_in_row(end_, lengths)
  return end_ and (end_ < 0 and (lengths + end_):maximum(0) or lengths:minimum(end_)) or lengths
end

---Along axis 0, some of the rows. Along axis 1, a part of each row.
---@param axis 0|1|-1
---@param start? number
---@param stop? number
---@return lumet.Lists
function Lists:slice(axis, start, stop)
  if axis == 0 then
    return layout.take(self, core.iota(#self, 0):slice(0, start, stop))
  end
  local fields, lengths = fields_of(self), layout.lengths(self)
  local is_deep = layout.kind(fields.items) == "lists"
    or not holds_text(self) and fields.items:ndim() > 1
  if axis ~= 1 and is_deep then
    return new(fields.items:slice(axis > 1 and axis - 1 or axis, start, stop), fields.offsets)
  elseif axis ~= 1 and axis ~= -1 then
    core.fail("give the axis first, 0 for rows or 1 within them: x:slice(1, start, stop)", "shape")
  end
  local first = place_in_row(start or 0, lengths)
  lengths = (place_in_row(stop, lengths) - first):maximum(0)
  local places = core.ranges(fields.offsets:slice(0, 0, -1) + first, lengths, 1)
  return new(layout.take(fields.items, places), layout.offsets_of(lengths))
end

---@param self lumet.Lists
---@return lumet.Tensor
local function numbers_in(self)
  return layout.as_tensor(fields_of(self).items)
    or core.fail(
      ("it is for lists of numbers, not of %s"):format(
        holds_text(self) and "text" or "uneven lists"
      ),
      "shape"
    )
end

---A tensor as wide as the longest row, or as `width`.
---@param fill? number By default 0.
---@param width? integer
---@return lumet.Tensor
function Lists:pad(fill, width)
  local items, lengths = numbers_in(self), layout.lengths(self)
  width = width or #self > 0 and lengths:max() or 0
  local place, shape = core.iota({ 1, width }, 1), { items:shape() }
  local starts = fields_of(self).offsets:slice(0, 0, -1):expand_dims(1)
  local places = ops.where(place:lt(lengths:expand_dims(1)), starts + place, #items)
  shape[1] = 1
  local padding = core.full(shape, fill or 0, ops.maximum(items, fill or 0):dtype())
  return ops.concat({ items, padding }):take(places, 0)
end

local BY_SEGMENT =
  { sum = "segment_sum", mean = "segment_mean", min = "segment_min", max = "segment_max" }

---@param name string
---@param items lumet.Tensor
---@param ids lumet.Tensor
---@param rows integer
---@return lumet.Tensor
local function reduce_segments(name, items, ids, rows)
  if name == "any" then
    return items:ne(0):segment_sum(ids, rows):gt(0)
  elseif name == "all" then
    return items:eq(0):segment_sum(ids, rows):eq(0)
  end
  return ops[BY_SEGMENT[name]](items, ids, rows)
end

for name in ("sum mean min max any all"):gmatch("%S+") do
  Lists[name] = function(self, axis)
    local fields = fields_of(self)
    local is_deep = fields_of(fields.items) or fields.items:ndim() > 1
    if axis == nil and fields.is_inner then
      core.fail(
        "give the axis, as in x:sum(1): where these lists are of one length, they are a tensor"
      )
    elseif axis == nil then
      self = Lists.flatten(self)
    elseif type(axis) ~= "number" or axis == 0 or axis < -1 or axis > 1 and not is_deep then
      core.fail(
        "lists are reduced within each row; for all rows together, take x:values()",
        "shape"
      )
    elseif axis ~= 1 and is_deep and not holds_text(self) then
      return new(fields.items[name](fields.items, axis > 1 and axis - 1 or axis), fields.offsets)
    end
    return reduce_segments(name, numbers_in(self), Lists.row_ids(self), #self)
  end
end

for name, is_max in pairs({ argmin = false, argmax = true }) do
  Lists[name] = function(self)
    local items, lengths = numbers_in(self), layout.lengths(self)
    if items:ndim() > 1 or lengths:all() == 0 then
      core.fail("each row needs one number or more, and no lists", "shape")
    end
    local found = core.segment_extremes(items:expand_dims(1), Lists.row_ids(self), #self, is_max)
    return (found:flatten() - fields_of(self).offsets:slice(0, 0, -1)):astype("int64")
  end
end

---@param self lumet.Lists
---@return lumet.Tensor # The places of the items, with each row's in ascending order.
local function sorting_order(self)
  local items = numbers_in(self)
  if items:ndim() > 1 then
    core.fail("it is for lists of single numbers", "shape")
  end
  local order = items:argsort()
  return order:take(Lists.row_ids(self):take(order):argsort())
end

---Each row in ascending order.
---@return lumet.Lists
function Lists:sort()
  return new(numbers_in(self):take(sorting_order(self)), fields_of(self).offsets)
end

---The positions that would sort each row; ties keep their order.
---@return lumet.Lists
function Lists:argsort()
  return new(Lists.positions(self):take(sorting_order(self)), fields_of(self).offsets)
end

---Each row's items at its own positions, such as those of `argsort`.
---@param positions lumet.Lists
---@return lumet.Lists
function Lists:take_along_axis(positions)
  if not fields_of(positions) or #positions ~= #self then
    core.fail("it takes a list of positions for each row", "shape")
  end
  local rows, places = Lists.row_ids(positions), numbers_in(positions)
  local lengths = layout.lengths(self):take(rows)
  places = ops.where(places:lt(0), places + lengths, places)
  if places:lt(0):logical_or(places:ge(lengths)):any() == 1 then
    core.fail("a position lies outside its row", "shape")
  end
  local fields = fields_of(self)
  return new(
    layout.take(fields.items, fields.offsets:take(rows) + places),
    fields_of(positions).offsets
  )
end

---Running totals within each row.
---@return lumet.Lists
function Lists:cumsum()
  local items = numbers_in(self)
  local function running(values)
    return values:linear_scan(core.line_up(Lists.positions(self):gt(0), values), 0)
  end
  if items:isfinite():all() == 1 then
    return new(running(items), fields_of(self).offsets)
  end
  -- An infinity must not reach the next row, as it would through a factor of 0.
  local sums = running(ops.where(items:isfinite(), items, 0))
  sums = sums + ops.where(running(items:lt(math.huge):logical_not()), math.huge, 0)
  sums = sums - ops.where(running(items:gt(-math.huge):logical_not()), math.huge, 0)
  return new(sums, fields_of(self).offsets)
end

---Each item minus the one before it in its row.
---@return lumet.Lists
function Lists:diff()
  return Lists.slice(self, 1, 1) - Lists.slice(self, 1, 0, -1)
end

-- Rows of one length may come as a tensor, whose methods of these names take an axis.
for name in ("argmin argmax sort argsort cumsum diff"):gmatch("%S+") do
  local within_rows = Lists[name]
  Lists[name] = function(self, axis)
    if axis ~= nil and axis ~= 1 and axis ~= -1 then
      core.fail("for lists it works within each row, which is axis 1, and takes no other setting")
    end
    return within_rows(self)
  end
end

---@param lists lumet.Lists
---@param separator string
---@return lumet.Lists # Packed.
local function join(lists, separator)
  local fields = fields_of(lists)
  if layout.kind(fields.items) == "lists" then
    return new(join(fields.items, separator), fields.offsets)
  elseif #fields.items > 0 and not holds_text(lists) then
    core.fail("it is for lists of text", "shape")
  elseif separator == "" and holds_text(lists) then
    local texts = fields_of(fields.items)
    return new(texts.items, texts.offsets:take(fields.offsets), true)
  end
  local joined = columns.totable(lists)
  for row, texts in ipairs(joined) do
    joined[row] = table.concat(texts, separator)
  end
  return layout.pack(joined)
end

---Each row's texts as one, with a separator between them; by default a space.
---@param separator? string
---@return lumet.Text
function Lists:join(separator)
  return layout.unpack(join(self, separator or " "))
end

return {
  elementwise = elementwise,
  join = join,
  find = require("lumet.columns.methods")("lists", strings, sequences, Lists),
}
