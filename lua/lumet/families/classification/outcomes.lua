---`lumet.classification.outcomes`: the true and false positives and negatives of each class.
---The functions take a script's `self`, and keep their accumulators in it.
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local makers = require("lumet.tensor.constructors")
local notes = require("lumet.runtime.notes")
local options_of = require("lumet.runtime.scripts.options")
local reading = require("lumet.families.classification.reading")
local scales = require("lumet.tensor.scales")
local settings = require("lumet.families.classification.settings")
local shapes = require("lumet.families.classification.shapes")
local suggest = require("lumet.runtime.suggest")

local ops, undefined = core.methods, package.loaded["lumet.init"].undefined
local decide, optional = reading.decide, options_of.optional

---Weighted counts: each a number, or a tensor with one for each class or sample.
---@alias lumet.OutcomeCounts { tp: any, fp: any, fn: any, tn: any }

---A score, as its numerator and denominator.
---@alias lumet.Ratio fun(counts: lumet.OutcomeCounts, options: table<string, any>): any, any

local AVERAGES = { "binary", "micro", "macro", "weighted", "samples", "none" }
local IS_ONE_NUMBER = { micro = true, macro = true, weighted = true }
local CHOOSE_AN_AVERAGE = "set average to macro, micro, weighted or none"

---Up to this many, a confusion matrix is the quickest count. With more, its size would tell.
local FEW_CLASSES = 64

---A batch with a greater class id is counted by hashing, so that memory goes by the number of classes.
local GREATEST_DENSE_ID = 2 ^ 16

---@class lumet.Outcomes
local outcomes = {}

---The defaults of a score that can be averaged over classes, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function outcomes.options(more)
  local defaults =
    { average = "binary", pos_label = 1, labels = optional, zero_division = optional }
  return settings.options(settings.extended(defaults, more))
end

---A script without the option `average` is binary if it has `pos_label`.
---@param options lumet.ClassificationOptions
---@return string
local function average_of(options)
  return options.average or (options.pos_label and "binary" or "none")
end

---@param options lumet.ClassificationOptions
---@return string?
local function find_conflict(options)
  local average, multilabel = average_of(options), options.task == "multilabel"
  if average == "samples" and not multilabel then
    return "average=samples needs task=multilabel"
  elseif average ~= "binary" then
    return (options.pos_label or 1) ~= 1
        and "pos_label is for average=binary; to choose among more classes, set labels"
      or nil
  elseif multilabel and options.average then
    return "with task=multilabel, " .. CHOOSE_AN_AVERAGE
  elseif options.labels or options.pos_label > 1 then
    return "the classes of a binary score are 0 and 1"
      .. (
        options.average
          and "; to score class 2 of many, set average=macro, labels={2}, and if there are just two, list them as classes"
        or ""
      )
  end
end

---Checks the options, and makes the state.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule> For the script's own options.
function outcomes.reset(self, rules)
  local options = self.options
  settings.check_options(options, settings.extended({ average = AVERAGES }, rules))
  local average, conflict = average_of(options), find_conflict(options)
  if conflict then
    core.fail(conflict, "usage")
  elseif average == "samples" then
    self.sample_scores = accumulators.Mean()
  elseif average == "binary" then
    self.binary_cells = accumulators.Counts()
  elseif options.task == "multilabel" then
    self.label_cells = accumulators.Counts()
  else
    self.few_classes = accumulators.Counts()
    self.by_label, self.by_prediction = accumulators.Counts(), accumulators.Counts()
  end
  if self.label_cells or average == "none" then
    self.columns = shapes.columns()
  end
end

---Like `reset`, but to keep the whole confusion matrix, for `matrix`.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule>
function outcomes.reset_matrix(self, rules)
  settings.check_options(
    self.options,
    settings.extended({ task = settings.ONE_LABEL_TASKS }, rules)
  )
  self.matrix_cells, self.columns = accumulators.Counts(), shapes.columns()
end

---Counts by place in the option `labels`, so that large ids cost nothing.
---@param self lumet.Metric
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param counted lumet.Tensor?
local function add_listed(self, labels, predicted, counted)
  local listed = core.tensor(self.options.labels)
  local order = listed:argsort()
  local function place_of(ids)
    local places = order:take(listed:take(order):searchsorted(ids):minimum(#order - 1))
    return ops.where(listed:take(places):eq(ids), places, #order)
  end
  self.listed_cells = self.listed_cells or accumulators.Counts()
  self.listed_cells:add_pairs(place_of(labels), place_of(predicted), counted)
end

---@param self lumet.Metric
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param counted lumet.Tensor?
---@param classes integer?
local function add_binary(self, labels, predicted, counted, classes)
  local advice = self.options.average
      and "average=binary is for classes 0 and 1; " .. CHOOSE_AN_AVERAGE
    or "this score is for classes 0 and 1"
  if not classes then
    shapes.expect(counted, labels:le(1), "y_true is %s, but " .. advice, labels)
    shapes.expect(counted, predicted:le(1), "y_pred is %s, but " .. advice, predicted)
  elseif classes > 2 then
    core.fail(("y_pred has %d classes, but %s"):format(classes, advice), "shape")
  end
  self.binary_cells:add_pairs(labels, predicted, counted)
end

---@param self lumet.Metric
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param kept lumet.Tensor?
---@param weight lumet.Tensor?
---@param ratio lumet.Ratio
local function add_samples(self, labels, predicted, kept, weight, ratio)
  local options, cells = self.options, 2 * labels + predicted
  cells = kept and ops.where(kept, cells, -1) or cells
  cells = options.labels and cells:take(options.labels, -1) or cells
  local counts = {}
  for i, name in ipairs({ "tn", "fp", "fn", "tp" }) do
    counts[name] = cells:eq(i - 1):sum(-1)
  end
  local numerator, denominator = ratio(counts, options)
  local scores = settings.divide(numerator, denominator, options)
  self.sample_scores:add(scores, weight, scores:eq(scores):logical_and(cells:ge(0):any(-1)))
end

---@param ids lumet.Tensor
---@return boolean
local function has_large_id(ids)
  return not notes.stand_ins
    and core.within(ids, 0, GREATEST_DENSE_ID) ~= true
    and ids:gt(GREATEST_DENSE_ID):any() == 1
end

---@param self lumet.Metric
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param counted lumet.Tensor?
local function add_sparse(self, labels, predicted, counted)
  local correct = predicted:eq(labels)
  local marks = ops.stack({ correct:logical_not(), correct }, -1)
  for field, ids in pairs({ sparse_by_label = labels, sparse_by_prediction = predicted }) do
    self[field] = self[field] or accumulators.By(accumulators.Sum, { axis = 0 })
    self[field]:add(ids, marks, counted)
  end
end

---Adds up each label's column, which is many times quicker than counting its elements one by one.
---@param cells lumet.Counts
---@param labels lumet.Tensor
---@param predicted lumet.Tensor
---@param counted lumet.Tensor?
local function add_columns(cells, labels, predicted, counted)
  local columns, leading = labels:size(-1), core.iota(labels:ndim() - 1, 0):totable()
  local kinds, positions = 2 * labels + predicted, core.iota(columns, 0)
  for kind = 0, 3 do
    local found = counted and ops.where(kinds:eq(kind), counted, 0) or kinds:eq(kind)
    cells:add_pairs(positions, core.full(columns, kind, "int64"), found:sum(leading))
  end
end

---Counts a batch.
---@param self lumet.Metric
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param ratio? lumet.Ratio Needed only for `average=samples`.
function outcomes.add(self, y_true, y_pred, weight, ratio)
  local options = self.options
  local labels, predicted, kept, counted, classes = decide(y_true, y_pred, weight, options)
  local few_classes = self.few_classes
  if few_classes and classes and classes <= FEW_CLASSES then
    few_classes:add_pairs(labels, predicted, counted)
    if IS_ONE_NUMBER[options.average] then
      return -- it has no `columns`, and a missing field is slow to look for
    end
  elseif self.by_label and not classes and (has_large_id(labels) or has_large_id(predicted)) then
    add_sparse(self, labels, predicted, counted)
  elseif self.by_label then
    local correct = predicted:eq(labels)
    self.by_label:add_pairs(labels, correct, counted)
    self.by_prediction:add_pairs(predicted, correct, counted)
  elseif self.matrix_cells and options.labels then
    add_listed(self, labels, predicted, counted)
  elseif self.matrix_cells then
    self.matrix_cells:add_pairs(labels, predicted, counted)
  elseif self.binary_cells then
    add_binary(self, labels, predicted, counted, classes)
  elseif self.label_cells then
    classes = labels:size(-1)
    add_columns(self.label_cells, labels, predicted, counted)
  else
    add_samples(self, labels, predicted, kept, weight, ratio --[[@as lumet.Ratio]])
  end
  if classes and self.columns then
    shapes.add_columns(self.columns, classes)
  end
end

---@param counts lumet.OutcomeCounts
---@param change fun(count: lumet.Tensor, ...): any
---@return lumet.OutcomeCounts
local function mapped(counts, change, ...)
  local changed = {}
  for name, count in pairs(counts) do
    changed[name] = change(count, ...)
  end
  return changed
end

---@param self lumet.Metric
---@return integer classes How many there are, even if no sample is of them.
local function least_classes(self)
  local owner = options_of.owners[self.options]
  local named = owner and owner.labels.numbering and #owner.labels.numbering.names or 0
  return math.max(2, named, shapes.count_columns(self.columns))
end

---@param cells any A `lumet.Counts` of pairs.
---@param least integer
---@return lumet.Tensor
local function squared(cells, least)
  local size = math.max(cells:value(least, least):shape())
  return cells:value(size, size)
end

---The confusion matrix so far, by class id or in the order of the option `labels`.
---@param self lumet.Metric
---@return lumet.Tensor
function outcomes.matrix(self)
  local labels = self.options.labels
  if not labels then
    return squared(self.matrix_cells, least_classes(self))
  end
  local matrix = squared(self.listed_cells or accumulators.Counts(), #labels)
  matrix = matrix:slice(0, 0, #labels):slice(1, 0, #labels)
  if self.matrix_cells:value(1, 1):any() == 1 then -- a stored state may have them by id
    matrix = matrix
      + squared(self.matrix_cells, ops.max(labels) + 1):take(labels, 0):take(labels, 1)
  end
  return matrix
end

---Each class's mistakes and hits, as two columns, in all the ways that they were counted.
---@param self lumet.Metric
---@param side "by_label"|"by_prediction"
---@return lumet.Tensor ids One may come more than once.
---@return lumet.Tensor cells
local function entries_of(self, side)
  local matrix, dense = squared(self.few_classes, 1), self[side]:value(least_classes(self), 2)
  local mistakes = (matrix * (1 - makers.eye(#matrix))):sum(side == "by_label" and 1 or 0)
  local ids = { core.iota(#matrix, 0), core.iota(#dense, 0) }
  local cells = { ops.stack({ mistakes, matrix:diagonal() }, 1), dense }
  if self["sparse_" .. side] then
    ids[3], cells[3] = self["sparse_" .. side]:value()
  end
  return ops.concat(ids), ops.concat(cells)
end

---@param self lumet.Metric
---@param has_gaps boolean? Whether ids that do not occur may be left out.
---@return lumet.OutcomeCounts counts
---@return lumet.Tensor ids The class of each entry, ascending.
local function count_each_class(self, has_gaps)
  if self.label_cells then
    local cells = self.label_cells:value(shapes.count_columns(self.columns), 4):transpose()
    return { tn = cells[0], fp = cells[1], fn = cells[2], tp = cells[3] },
      core.iota(cells:size(1), 0)
  end
  local true_ids, by_label = entries_of(self, "by_label")
  local predicted_ids, by_prediction = entries_of(self, "by_prediction")
  local ids =
    ops.concat({ true_ids, predicted_ids, core.tensor(self.options.labels or {}, "int64") })
  ids = has_gaps and ids:unique() or core.iota(ids:max() + 1, 0)
  by_label = by_label:segment_sum(ids:searchsorted(true_ids), #ids)
  local tp, fn = by_label:take(1, 1), by_label:take(0, 1)
  local fp = by_prediction:take(0, 1):segment_sum(ids:searchsorted(predicted_ids), #ids)
  return { tp = tp, fp = fp, fn = fn, tn = ((tp + fn):sum() - (tp + fn) - fp):maximum(0) }, ids
end

---The counts so far: numbers for `average=binary`, and else tensors by class id, or in the order
---of the option `labels`. It gives nothing if no sample has counted.
---@param self lumet.Metric
---@param has_gaps boolean? Whether class ids that do not occur may be left out, to save memory.
---@return lumet.OutcomeCounts? counts
---@return lumet.Tensor? averaged A mask of the classes that a mean is over.
function outcomes.counts(self, has_gaps)
  local options = self.options
  if self.binary_cells then
    local cells = self.binary_cells:value(2, 2)
    local yes, no = options.pos_label, 1 - options.pos_label
    local counts =
      { tp = cells[yes][yes], fp = cells[no][yes], fn = cells[yes][no], tn = cells[no][no] }
    return cells:sum() > 0 and counts or nil
  end
  local counts, ids = count_each_class(self, has_gaps or options.labels ~= nil)
  local occurs = (counts.tp + counts.fp + counts.fn):gt(0)
  if occurs:logical_or(counts.tn):any() == 0 then
    return nil
  elseif options.labels then
    return mapped(
      counts,
      ops.take,
      self.label_cells and options.labels or ids:searchsorted(options.labels),
      0
    ),
      core.full(#options.labels, 1, "bool")
  elseif self.label_cells then
    return counts, occurs:logical_or(counts.tn)
  end
  return counts, occurs:logical_and(ids:ne(options.ignore_index or -1))
end

---The counts added up over the classes that a mean is over.
---@param counts lumet.OutcomeCounts
---@param averaged lumet.Tensor
---@return lumet.OutcomeCounts
function outcomes.pooled(counts, averaged)
  return mapped(mapped(counts, ops.filter, averaged), ops.sum)
end

---@param self lumet.Metric
---@param ratio lumet.Ratio
---@param average? string
---@return number|lumet.Tensor
local function average_ratio(self, ratio, average)
  local options = self.options
  average = average or average_of(options)
  if average == "samples" then
    local mean = self.sample_scores:value()
    return mean == mean and mean or undefined("no sample that counts has a score")
  end
  local counts, averaged = outcomes.counts(self, average ~= "none")
  if not counts then
    return undefined(settings.NOTHING_COUNTED)
  end
  ---@cast averaged lumet.Tensor
  local numerator, denominator =
    ratio(average == "micro" and outcomes.pooled(counts, averaged) or counts, options)
  local score = settings.divide(numerator, denominator, options)
  if average == "macro" or average == "weighted" then
    local defined = averaged:logical_and(score:eq(score))
    local support = (counts.tp + counts.fn):filter(defined)
    local shares = average == "weighted" and support:sum() > 0 and support or support:ge(0)
    score = (score:filter(defined) * shares):sum() / shares:sum()
  end
  return score == score and score or undefined("it is 0/0, and zero_division is nan")
end

---A ratio of the counts, averaged over the classes as the option `average` says, or this argument.
---@type fun(self: lumet.Metric, ratio: lumet.Ratio, average?: string): any
outcomes.average = core.public("average", average_ratio)

---Scores of the counts by name, each as its numerator and denominator.
---@type table<string, lumet.Ratio>
outcomes.ratios = {
  accuracy = function(c)
    return c.tp + c.tn, c.tp + c.fp + c.fn + c.tn
  end,
  balanced_accuracy = function(c)
    return c.tp / (c.tp + c.fn) + c.tn / (c.tn + c.fp), 2
  end,
  f1 = function(c)
    return 2 * c.tp, 2 * c.tp + c.fp + c.fn
  end,
  jaccard = function(c)
    return c.tp, c.tp + c.fp + c.fn
  end,
  matthews = function(c)
    local unit = scales.unit(c.tp + c.fp + c.fn + c.tn)
    local tp, fp, fn, tn = c.tp / unit, c.fp / unit, c.fn / unit, c.tn / unit
    return tp * tn - fp * fn, ops.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
  end,
  precision = function(c)
    return c.tp, c.tp + c.fp
  end,
  recall = function(c)
    return c.tp, c.tp + c.fn
  end,
  specificity = function(c)
    return c.tn, c.tn + c.fp
  end,
  youden = function(c)
    return c.tp / (c.tp + c.fn) - c.fp / (c.tn + c.fp), 1
  end,
}

---The rule for an option that names one of `ratios`.
outcomes.ratio_names = suggest.names(outcomes.ratios)

return outcomes
