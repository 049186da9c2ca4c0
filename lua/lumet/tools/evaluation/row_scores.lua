---How badly each row fares under a metric. The script and the first rows decide how to tell.
local GroupStates = require("lumet.tools.evaluation.groups")
local classification = require("lumet.families.classification")
local columns = require("lumet.columns")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local hints = require("lumet.runtime.hints")
local rows = require("lumet.tools.evaluation.rows")
local text = require("lumet.tools.report.text")

local ops = core.methods

local MAIN_FIELDS = { "value", "score", "f1" }

---@class lumet.RowScores
---@field value lumet.Tensor
---@field counts lumet.Tensor A mask of the rows that have a score and a weight.
---@field wrong lumet.Tensor? How wrong a classifier's decision is. It ranks before `value`.
---@field predicted lumet.Tensor? The class that scored highest.

---@class lumet.RowScorer
---@field measure string What the values are.
---@field sign integer 1 if high values are bad, and otherwise -1.
---@field score fun(inputs: lumet.Inputs, predictions: string): lumet.RowScores

---@param values lumet.Tensor With a row for each sample.
---@param ... lumet.Tensor? Weights and masks.
---@return lumet.RowScores
local function row_means(values, ...)
  local weights = core.full({ values:shape() }, 1)
  for i = 1, select("#", ...) do
    local factor = select(i, ...)
    weights = factor and weights * core.line_up(factor, values) or weights
  end
  local totals = ops.where(weights, values * weights, 0):reshape(#values, -1):sum(1)
  weights = weights:reshape(#values, -1):sum(1)
  return { value = totals / weights, counts = weights:ne(0) }
end

---For the short form, whose `update` gives each row's value.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string
---@return lumet.RowScores? # Nothing from a loss that gives one value for its batch.
local function own_values(instance, inputs, predictions)
  local values, mask = instance:rehearse(instance:fresh_state(), rows.batch(inputs, predictions))
  return values:ndim() > 0 and row_means(values, mask, inputs.sample_weight) or nil
end

---The script's result for each row as a data set of its own.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string
---@return any[] results With false where there is none.
local function results_alone(instance, inputs, predictions)
  local count, states, results = rows.count(inputs), GroupStates.new(instance, predictions), {}
  local function attempt(...)
    local ok, result = core.attempt(...)
    return ok and result or core.stopped() and error(result, 0) or false
  end
  errors.muted(function()
    local result_of = attempt(function()
      states:add(inputs, core.iota(count, 0), count)
      return states:results(core.full(count, 1, "int64"):totable())
    end)
    for row = 1, count do
      results[row] = result_of and attempt(result_of, row - 1)
    end
  end)
  return results
end

---@param results any[]
---@return string? field The number to rank by, if the results are named.
local function main_field(results)
  for _, result in ipairs(results) do
    local names = type(result) == "table" and text.keys(result) or {}
    for _, list in ipairs({ MAIN_FIELDS, names }) do
      for _, name in ipairs(names[1] and list or {}) do
        if type(result[name]) == "number" then
          return name
        end
      end
    end
  end
end

---@param results any[]
---@param field string?
---@param weight lumet.Tensor?
---@return lumet.RowScores
local function scores_in(results, field, weight)
  local numbers = {}
  for row, result in ipairs(results) do
    result = field and type(result) == "table" and result[field] or result
    result = type(result) == "userdata" and result:mean() or result
    numbers[row] = type(result) == "number" and result or 0 / 0
  end
  local value = core.tensor(numbers)
  local has_weight = weight and weight:ndim() > 0 and weight:reshape(#value, -1):any(1) or 1
  return { value = value, counts = value:eq(value):logical_and(has_weight) }
end

---@param instance lumet.Instance
---@param first lumet.Inputs
---@return boolean
local function is_classifier(instance, first)
  local options, y_true = instance.options, first.y_true
  return instance.definition.kinds.y_true == "labels"
    and options.task ~= nil
    and options.from_logits ~= nil
    and columns.kind(y_true) == "numbers"
    and y_true:ndim() <= 2
end

---1 less the probability of the true class. Other scores are squashed to lie between 0 and 1.
---@param instance lumet.Instance
---@param first lumet.Inputs
---@return lumet.RowScorer
local function by_miss(instance, first)
  local options = instance.options
  local function miss(batch, seen)
    local y_true, y_pred, weight = batch.y_true, batch.y_pred, batch.weight
    local read = options.threshold and classification.decide or classification.scores
    local labels, given, _, counted, classes = read(y_true, y_pred, weight, options)
    local wrong = options.threshold and labels:ne(given)
    local is_bounded = not options.from_logits and seen:min() >= 0 and seen:max() <= 1
    if classes then
      local ids, scores = classification.scores(y_true, y_pred:astype("float64"), weight, options)
      local chances = is_bounded and scores or scores:softmax()
      return 1 - chances:pick(ids), counted, wrong, scores:ndim() == 2 and scores:argmax(-1) or nil
    end
    local scores = wrong and y_pred:reshape({ labels:shape() }) or given
    local chances = options.from_logits and scores:sigmoid()
      or not (is_bounded or wrong) and ((scores - seen:mean()) / math.max(seen:std(), 1e-300)):sigmoid()
      or scores
    local misses = ops.where(labels:eq(not wrong and options.pos_label or 1), 1 - chances, chances)
    local is_class_id = wrong and not options.from_logits and scores:eq(scores:floor())
    return is_class_id and ops.where(is_class_id, wrong, misses) or misses, counted, wrong
  end
  local function score(inputs, predictions)
    local found, seen = nil, first[predictions]:flatten()
    seen = ops.concat({ seen:filter(seen:isfinite()), { 0.5 } })
    instance:rehearse(instance:fresh_state(), rows.batch(inputs, predictions), function(_, batch)
      local misses, counted, wrong, predicted = miss(batch, seen)
      found = row_means(misses, counted)
      found.wrong, found.predicted = wrong and row_means(wrong, counted).value or nil, predicted
      for name, part in pairs(found) do
        found[name] = core.deliver(part)
      end
    end)
    return found
  end
  return { measure = "miss", sign = 1, score = score }
end

---@type lumet.RowScorer
local BY_ERROR = {
  measure = "absolute error",
  sign = 1,
  score = function(inputs, predictions)
    local y_true = inputs.y_true
    local gaps = inputs[predictions]:reshape({ y_true:shape() }) - y_true
    return row_means(gaps:abs(), inputs.sample_weight)
  end,
}

---@param instance lumet.Instance One that is free to take on any state.
---@param first lumet.Inputs The first rows of the data.
---@return lumet.RowScorer
return function(instance, first)
  local sign, is_stock = instance:direction() == "higher" and -1 or 1, instance.origin.is_stock
  if first.query and instance:signature().names.query then
    local message =
      "%s scores whole queries, so it has no worst rows; for the worst queries, give %s"
    core.fail(message:format(instance.name, hints.either("--by query", 'by="query"')), "usage")
  elseif
    is_stock
    and is_classifier(instance, first)
    and (instance.options.threshold or not instance.mean)
  then
    return by_miss(instance, first)
  elseif instance.mean and own_values(instance, first, "y_pred") then
    local function score(inputs, predictions)
      return assert(own_values(instance, inputs, predictions))
    end
    return { measure = "value", sign = sign, score = score }
  end
  local results = results_alone(instance, first, "y_pred")
  local field = main_field(results)
  local tried = scores_in(results, field)
  -- On one row, a correlation or a clustering score is undefined, or one of a few conventions.
  local distinct, y_true, y_pred =
    #tried.value:filter(tried.counts):unique(), first.y_true, first.y_pred
  local are_arrays = columns.kind(y_true) == "numbers" and columns.kind(y_pred) == "numbers"
  local is_flat = are_arrays and y_true:size() == #y_true
  local is_doubtful = distinct == 0 or is_stock and is_flat and distinct <= 2
  if is_doubtful and is_classifier(instance, first) then
    return by_miss(instance, first)
  elseif is_doubtful then
    if
      not (are_arrays and y_true:size() == y_pred:size())
      or instance.definition.kinds.y_true == "labels"
    then
      local message =
        "%s means nothing for one row, so it has no worst rows; rank them by another metric, or by an expression"
      core.fail(message:format(instance.name), "usage")
    end
    return BY_ERROR
  elseif is_stock and is_flat and y_pred:size() == #y_true and sign == 1 then
    local gaps = BY_ERROR.score(first, "y_pred").value -- which is far quicker, if it is the same
    if (gaps - tried.value):abs():le(1e-6 * gaps):all() == 1 then
      return BY_ERROR
    end
  end
  local function score(inputs, predictions)
    return scores_in(results_alone(instance, inputs, predictions), field, inputs.sample_weight)
  end
  return { measure = field or "value", sign = sign, score = score }
end
