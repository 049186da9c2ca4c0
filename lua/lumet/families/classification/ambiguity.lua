---Inputs that have two readings. Most can only be told apart from all the values, so each batch
---leaves evidence, and `result` refuses if that does not settle it.
local core = require("lumet.core")
local notes = require("lumet.runtime.notes")
local options_of = require("lumet.runtime.scripts.options")

local ops, within = core.methods, core.within

-- What integers of one shape on both sides can be. The evidence is the greatest for any batch.
local ONE_HOT, ZEROS_AND_ONES, CLASS_IDS = 1, 2, 3

-- Predictions that reach this many times the greatest label are scores of some kind, not class ids.
-- With ten classes or more among the labels, a model would not give one score.
local FAR, MANY_CLASSES, SAMPLE = 5, 10, 4096

local ambiguity = {}

---Evidence is kept in accumulators, so it is saved, merged and undone as state is.
---@param labels lumet.LabelState
---@param name string
---@param values lumet.Operand
---@param counted lumet.Tensor?
local function note(labels, name, values, counted)
  labels.evidence = labels.evidence or {}
  labels.evidence[name] = labels.evidence[name] or core.accumulator("Max")
  labels.evidence[name]:add(values, counted)
end

---@param labels lumet.LabelState
---@param name string
---@return number # 0 if there is none.
local function greatest(labels, name)
  local noted = labels.evidence and labels.evidence[name]
  local value = noted and noted:value() or 0
  return value == value and value or 0
end

---@param x lumet.Tensor
---@return string
local function shape_of(x)
  return table.concat({ x:shape() }, ", ")
end

---Refuses class ids that fit scores with their classes on axis 1 as well as on the last.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor With three axes or more.
---@param options table<string, any>
function ambiguity.expect_one_class_axis(y_true, y_pred, options)
  local instance, rank = options_of.owners[options], y_pred:ndim()
  if not instance or instance.labels.knows_axis or y_true:ndim() ~= rank - 1 then
    return
  end
  local fits_last, fits_first = true, options.axis == -1 and instance.given.axis == nil
  for axis = 1, rank - 2 do
    fits_last = fits_last and y_true:size(axis) == y_pred:size(axis)
    fits_first = fits_first and y_true:size(axis) == y_pred:size(axis + 1)
  end
  if fits_last and fits_first and y_pred:size(-1) > 1 then
    local message =
      "y_true has shape (%s) and y_pred (%s), so the classes could be on axis 1 or on the last; set axis=1 or axis=-1"
    core.fail(message:format(shape_of(y_true), shape_of(y_pred)), "shape")
  end
  instance.labels.knows_axis = fits_last
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axes integer[] Those that may hold classes.
---@param ignored integer?
---@return integer
local function kind_of_integers(y_true, y_pred, axes, ignored)
  local is_id = y_true:gt(1):logical_or(y_pred:gt(1))
  if (ignored and ignored < 0 and is_id:logical_or(y_true:eq(ignored)) or is_id):any() == 1 then
    return CLASS_IDS
  end
  for _, axis in ipairs(axes) do
    local is_one_hot = y_true:sum(axis):eq(1):logical_and(y_pred:sum(axis):eq(1))
    if y_true:size(axis) > 1 and is_one_hot:all() == 1 then
      return ONE_HOT
    end
  end
  return y_true:ndim() == 2 and ZEROS_AND_ONES or CLASS_IDS
end

---The same for each row, with no reading of values.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axes integer[]
---@param ignored integer?
---@return lumet.Tensor
local function kinds_by_row(y_true, y_pred, axes, ignored)
  local is_id = y_true:gt(1):logical_or(y_pred:gt(1))
  is_id = ignored and ignored < 0 and is_id:logical_or(y_true:eq(ignored)) or is_id
  local kinds = core.full(#y_true, y_true:ndim() == 2 and ZEROS_AND_ONES or CLASS_IDS)
  for _, axis in ipairs(axes) do
    local is_one_hot = y_true:sum(axis):eq(1):logical_and(y_pred:sum(axis):eq(1))
    kinds = y_true:size(axis) > 1
        and ops.where(is_one_hot:reshape(#y_true, -1):all(1), ONE_HOT, kinds)
      or kinds
  end
  return ops.where(is_id:reshape(#y_true, -1):any(1), CLASS_IDS, kinds)
end

---Whether integers of one shape, with several axes, are to be read as one-hot rows.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return boolean
function ambiguity.are_one_hot(y_true, y_pred, weight, options)
  local instance, rank, axis = options_of.owners[options], y_true:ndim(), options.axis
  local labels = instance and instance.labels or {}
  local is_lowering = notes.stand_ins and options.task == "auto"
  local before = is_lowering and 0 or greatest(labels, "integers")
  if before == CLASS_IDS or shape_of(y_true) ~= shape_of(y_pred) or y_true:size() == #y_true then
    return false
  elseif axis <= -rank or axis == 0 or axis >= rank then
    return false
  end
  local is_unsaid = options.task == "auto" and not options_of.is_given(options, "axis")
  local axes = is_unsaid and rank > 2 and { axis, 1 } or { axis }
  local by_row = weight and weight:ndim() == 1 and weight or nil
  if is_lowering then
    note(labels, "integers", kinds_by_row(y_true, y_pred, axes, options.ignore_index), by_row)
    return false
  elseif by_row then
    y_true, y_pred = y_true:filter(by_row), y_pred:filter(by_row)
  end
  -- One sample usually shows that they are class ids.
  local kind =
    kind_of_integers(y_true:slice(0, 0, 1), y_pred:slice(0, 0, 1), axes, options.ignore_index)
  kind = kind == CLASS_IDS and kind or kind_of_integers(y_true, y_pred, axes, options.ignore_index)
  local as_rows = options.task == "multiclass" and math.max(kind, before) == ONE_HOT
  if #y_true > 0 then
    note(labels, "integers", kind)
    note(labels, "read_as_rows", as_rows and 1 or 0)
  end
  return as_rows
end

---Notes how far whole-number predictions and the labels reach, unless that plainly tells nothing new.
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param counted lumet.Tensor?
---@param options lumet.ClassificationOptions
function ambiguity.note_ids(labels, predicted, counted, options)
  local instance = options_of.owners[options]
  local known = instance and instance.labels
  if not known or known.numbering or options.average == "binary" then
    return
  elseif notes.stand_ins then -- a device cannot tell what is known already
    note(known, "label", labels, counted)
    return note(known, "prediction", predicted, counted)
  end
  local reach = greatest(known, "label")
  if reach < MANY_CLASSES - 1 and not counted and labels:size() > SAMPLE then -- to spare the rest
    local seen = labels:slice(0, 0, math.ceil(SAMPLE * #labels / labels:size())):max()
    note(known, "label", seen)
    reach = math.max(reach, seen)
  end
  reach = reach < 1 and 1 or reach
  if reach < MANY_CLASSES - 1 and within(labels, 0, reach) ~= true then
    note(known, "label", labels, counted)
  end
  if reach < MANY_CLASSES - 1 and within(predicted, 0, FAR * reach - 1) ~= true then
    note(known, "prediction", predicted, counted)
  end
end

---With classes such as 1 and 2, a y_pred of 1.0 is the first class, or certainty of the second.
---One value that can only be a probability settles that they all are.
---@param labels lumet.LabelState
---@param has_chances boolean Whether the batch has such a value.
---@param has_either boolean Whether it has one that the two readings take differently.
---@return boolean
function ambiguity.are_probabilities(labels, has_chances, has_either)
  has_chances = has_chances or greatest(labels, "chance") == 1
  note(labels, "chance", has_chances and 1 or 0)
  note(labels, "chance_or_class", has_either and not has_chances and 1 or 0)
  return has_chances
end

---@param instance lumet.Instance
---@return string?
local function find_fault(instance)
  local labels, task = instance.labels, instance.options.task
  local integers, label = greatest(labels, "integers"), greatest(labels, "label")
  if task == "multiclass" and integers == ZEROS_AND_ONES then
    return "y_true and y_pred hold only 0 and 1, but not one 1 in each row; set task=multilabel for several labels in a row, or task=binary for a mask"
  elseif integers > ONE_HOT and greatest(labels, "read_as_rows") == 1 then
    return "some batches held one-hot rows, and others did not; if each element is a class id, leave out task=multiclass"
  elseif task == "auto" and integers > 0 and integers < CLASS_IDS then
    return "y_true and y_pred hold only 0 and 1, along more than one axis; set task=multiclass for one-hot rows, task=multilabel for several labels in a row, or task=binary for a mask"
  elseif
    label < MANY_CLASSES - 1 and greatest(labels, "prediction") >= FAR * math.max(label, 1)
  then
    local message =
      "y_pred reaches %.17g, but no label is above %.17g, so it seems to hold scores; give probabilities from 0 to 1, or if these are class ids, set task=multiclass"
    return message:format(greatest(labels, "prediction"), math.max(label, 1))
  elseif greatest(labels, "chance") == 1 and greatest(labels, "chance_or_class") == 1 then
    return "y_pred holds probabilities, but an earlier batch had only whole numbers, and was read as classes; give the labels as class ids, from 0"
  end
end

---Refuses a result whose inputs, taken together, still have two readings.
---@param instance lumet.Instance
function ambiguity.expect_settled(instance)
  local fault = find_fault(instance)
  if fault then
    core.fail(("%s: %s"):format(instance.name, fault), "shape")
  end
end

return ambiguity
