---Finds the class axis, and checks values wherever they count.
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")

local expect_where, ndim, shape = core.expect_where, core.methods.ndim, core.methods.shape

---@class lumet.ClassShapes
local shapes = {}

---Like `lumet.expect`, but not for what does not count.
---@param counted lumet.Tensor? Lines up with the leading axes of `condition`; 0 excuses a value.
---@param condition lumet.Tensor|true
---@param message string
---@param shown lumet.Tensor?
function shapes.expect(counted, condition, message, shown)
  if condition ~= true then
    expect_where(condition, message, shown, counted)
  end
end

---Moves the class axis of `y_pred` to the end, and that of `y_true` if it has one.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axis integer
---@return lumet.Tensor y_true
---@return lumet.Tensor y_pred
function shapes.classes_last(y_true, y_pred, axis)
  local rank = axis == -1 and 1 or y_pred:ndim()
  if rank == 1 then
    return y_true, y_pred
  elseif axis <= -rank or axis == 0 or axis >= rank then
    local message =
      "the option `axis` names the axis of the classes, so for y_pred of shape (%s) it is from 1 to %d, not %d; axis 0 holds the samples"
    core.fail(message:format(table.concat({ y_pred:shape() }, ", "), rank - 1, axis), "shape")
  end
  return y_true:ndim() == rank and y_true:moveaxis(axis, -1) or y_true, y_pred:moveaxis(axis, -1)
end

---Labels without a class axis, and scores with theirs last. A class axis of length 1 is dropped.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axis integer
---@return lumet.Tensor y_true Class ids, or if it has the scores' shape, a row for each sample.
---@return lumet.Tensor y_pred
---@return integer? classes Where y_pred has one more axis, its length.
function shapes.align(y_true, y_pred, axis)
  local _, classes, third = shape(y_pred)
  if axis == -1 and classes and classes > 1 and not third and ndim(y_true) == 1 then
    return y_true, y_pred, classes
  end
  y_true, y_pred = shapes.classes_last(y_true, y_pred, axis)
  local true_rank, rank = y_true:ndim(), y_pred:ndim()
  if rank > 1 and true_rank == rank and y_true:size(-1) == 1 then
    y_true, true_rank = y_true:squeeze(-1), true_rank - 1
  end
  classes = rank == true_rank + 1 and y_pred:size(-1) or nil
  if classes == 1 then
    y_pred, rank, classes = y_pred:squeeze(-1), rank - 1, nil
  end
  local fits = classes or rank == true_rank
  for i = 1, true_rank - 1 do
    fits = fits and y_true:size(i) == y_pred:size(i)
  end
  if not fits then
    local message =
      "y_true has shape (%s) and y_pred (%s), with classes last; they must be the same, or y_pred have one more axis, which the option `axis` names"
    core.fail(
      message:format(table.concat({ y_true:shape() }, ", "), table.concat({ y_pred:shape() }, ", ")),
      "shape"
    )
  end
  return y_true, y_pred, classes
end

---An accumulator that remembers how many classes y_pred has, and refuses a batch with more or fewer.
---@return lumet.Accumulator
function shapes.columns()
  return accumulators.Sum({ axis = 0 })
end

---@param columns lumet.Accumulator
---@param classes integer
function shapes.add_columns(columns, classes)
  columns:add(core.full({ 1, classes }, 0))
end

---@param columns lumet.Accumulator?
---@return integer classes 0 if none were added.
function shapes.count_columns(columns)
  local totals = columns and columns:value()
  return type(totals) == "userdata" and #totals or 0
end

return shapes
