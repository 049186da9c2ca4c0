---Losses over a class axis, where y_true holds class ids or a distribution for each sample.
local ambiguity = require("lumet.families.classification.ambiguity")
local binary = require("lumet.families.losses.binary")
local checks = require("lumet.families.losses.checks")
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local targets = require("lumet.families.classification.targets")

local align, ops = classification.align, core.methods
local logsumexp, ndim, negative, pick = ops.logsumexp, ops.ndim, ops.negative, ops.pick

---@class lumet.CategoricalOptions
---@field axis integer
---@field from_logits? boolean
---@field log_input? boolean
---@field label_smoothing? number
---@field log_floor? number
---@field ignore_index? integer

---@class lumet.CategoricalLosses
local categorical = {}

---Checks class ids, and puts 0 in place of the bad ones that do not count.
---@param counted lumet.Tensor?
---@param ids lumet.Tensor
---@param classes integer
---@param option string The option that would leave a label out.
---@return lumet.Tensor
function categorical.class_ids(counted, ids, classes, option)
  local safe = targets.safe_ids(ids, classes)
  if not rawequal(safe, ids) then
    targets.expect_class_ids(counted, ids, classes, nil, option)
  end
  return safe
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.CategoricalOptions
---@return lumet.Tensor labels
---@return lumet.Tensor scores
---@return lumet.Tensor? kept
---@return lumet.Tensor? counted
local function arrange(y_true, y_pred, weight, options)
  local labels, scores, classes = align(y_true, y_pred, options.axis)
  if not classes and scores:ndim() < 2 then
    core.fail(
      "y_pred needs a score for each class; for one score a sample, use a binary loss such as binary_cross_entropy",
      "shape"
    )
  end
  local ids, kept, counted, are_safe = targets.read(labels, classes, not classes, weight, options)
  return classes and not are_safe and targets.safe_ids(ids, classes) or labels,
    scores,
    kept,
    counted
end

---Puts the classes last, and checks the labels. If `options` has `from_logits` and it is false,
---also checks that y_pred holds probabilities.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.CategoricalOptions
---@return lumet.Tensor labels Class ids that are safe to `pick`, or distributions.
---@return lumet.Tensor scores
---@return lumet.Tensor? kept A mask without the labels that `ignore_index` names.
---@return lumet.Tensor? counted That mask, without what has weight 0.
function categorical.classes(y_true, y_pred, weight, options)
  if not (y_true and y_pred) then
    checks.expect_both(y_true, y_pred)
  elseif ndim(y_pred) > 2 then
    ambiguity.expect_one_class_axis(y_true, y_pred, options)
  end
  local labels, scores, kept, counted = arrange(y_true, y_pred, weight, options)
  if options.log_input then
    checks.expect(
      counted,
      scores:le(0),
      "y_pred is %s, which is not a log-probability; for logits, set from_logits=true",
      scores
    )
  elseif options.from_logits == false then
    classification.expect_probabilities(counted, scores, nil, false)
    targets.expect_sums_of_one(
      counted,
      scores,
      "the classes of y_pred add up to %s, not 1; for logits, set from_logits=true, or name the class axis with the option `axis`"
    )
  end
  return labels, scores, kept, counted
end

---Labels in the shape of the scores.
---@param labels lumet.Tensor
---@param scores lumet.Tensor
---@return lumet.Tensor
function categorical.distributions(labels, scores)
  return labels:ndim() < scores:ndim() and labels:one_hot(scores:size(-1)) or labels
end

---Each sample's entry of `values`, which has a class axis; for a distribution, the expected one.
---@param labels lumet.Tensor
---@param values lumet.Tensor Its other axes may have length 1.
---@return lumet.Tensor
function categorical.of_true_class(labels, values)
  if labels:ndim() == values:ndim() then
    return checks.scaled(labels, values):sum(-1)
  end
  return values:take_along_axis(labels:expand_dims(-1), -1):squeeze(-1)
end

---@param scores lumet.Tensor
---@param options lumet.CategoricalOptions
---@param ids lumet.Tensor? To take the logarithm of these classes alone.
---@return lumet.Tensor
local function log_probabilities(scores, options, ids)
  local chosen = ids and pick(scores, ids) or scores
  if options.from_logits then
    return ids and chosen - logsumexp(scores, -1) or scores:log_softmax(-1)
  elseif options.log_input then
    return chosen
  end
  return chosen:log():maximum(options.log_floor or -math.huge)
end

---The sum over classes of `target * factor * cost(log(p))`, with the targets smoothed.
---@param labels lumet.Tensor As `classes` gives them.
---@param scores lumet.Tensor
---@param options lumet.CategoricalOptions
---@param cost fun(log_p: lumet.Tensor): lumet.Tensor
---@param factors? number|lumet.Tensor As `by_column` gives them.
---@return lumet.Tensor
function categorical.expected_cost(labels, scores, options, cost, factors)
  local smoothing = options.label_smoothing or 0
  if factors and type(factors) == "number" then
    return factors * categorical.expected_cost(labels, scores, options, cost)
  end
  ---@cast factors lumet.Tensor?
  if ndim(labels) < ndim(scores) then
    local is_difference = cost == negative and options.from_logits -- -(a - b) is b - a
    local costs = is_difference and logsumexp(scores, -1) - pick(scores, labels)
      or cost(log_probabilities(scores, options, labels))
    costs = factors and checks.scaled(categorical.of_true_class(labels, factors), costs) or costs
    if smoothing == 0 then
      return costs
    end
    local of_each = is_difference and not factors and logsumexp(scores, -1) - scores:mean(-1)
      or checks.scaled(factors or 1, cost(log_probabilities(scores, options))):mean(-1)
    return checks.scaled(1 - smoothing, costs) + smoothing * of_each
  end
  local wanted, costs = labels, cost(log_probabilities(scores, options))
  if smoothing > 0 then
    wanted = wanted:astype(costs:dtype()) * (1 - smoothing) + smoothing / scores:size(-1)
  end
  return categorical.of_true_class(factors and wanted * factors or wanted, costs)
end

---The true class's score, and a mask of that class, for labels that each name one class.
---@param labels lumet.Tensor As `classes` gives them.
---@param scores lumet.Tensor
---@param counted lumet.Tensor?
---@return lumet.Tensor score
---@return lumet.Tensor is_true
function categorical.true_scores(labels, scores, counted)
  if labels:ndim() == scores:ndim() then
    checks.expect(
      counted,
      labels:eq(labels:floor()),
      "y_true is %s, but a margin needs class ids or one-hot rows",
      labels
    )
  end
  return categorical.of_true_class(labels, scores), categorical.distributions(labels, scores)
end

---How far each prediction is on the right side: `sign * score`, or where y_pred has one more
---axis, the true class's score less the best other one.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.CategoricalOptions
---@return lumet.Tensor margins
---@return lumet.Tensor? kept
function categorical.margins(y_true, y_pred, weight, options)
  checks.expect_both(y_true, y_pred)
  if y_pred:ndim() <= y_true:ndim() then
    core.expect_same_shape(y_true, y_pred)
    local kept, counted = checks.masks(y_true, weight, options.ignore_index)
    return binary.signs(y_true, counted) * y_pred, kept
  end
  local labels, scores, kept, counted = categorical.classes(y_true, y_pred, weight, options)
  local score, is_true = categorical.true_scores(labels, scores, counted)
  return score - ops.where(is_true, -math.huge, scores):max(-1), kept
end

return categorical
