---`lumet.classification.curves`: scores that look at every threshold.
---The functions take a script's `self`, and keep their accumulators in it.
local core = require("lumet.core")
local optional = require("lumet.runtime.scripts.options").optional
local reading = require("lumet.families.classification.reading")
local settings = require("lumet.families.classification.settings")
local store = require("lumet.families.classification.score_store")

local ops, undefined = core.methods, package.loaded["lumet.init"].undefined

---One class's score, or nothing where it has none. With `bins`, it may add how far off it can be.
---@alias lumet.Measure fun(positives: lumet.SortedScores, negatives: lumet.SortedScores, options: table<string, any>): number?, number?

---@alias lumet.CurvePoints { thresholds: lumet.Tensor, tp: lumet.Tensor, fp: lumet.Tensor, fn: lumet.Tensor, tn: lumet.Tensor }

local RULES = { average = { "macro", "micro", "weighted", "none" } }
local ROUNDING = 1e-12 -- of sums of weights
local NOTABLE_ERROR = 0.01
local MOST_LISTED = 10

---@class lumet.Curves
local curves = {}

---The defaults of a script that gives one curve, with its own added.
---@param more? table<string, any>
---@return table<string, any>
function curves.options(more)
  return settings.score_options(settings.extended({ pos_label = optional, bins = optional }, more))
end

---The defaults of a script that averages a number over the classes, with its own added.
---@param more? table<string, any>
---@return table<string, any>
function curves.average_options(more)
  return curves.options(settings.extended({ average = "macro" }, more))
end

---Checks the options, and makes the state.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule> For the script's own options.
function curves.reset(self, rules)
  local options = self.options
  settings.check_options(options, settings.extended(settings.extended({}, RULES), rules))
  if
    options.multi_class == "ovo"
    and (
      options.bins
      or options.task == "multilabel"
      or options.average == "micro"
      or options.average == "none"
    )
  then
    core.fail(
      "multi_class=ovo needs average=macro or weighted, no bins, and one label a sample",
      "usage"
    )
  end
  store.reset(self)
end

---Each class's log odds against all the others.
---@param logits lumet.Tensor
---@param classes integer
---@return lumet.Tensor
local function against_the_rest(logits, classes)
  logits = logits:astype("float64")
  if classes == 2 then -- exact however far apart the two are
    return logits - logits:flip(-1)
  end
  -- The likeliest class's chance may round to 1, so it is set against the others directly.
  local is_top = logits:argmax(-1):one_hot(classes)
  local rest = ops.where(is_top, -math.huge, logits):logsumexp(-1, true)
  local log_chances = logits:log_softmax(-1)
  return ops.where(is_top, logits - rest, log_chances - (-log_chances:exp()):log1p())
end

---Keeps a batch's scores.
---@param self lumet.Metric
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function curves.add(self, y_true, y_pred, weight)
  local options = self.options
  local labels, scores, _, counted, classes = reading.scores(y_true, y_pred, weight, options)
  if classes or options.bins then
    reading.expect_probabilities(counted, scores, classes, options.from_logits)
  end
  scores = classes and options.from_logits and against_the_rest(scores, classes) or scores
  local columns = classes or (options.task == "multilabel" and scores:size(-1) or nil)
  local chosen = options.pos_label or (classes == 2 and options.task ~= "multiclass" and 1 or nil)
  if not columns then
    store.add(self, labels:eq(chosen or 1), scores, counted)
  elseif chosen and chosen >= columns then
    core.fail(
      ("pos_label is %d, but y_pred has classes 0 to %d"):format(chosen, columns - 1),
      "shape"
    )
  elseif chosen and classes then
    store.add(self, labels:eq(chosen), scores:take(chosen, -1), counted)
  elseif chosen then
    counted = counted and counted:take(math.min(chosen, counted:size(-1) - 1), -1)
    store.add(self, labels:take(chosen, -1):eq(1), scores:take(chosen, -1), counted)
  elseif options.average or not classes then
    store.add(self, classes and labels or labels:eq(1), scores, counted, columns)
  else
    local message = "y_pred has %d classes, and a curve is for one; choose it with pos_label"
    core.fail(message:format(classes), "shape")
  end
end

---The scores so far of the positive samples, and of the negative ones. Labels are taken together.
---@param self lumet.Metric
---@return lumet.SortedScores positives
---@return lumet.SortedScores negatives
function curves.split(self)
  local split, columns = store.splitter(self)
  return split(core.iota(columns, 0))
end

---The counts when every score from a threshold up is called positive. The thresholds descend
---through the distinct scores, after one of infinity, at which nothing is.
---@param positives lumet.SortedScores
---@param negatives lumet.SortedScores
---@param options table<string, any>
---@return lumet.CurvePoints points With `from_logits`, the thresholds are probabilities.
function curves.points(positives, negatives, options)
  local scores = ops.concat({ positives.values, negatives.values }):unique()
  local function descending(first, ascending)
    return ops.concat({ core.full(1, first), ascending:flip() })
  end
  local tp, fp =
    descending(0, positives:at_least(scores)), descending(0, negatives:at_least(scores))
  scores = scores:astype("float64")
  return {
    thresholds = descending(
      math.huge,
      options.from_logits and not options.bins and scores:sigmoid() or scores
    ),
    tp = tp,
    fp = fp,
    fn = positives.total - tp,
    tn = negatives.total - fp,
  }
end

---@param positives lumet.SortedScores
---@param negatives lumet.SortedScores
---@return number nan
function curves.undefined(positives, negatives)
  if positives.total + negatives.total == 0 then
    return undefined(settings.NOTHING_COUNTED)
  end
  local missing = positives.total == 0 and "positive" or "negative"
  return undefined(("y_true has no %s sample"):format(missing))
end
curves.undefined = core.public("undefined", curves.undefined)

---@param error_bound number?
---@param options table<string, any>
local function warn_of_crowded_bins(error_bound, options)
  if options.bins and (error_bound or 0) > NOTABLE_ERROR then
    local message =
      "%sthe scores crowd into few bins, so the result may be off by %.2g; raise bins, or leave it out for an exact result"
    core.warn(message:format(core.place(), error_bound))
  end
end

---@param ids integer[]
---@param options table<string, any>
local function warn_of_left_out(ids, options)
  if #ids > 0 then
    local listed = table.concat(ids, ", ", 1, math.min(#ids, MOST_LISTED))
    core.warn(
      ("%s%s %s%s: no positive or no negative sample in y_true, so %s"):format(
        core.place(),
        options.task == "multilabel" and "label" or "class",
        listed,
        #ids > MOST_LISTED and (" and %d more"):format(#ids - MOST_LISTED) or "",
        options.average == "none" and "the score is NaN" or "left out of the mean"
      )
    )
  end
end

---@param self lumet.Metric
---@param measure lumet.Measure
---@param ids integer[]
---@return number|lumet.Tensor
local function one_against_the_rest(self, measure, ids)
  local options, split, columns = self.options, store.splitter(self)
  local each, left_out, sum, error_sum, shares = core.buffer(columns), {}, 0, 0, 0
  for id = 0, columns - 1 do
    each[id] = 0 / 0
  end
  for _, id in ipairs(ids) do
    local positives, negatives = split(id)
    local score, error_bound = measure(positives, negatives, options)
    if score then
      local share = options.average == "weighted" and positives.total or 1
      each[id], sum, shares = score, sum + share * score, shares + share
      error_sum = error_sum + share * (error_bound or 0)
    else
      left_out[#left_out + 1] = id
    end
  end
  if shares == 0 and options.average ~= "none" then
    return undefined("no class has both positive and negative samples in y_true")
  end
  warn_of_left_out(left_out, options)
  warn_of_crowded_bins(error_sum / shares, options)
  return options.average == "none" and core.tensor(each) or sum / shares
end

---@param self lumet.Metric
---@param measure lumet.Measure
---@param ids integer[]
---@return number
local function one_against_one(self, measure, ids)
  local options, present, left_out, sum, shares = self.options, {}, {}, 0, 0
  for _, id in ipairs(ids) do
    local scores_in = store.of_class(self, id)
    local class = { id = id, scores_in = scores_in, own = scores_in(id) }
    table.insert(class.own.total > 0 and present or left_out, class.own.total > 0 and class or id)
  end
  for _, class in ipairs(present) do
    for _, other in ipairs(present) do
      if other ~= class then
        local share = options.average == "weighted" and class.own.total + other.own.total or 1
        sum = sum + share * measure(class.own, other.scores_in(class.id), options)
        shares = shares + share
      end
    end
  end
  if shares == 0 then
    return undefined("y_true has fewer than two classes")
  end
  warn_of_left_out(left_out, options)
  return sum / shares
end

---@param self lumet.Metric
---@param measure lumet.Measure
---@return number|lumet.Tensor
local function average(self, measure)
  local options, split, columns = self.options, store.splitter(self)
  local ids = {}
  for id = 0, columns - 1 do
    local is_ignored = id == options.ignore_index and options.task ~= "multilabel" and columns > 1
    ids[#ids + 1] = not is_ignored and id or nil
  end
  if columns > 1 and options.average ~= "micro" then
    return (options.multi_class == "ovo" and one_against_one or one_against_the_rest)(
      self,
      measure,
      ids
    )
  end
  local positives, negatives = split(core.tensor(ids))
  local score, error_bound = measure(positives, negatives, options)
  warn_of_crowded_bins(error_bound, options)
  return score or curves.undefined(positives, negatives)
end

---A measure of each class against the rest, averaged as the option `average` says.
---@type fun(self: lumet.Metric, measure: lumet.Measure): any
curves.average = core.public("average", average)

---The greatest of `values` where `constraint` reaches `least`, or 0. NaN is never chosen.
---@param values lumet.Tensor
---@param constraint lumet.Tensor
---@param least number
---@return number
function curves.best_where(values, constraint, least)
  local allowed = constraint:ge(least - ROUNDING):logical_and(values:eq(values))
  return ops.where(allowed, values, 0):max()
end

return curves
