---The state behind `lumet.classification.curves`: all scores, or with `bins` their histogram.
---Either way it comes back as the sorted positives and negatives of each column.
local SortedScores = require("lumet.families.classification.sorted_scores")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local shapes = require("lumet.families.classification.shapes")

local ops = core.methods

local store = {}

---@param self lumet.Metric
function store.reset(self)
  self.columns = shapes.columns()
  if self.options.bins then
    self.histogram = accumulators.Counts()
  else
    self.scores, self.truths = accumulators.List(), accumulators.List()
  end
end

---Which of several columns each label is in.
---@param labels lumet.Tensor
---@param columns integer
---@return lumet.Tensor
local function is_each_class(labels, columns)
  local shape = { labels:shape() }
  shape[#shape + 1] = columns
  return labels:expand_dims(-1):eq(core.iota(shape, #shape - 1))
end

---@param self lumet.Metric
---@param truths lumet.Tensor
---@param scores lumet.Tensor
---@param counted lumet.Tensor?
---@param columns integer?
local function add_to_bins(self, truths, scores, counted, columns)
  local bins, chances = self.options.bins, scores:astype("float64")
  chances = self.options.from_logits and chances:sigmoid() or chances
  local cells = (chances * bins):floor():minimum(bins - 1)
  if columns then
    cells = cells + bins * core.iota({ scores:shape() }, scores:ndim() - 1)
    truths = truths:ndim() < scores:ndim() and is_each_class(truths, columns) or truths
  end
  self.histogram:add_pairs(cells, truths, counted)
end

---@param self lumet.Metric
---@param truths lumet.Tensor A mask in the scores' shape, or class ids without their last axis.
---@param scores lumet.Tensor
---@param counted lumet.Tensor?
---@param columns integer? The length of the last axis of `scores`, if its entries are kept apart.
function store.add(self, truths, scores, counted, columns)
  shapes.add_columns(self.columns, columns or 1)
  if self.histogram then
    return add_to_bins(self, truths, scores, counted, columns)
  end
  local weights = counted and counted * core.full({ truths:shape() }, 1)
  if columns and truths:ndim() == scores:ndim() then
    -- Each label has its own weight, so that is kept, with the sign for the truth.
    local signed = ops.where(truths, 1, -1) * (weights or 1)
    self.scores:add(scores:reshape(-1, columns))
    self.truths:add(signed:reshape(-1, columns))
  else
    weights = weights and weights:flatten()
    self.scores:add(columns and scores:reshape(-1, columns) or scores:flatten(), weights)
    self.truths:add(truths:flatten(), weights and weights:gt(0))
  end
end

---@param list lumet.List
---@return lumet.Tensor? weights Absent if all are 1, since sorting is then much faster.
local function uneven_weights(list)
  local weights = list:weights()
  return weights:ne(1):any() == 1 and weights or nil
end

---@param x lumet.Tensor
---@param columns integer|lumet.Tensor
---@return lumet.Tensor
local function flat_columns(x, columns)
  return x:take(columns, 1):flatten()
end

---The positives and negatives of one column, or of several together.
---@alias lumet.Splitter fun(columns: integer|lumet.Tensor): lumet.SortedScores, lumet.SortedScores

---@param self lumet.Metric
---@param columns integer
---@return lumet.Splitter
local function split_histogram(self, columns)
  local bins = self.options.bins
  local cells, edges = self.histogram:value(columns * bins, 2), core.iota(bins, 0) / bins
  cells = cells:reshape(columns, bins, 2)
  return function(chosen)
    local counts = cells:take(chosen, 0):reshape(-1, bins, 2):sum(0):transpose()
    return SortedScores.new(edges, counts[1], counts[1]),
      SortedScores.new(edges, counts[0], counts[0])
  end
end

---@param self lumet.Metric
---@return lumet.Splitter
local function split_rows(self)
  local scores, truths, weights =
    self.scores:value(), self.truths:value(), uneven_weights(self.scores)
  return function(chosen)
    local values, yes, no, each = scores, truths, nil, weights
    if truths:ndim() > 1 then
      local signed = flat_columns(truths, chosen)
      values, yes, no, each = flat_columns(scores, chosen), signed:gt(0), signed:lt(0), signed:abs()
    elseif scores:ndim() > 1 then
      local ids = ops.reshape(chosen, 1, -1)
      values, yes = flat_columns(scores, chosen), truths:expand_dims(1):eq(ids):flatten()
      each = weights and (weights:expand_dims(1) * core.full({ ids:shape() }, 1)):flatten()
    end
    return SortedScores.new(values, each, yes),
      SortedScores.new(values, each, no or yes:logical_not())
  end
end

---@param self lumet.Metric
---@return lumet.Splitter split
---@return integer columns
function store.splitter(self)
  local columns = math.max(1, shapes.count_columns(self.columns))
  return self.histogram and split_histogram(self, columns) or split_rows(self), columns
end

---The scores that the samples of one class have in each column.
---@param self lumet.Metric
---@param class integer
---@return fun(column: integer): lumet.SortedScores
function store.of_class(self, class)
  local belongs, weights = self.truths:value():eq(class), uneven_weights(self.scores)
  local scores = self.scores:value():filter(belongs)
  weights = weights and weights:filter(belongs)
  return function(column)
    return SortedScores.new(scores:take(column, 1), weights, core.full(#scores, 1, "bool"))
  end
end

return store
