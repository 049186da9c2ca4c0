---How the shapes of y_true and y_pred say what a classifier predicted.
---Where shapes and options leave two readings, ambiguity.lua refuses the input.
local ambiguity = require("lumet.families.classification.ambiguity")
local core = require("lumet.core")
local memo = require("lumet.tensor.memo")
local targets = require("lumet.families.classification.targets")
local settings = require("lumet.families.classification.settings")
local shapes = require("lumet.families.classification.shapes")

local ops, expect = core.methods, shapes.expect
local argmax, ndim, shape, within = ops.argmax, ops.ndim, ops.shape, core.within
local expect_class_ids = targets.expect_class_ids

local INFINITY = math.huge
local FLOATS = { float16 = true, bfloat16 = true, float32 = true, float64 = true }
local YES_OR_NO = { binary = true, multilabel = true }

local NOT_A_NUMBER = "y_pred is %s; drop such rows, or give them weight 0"
local NOT_A_PROBABILITY =
  "y_pred is %s, which is not a probability; for logits, set from_logits=true"
local NOT_A_PREDICTION =
  "y_pred is %s, which is not a probability or a class id; for logits, set from_logits=true"
local NOT_A_PREDICTED_ID = "y_pred is %s, but a class id is a whole number from 0"
local NOT_YES_OR_NO =
  "y_true is %s, but y_pred is one score, which only tells 0 from 1; give a score for each class, list two other labels as classes, or to leave a label out, set ignore_index"

local checked_options = setmetatable({}, { __mode = "k" })

---@class lumet.ClassReading
local reading = {}

---@param counted lumet.Tensor?
---@param y_pred lumet.Tensor
local function expect_numbers(counted, y_pred)
  expect(counted, within(y_pred), NOT_A_NUMBER, y_pred)
end

---@param counted lumet.Tensor?
---@param y_pred lumet.Tensor
local function expect_probabilities(counted, y_pred)
  expect(counted, within(y_pred, 0, 1), NOT_A_PROBABILITY, y_pred)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param axis integer
---@return lumet.Tensor y_true
---@return lumet.Tensor y_pred
local function align_labels(y_true, y_pred, axis)
  core.expect_same_shape(y_true, y_pred)
  if y_pred:ndim() == 1 then
    return y_true:expand_dims(-1), y_pred:expand_dims(-1)
  end
  return shapes.classes_last(y_true, y_pred, axis)
end

---The class axis is moved only if there is one, so that weights still line up with the others.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@param takes_ids boolean
---@return integer
local function axis_to_move(y_true, y_pred, weight, options, takes_ids)
  local axis, rank, task = options.axis, y_pred:ndim(), options.task
  if rank == 1 or axis == rank - 1 then
    return -1
  end
  local each_its_own = task == "binary"
    or (takes_ids and task ~= "multilabel" and not FLOATS[y_pred:dtype()])
  if each_its_own and y_true:ndim() == rank and y_true:size(axis) ~= 1 then
    return -1
  elseif weight and weight:ndim() == rank then
    core.fail(
      ("with axis=%d, give the weights without that axis, or move the classes last"):format(axis),
      "shape"
    )
  end
  return axis
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@param takes_ids boolean Whether integers in y_true's shape are class ids, not scores.
---@return lumet.Tensor labels Checked only if there are `classes`.
---@return lumet.Tensor y_pred
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
---@return integer? classes
---@return boolean? is_clear True only for ids beside rows of scores, which have one reading.
local function arrange(y_true, y_pred, weight, options, takes_ids)
  if not (y_true and y_pred) then
    core.expect_same_shape(y_true, y_pred)
  elseif not checked_options[options] then
    settings.check_options({ task = options.task, threshold = options.threshold })
    checked_options[options] = true
  end
  local task, axis = options.task, options.axis
  local _, classes, third_axis = shape(y_pred)
  local is_matrix = axis == -1 and classes and classes > 1 and not (third_axis or YES_OR_NO[task])
  if is_matrix and not (weight or options.ignore_index) and ndim(y_true) == 1 then
    expect_class_ids(nil, y_true, classes) -- there is nothing to move or to leave out
    return y_true, y_pred, nil, nil, classes, true
  end
  classes = nil
  axis = axis == -1 and axis or axis_to_move(y_true, y_pred, weight, options, takes_ids)
  if task == "multilabel" then
    y_true, y_pred = align_labels(y_true, y_pred, axis)
  else
    y_true, y_pred, classes = shapes.align(y_true, y_pred, axis)
  end
  if task == "binary" and classes and classes ~= 2 then
    local message = "with task=binary, y_pred must have y_true's shape or 2 classes, not %d"
    core.fail(message:format(classes), "shape")
  end
  local is_one_hot = not (classes or YES_OR_NO[task])
    and y_pred:ndim() > 1
    and (FLOATS[y_pred:dtype()] or not takes_ids)
  local labels, kept, counted = targets.read(y_true, classes, is_one_hot, weight, options)
  return labels, y_pred, kept, counted, is_one_hot and y_pred:size(-1) or classes
end

---@param y_pred lumet.Tensor Probabilities or logits of class 1.
---@param counted lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor
local function is_above_threshold(y_pred, counted, options)
  local threshold = options.threshold
  local check = options.from_logits and expect_numbers or expect_probabilities
  check(counted, y_pred)
  return y_pred:gt(options.from_logits and math.log(threshold / (1 - threshold)) or threshold)
end

---@param labels lumet.Tensor
---@param y_pred lumet.Tensor In the same shape.
---@param counted lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor predicted
local function decide_each(labels, y_pred, counted, options)
  if options.from_logits or YES_OR_NO[options.task] then
    expect_class_ids(counted, labels, 2, NOT_YES_OR_NO)
    return is_above_threshold(y_pred, counted, options)
  end
  expect_class_ids(counted, labels, INFINITY)
  if options.task == "multiclass" or not FLOATS[y_pred:dtype()] then
    expect_class_ids(counted, y_pred, INFINITY, NOT_A_PREDICTED_ID)
    return y_pred
  end
  local is_id = within(y_pred, 0, INFINITY, true)
  if is_id == true then
    return y_pred
  end
  ---@cast is_id lumet.Tensor
  expect(
    counted,
    is_id:logical_or(y_pred:gt(0):logical_and(y_pred:lt(1))),
    NOT_A_PREDICTION,
    y_pred
  )
  expect(counted, is_id:logical_or(labels:le(1)), NOT_YES_OR_NO, labels)
  return ops.where(is_id, y_pred, y_pred:gt(options.threshold))
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor, lumet.Tensor, lumet.Tensor?, lumet.Tensor?, integer?
---@return boolean? is_clear
local function decide(y_true, y_pred, weight, options)
  local labels, scores, kept, counted, classes, is_clear =
    arrange(y_true, y_pred, weight, options, true)
  if not classes then
    return labels, decide_each(labels, scores, counted, options), kept, counted, nil
  end
  local are_numbers = within(scores)
  if are_numbers ~= true then
    expect(counted, are_numbers, NOT_A_NUMBER, scores)
  end
  if (options.threshold or 0.5) == 0.5 then
    return labels, argmax(scores, -1), kept, counted, classes, is_clear
  elseif classes > 2 then
    local message =
      "threshold is for two classes, but y_pred has %d, of which the highest is the prediction; leave it out, or for a yes or no in each column, set task=multilabel"
    core.fail(message:format(classes), "shape")
  end
  local second = scores:take(1, -1)
  second = options.from_logits and second - scores:take(0, -1) or second
  return labels, is_above_threshold(second, counted, options), kept, counted, classes
end
-- The metrics of a collection mostly decide the same thing.
decide = memo(decide, { "task", "axis", "threshold", "ignore_index", "from_logits" })

---The true and the predicted class of each sample.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor labels The true class ids; with `task=multilabel`, 0 or 1 with labels last.
---@return lumet.Tensor predicted The predicted ones, in the same shape.
---@return lumet.Tensor? kept A mask without the labels that `ignore_index` names.
---@return lumet.Tensor? counted The weights times that mask.
---@return integer? classes How many there are, if y_pred has a score for each.
function reading.decide(y_true, y_pred, weight, options)
  local labels, predicted, kept, counted, classes, is_clear =
    decide(y_true, y_pred, weight, options)
  if is_clear then
    return labels, predicted, kept, counted, classes
  end
  local rank, task = ndim(y_pred), not options.from_logits and options.task
  if rank > 2 then
    ambiguity.expect_one_class_axis(y_true, y_pred, options)
  end
  if
    rank > 1
    and (task == "auto" or task == "multiclass")
    and ndim(y_true) == rank
    and not FLOATS[y_pred:dtype()]
    and ambiguity.are_one_hot(y_true, y_pred, weight, options)
  then
    labels, predicted, kept, counted, classes =
      decide(y_true, y_pred:astype("float32"), weight, options)
  end
  if not classes and task == "auto" then
    ambiguity.note_ids(labels, predicted, counted, options)
  end
  return labels, predicted, kept, counted, classes
end

---With `task=multilabel`, whether something holds for all of a sample's labels that are kept.
---@param mask lumet.Tensor
---@param kept lumet.Tensor?
---@return lumet.Tensor holds
---@return lumet.Tensor? kept The samples with any label kept.
function reading.all_labels(mask, kept)
  if kept then
    return mask:logical_or(kept:logical_not()):all(-1), kept:any(-1)
  end
  return mask:all(-1)
end

---The true class of each sample, and the scores as they were given, of any size but never NaN.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor labels With `classes`, safe for `pick` even where they do not count.
---@return lumet.Tensor scores With `classes` on the last axis, or else one for each label.
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
---@return integer? classes
function reading.scores(y_true, y_pred, weight, options)
  if y_true and y_pred and ndim(y_pred) > 2 then
    ambiguity.expect_one_class_axis(y_true, y_pred, options)
  end
  local labels, scores, kept, counted, classes = arrange(y_true, y_pred, weight, options, false)
  expect_numbers(counted, scores)
  if classes then
    return targets.safe_ids(labels, classes), scores, kept, counted, classes
  elseif options.task == "multiclass" then
    core.fail("with task=multiclass, y_pred needs a score for each class", "shape")
  elseif options.pos_label and options.task ~= "multilabel" then
    expect_class_ids(counted, labels, INFINITY)
  else
    expect_class_ids(counted, labels, 2, NOT_YES_OR_NO)
  end
  return labels, scores, kept, counted
end

---Checks that scores are probabilities, or with `from_logits`, that they can be made so.
---@param counted lumet.Tensor?
---@param scores lumet.Tensor
---@param classes integer?
---@param from_logits boolean
function reading.expect_probabilities(counted, scores, classes, from_logits)
  if not from_logits then
    expect_probabilities(counted, scores)
  elseif classes then
    local top = scores:max(-1)
    expect(counted, top:isfinite(), "the greatest logit is %s, but it must be finite", top)
  end
end

---Like `scores`, but as float64 probabilities: checked, or with `from_logits`, converted.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor labels
---@return lumet.Tensor probabilities Of each of the `classes`, or else of label 1.
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
---@return integer? classes
function reading.probabilities(y_true, y_pred, weight, options)
  local labels, scores, kept, counted, classes = reading.scores(y_true, y_pred, weight, options)
  reading.expect_probabilities(counted, scores, classes, options.from_logits)
  scores = scores:astype("float64")
  if options.from_logits then
    scores = classes and scores:softmax(-1) or scores:sigmoid()
  elseif classes then
    local message =
      "the classes of y_pred add up to %s, not 1; for logits, set from_logits=true, and for a yes-or-no score in each column, task=multilabel"
    targets.expect_sums_of_one(counted, scores, message)
  end
  if classes and options.task == "binary" then
    return labels, scores:take(1, -1), kept, counted
  end
  return labels, scores, kept, counted, classes
end

---What a model claims of each sample: the probability of label 1, or of the likeliest class.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor confidence
---@return lumet.Tensor came_true A mask.
---@return lumet.Tensor? counted
function reading.claims(y_true, y_pred, weight, options)
  local labels, chances, _, counted, classes =
    reading.probabilities(y_true, y_pred, weight, options)
  if classes then
    return chances:max(-1), chances:argmax(-1):eq(labels), counted
  end
  return chances, labels:eq(1), counted
end

---Minus the logarithm of the probability that each sample's true class was given.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@return lumet.Tensor losses
---@return lumet.Tensor labels
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
function reading.log_losses(y_true, y_pred, weight, options)
  local read = options.from_logits and reading.scores or reading.probabilities
  local labels, scores, kept, counted, classes = read(y_true, y_pred, weight, options)
  local losses
  if not options.from_logits then
    local chances = classes and scores:pick(labels) or ops.where(labels, scores, 1 - scores)
    local is_short = FLOATS[y_pred:dtype()] and y_pred:dtype() ~= "float64"
    losses = -chances:maximum(is_short and 2 ^ -23 or 2 ^ -52):log()
  elseif classes then
    reading.expect_probabilities(counted, scores, classes, true)
    losses = -scores:log_softmax(-1):pick(labels)
  else
    losses = ops.where(labels, -scores, scores):softplus()
  end
  return losses, labels, kept, counted
end

return reading
