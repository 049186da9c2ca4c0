---`lumet.classification`: how the shapes of y_true and y_pred say what a classifier predicted.
---Nothing here looks at a batch's values to choose a reading; values are only checked.
local core = require("lumet.core")
local options = require("lumet.options")

local expect = core.expect

---@class lumet.ClassificationOptions
---@field task "auto"|"binary"|"multiclass"|"multilabel"
---@field threshold number
---@field from_logits boolean
---@field axis integer
---@field ignore_index integer?

local TASKS = { auto = true, binary = true, multiclass = true, multilabel = true }
local ROW_SUM_TOLERANCE = 0.01 -- one-hot rows in half precision, or smoothed and rounded

local classification = {}

---The defaults that `decide` needs, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function classification.options(more)
  local defaults = {
    task = "auto",
    threshold = 0.5,
    from_logits = false,
    axis = -1,
    ignore_index = options.optional,
  }
  for name, default in pairs(more or {}) do
    defaults[name] = default
  end
  return defaults
end

---@param x lumet.Tensor
---@return boolean
local function is_float(x)
  return x:dtype():find("float") ~= nil
end

---@param x lumet.Tensor
---@return string
local function shape_of(x)
  return "(" .. table.concat({ x:shape() }, ", ") .. ")"
end

---Like `lumet.expect`, but not for what does not count.
---@param counted lumet.Tensor? Lines up with the leading axes of `condition`; 0 excuses a value.
---@param condition lumet.Tensor
---@param message string
---@param shown lumet.Tensor?
function classification.expect(counted, condition, message, shown)
  if counted then
    condition = condition:logical_or(core.line_up(counted, condition):logical_not())
  end
  expect(condition, message, shown)
end

---@param counted lumet.Tensor?
---@param ids lumet.Tensor
---@param name string
---@param classes integer?
local function expect_class_ids(counted, ids, name, classes)
  local sound = ids:ge(0)
  if classes or is_float(ids) then
    sound = sound:logical_and(ids:lt(classes or math.huge))
  end
  if is_float(ids) then
    sound = sound:logical_and(ids:eq(ids:floor()))
  end
  local range = classes and ("from 0 to %d"):format(classes - 1) or "from 0"
  local advice = name == "y_true" and "; to leave a label out, set ignore_index" or ""
  classification.expect(
    counted,
    sound,
    ("%s is %%s, but a class id is a whole number %s%s"):format(name, range, advice),
    ids
  )
end

---@param labels lumet.Tensor
---@param weight lumet.Tensor?
---@param ignore_index integer?
---@return lumet.Tensor? kept The labels that are not ignored.
---@return lumet.Tensor? counted Those that also have weight.
local function masks(labels, weight, ignore_index)
  local kept = ignore_index and labels:ne(ignore_index)
  local weighted = weight and core.line_up(weight, labels)
  return kept, kept and weighted and kept:logical_and(weighted) or kept or weighted
end

---Labels without a class axis, and scores with theirs last.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axis integer
---@return lumet.Tensor y_true Class ids, or if it has the scores' shape, a row for each sample.
---@return lumet.Tensor y_pred
function classification.align(y_true, y_pred, axis)
  local rank = y_pred:ndim()
  if rank > 1 and y_pred:size(axis) and axis % rank == 0 then
    core.fail(
      "axis 0 holds the samples; the option `axis` names the one that holds the classes",
      "shape"
    )
  elseif rank > 1 and axis ~= -1 then
    y_true = y_true:ndim() == rank and y_true:moveaxis(axis, -1) or y_true
    y_pred = y_pred:moveaxis(axis, -1)
  end
  if rank > 1 and y_true:ndim() == rank and y_true:size(-1) == 1 then
    y_true = y_true:squeeze(-1)
  end
  if rank > 1 and y_true:ndim() == rank - 1 and y_pred:size(-1) == 1 then
    y_pred = y_pred:squeeze(-1)
  end
  local fits = y_pred:ndim() - y_true:ndim() == 0 or y_pred:ndim() - y_true:ndim() == 1
  for i = 1, fits and y_true:ndim() - 1 or 0 do
    fits = fits and y_true:size(i) == y_pred:size(i)
  end
  if not fits then
    local message =
      "y_true has shape %s and y_pred %s, with classes last; they must be the same, or y_pred have one more axis, which the option `axis` names"
    core.fail(message:format(shape_of(y_true), shape_of(y_pred)), "shape")
  end
  return y_true, y_pred
end

---Checks that each row of `y_true` is a distribution over the classes.
---@param counted lumet.Tensor?
---@param y_true lumet.Tensor
function classification.expect_distributions(counted, y_true)
  local sums = y_true:sum(-1)
  local message =
    "the classes of y_true add up to %s, not 1; if each element is its own yes-or-no label, set task=binary or task=multilabel"
  classification.expect(counted, (sums - 1):abs():le(ROW_SUM_TOLERANCE), message, sums)
end

---@param y_true lumet.Tensor
---@param scores lumet.Tensor
---@param weight lumet.Tensor?
---@param settings lumet.ClassificationOptions
---@return lumet.Tensor labels
---@return lumet.Tensor predicted
---@return lumet.Tensor? kept
local function decide_among_classes(y_true, scores, weight, settings)
  local labels = y_true:ndim() < scores:ndim() and y_true or y_true:argmax(-1)
  local kept, counted = masks(labels, weight, settings.ignore_index)
  if rawequal(labels, y_true) then
    expect_class_ids(counted, labels, "y_true", scores:size(-1))
  else
    classification.expect_distributions(counted, y_true)
  end
  if is_float(scores) then
    classification.expect(
      counted,
      scores:eq(scores),
      "y_pred is %s; drop such rows, or give them weight 0",
      scores
    )
  end
  return labels, scores:argmax(-1), kept
end

---@param y_pred lumet.Tensor
---@param counted lumet.Tensor?
---@param settings lumet.ClassificationOptions
---@param binary boolean
---@return lumet.Tensor predicted
---@return lumet.Tensor|number|nil is_score Where y_pred was a score, which only labels 0 and 1 suit.
local function decide_each(y_pred, counted, settings, binary)
  local threshold = settings.threshold
  if settings.from_logits then
    classification.expect(
      counted,
      y_pred:eq(y_pred),
      "y_pred is %s; drop such rows, or give them weight 0",
      y_pred
    )
    return y_pred:gt(math.log(threshold / (1 - threshold))), 1
  elseif not binary and not is_float(y_pred) then
    expect_class_ids(counted, y_pred, "y_pred")
    return y_pred, nil
  end
  local whole = y_pred:eq(y_pred:floor()):logical_and(y_pred:isfinite())
  local bounded = binary and y_pred:le(1) or y_pred:le(1):logical_or(whole)
  local message = "y_pred is %s, which is not a probability"
    .. (binary and "" or " or a class id")
    .. "; for logits, set from_logits=true"
  classification.expect(counted, y_pred:ge(0):logical_and(bounded), message, y_pred)
  return core.methods.where(whole, y_pred, y_pred:gt(threshold)),
    binary and 1 or whole:logical_not()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param settings lumet.ClassificationOptions
---@return lumet.Tensor labels The true class ids.
---@return lumet.Tensor predicted The predicted ones, in the same shape.
---@return lumet.Tensor? kept A mask without the labels that `ignore_index` names.
function classification.decide(y_true, y_pred, weight, settings)
  if not (y_true and y_pred) then
    core.fail(
      "both y_true and y_pred are needed; on the command line, name them with --true and --pred"
    )
  elseif not TASKS[settings.task] then
    core.fail(
      ("task must be binary, multiclass or multilabel, not '%s'"):format(settings.task),
      "usage"
    )
  elseif not (settings.threshold >= 0 and settings.threshold <= 1) then
    core.fail("threshold is a probability, from 0 to 1, even with from_logits", "usage")
  end
  y_true, y_pred = classification.align(y_true, y_pred, settings.axis)
  local binary = settings.task == "binary" or settings.task == "multilabel"
  if y_pred:ndim() > y_true:ndim() or (y_pred:ndim() > 1 and is_float(y_pred) and not binary) then
    if binary and (settings.task == "multilabel" or y_pred:size(-1) ~= 2) then
      core.fail(
        ("with task=%s, y_pred must have y_true's shape, %s"):format(
          settings.task,
          shape_of(y_true)
        ),
        "shape"
      )
    end
    return decide_among_classes(y_true, y_pred, weight, settings)
  end
  local kept, counted = masks(y_true, weight, settings.ignore_index)
  expect_class_ids(counted, y_true, "y_true")
  local predicted, is_score = decide_each(y_pred, counted, settings, binary)
  if is_score then
    local message =
      "y_true is %s, but y_pred is one score, which only tells 0 from 1; give a score for each class"
    classification.expect(
      counted,
      y_true:le(1):logical_or(core.methods.logical_not(is_score)),
      message,
      y_true
    )
  end
  return y_true, predicted, kept
end

return classification
