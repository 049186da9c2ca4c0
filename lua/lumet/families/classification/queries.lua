---`lumet.classification.queries`: scores of rankings, averaged over queries.
---The functions take a script's `self`, and keep their accumulators in it.
local RankedItems = require("lumet.families.classification.ranked_items")
local RankedRows = require("lumet.families.classification.ranked_rows")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local options_of = require("lumet.runtime.scripts.options")
local settings = require("lumet.families.classification.settings")
local shapes = require("lumet.families.classification.shapes")

local ops, undefined = core.methods, package.loaded["lumet.init"].undefined

---Each query's score, or row of scores, as a numerator and a denominator that is 0 where it has none.
---@alias lumet.QueryScore fun(items: lumet.RankedItems, options: table<string, any>): any, any

local WEIGHTS_ARE_FOR_QUERIES = "weights are for queries, not items; "

---@class lumet.Queries
local queries = {}

---The defaults of a ranking score, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function queries.options(more)
  local defaults = settings.extended({ ignore_index = options_of.optional }, more)
  options_of.implied_inputs[defaults] = { y_true = "numbers", y_pred = "numbers", query = "labels" }
  return defaults
end

---Checks the options, and makes the state.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule> For the script's own options.
---@param has_rows? boolean Whether each query has a row of scores.
function queries.reset(self, rules, has_rows)
  settings.check_options(self.options, settings.extended({ k = "count" }, rules))
  self.query_scores = accumulators.Mean(has_rows and { axis = 0 } or nil)
  self.items = {}
  for _, name in ipairs({ "relevance", "scores", "ids", "name_bytes", "name_lengths" }) do
    self.items[name] = accumulators.List()
  end
end

---Text is kept as bytes, so that the state is still only accumulators.
---@param items table<string, lumet.List>
---@param names string[]
---@param weight lumet.Tensor?
local function add_names(items, names, weight)
  if weight then
    local kept = {}
    for i, counts in ipairs(weight:ne(0):totable()) do
      kept[#kept + 1] = counts ~= 0 and names[i] or nil
    end
    names = kept
  end
  local lengths, text = {}, table.concat(names)
  for i, name in ipairs(names) do
    lengths[i] = #name
  end
  local bytes = core.buffer(#text)
  for i = 1, #text do
    bytes[i - 1] = text:byte(i)
  end
  items.name_bytes:add(bytes:astype("uint8"))
  items.name_lengths:add(lengths)
end

---@param items table<string, lumet.List>
---@return lumet.Tensor ids The same for equal names.
local function number_names(items)
  local bytes, ids, known, count, at = items.name_bytes:value():totable(), {}, {}, 0, 1
  for i, length in ipairs(items.name_lengths:value():totable()) do
    local name = table.concat(bytes, " ", at, at + length - 1)
    if not known[name] then
      known[name], count = count, count + 1
    end
    ids[i], at = known[name], at + length
  end
  return core.tensor(ids)
end

---Keeps items, since more of their query may come in any later batch.
---@param items table<string, lumet.List>
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param query any
local function add_items(items, y_true, y_pred, weight, query)
  local is_text = type(query) == "table"
  if
    not is_text and type(query) ~= "userdata"
    or #query ~= #y_true
    or (is_text and 1 or query:size() / #query) ~= 1
  then
    core.fail(("`query` needs one id or name for each of the %d rows"):format(#y_true), "shape")
  elseif #(is_text and items.ids or items.name_lengths):value() > 0 then
    core.fail("`query` has been both numbers and text; use one kind throughout")
  elseif is_text then
    add_names(items, query, weight)
  else
    local ids = query:flatten()
    shapes.expect(weight, ids:eq(ids), "query is %s; drop such rows", ids)
    items.ids:add(ids, weight)
  end
  items.relevance:add(y_true:flatten(), weight)
  items.scores:add(y_pred:flatten(), weight)
end

---@param score lumet.QueryScore
---@param items lumet.RankedItems
---@param options table<string, any>
---@return lumet.Tensor values
---@return lumet.Tensor has_score
local function score_items(score, items, options)
  local numerator, denominator = score(items, options)
  local values = settings.divide(numerator, denominator, options)
  local has_score = values:eq(values):logical_or(ops.ne(denominator, 0))
  return values, values:ndim() > 1 and has_score:any(1) or has_score
end

---@param self lumet.Metric
---@param score lumet.QueryScore
---@param relevance lumet.Tensor
---@param scores lumet.Tensor
---@param query lumet.Tensor
---@param count integer
---@return lumet.Tensor values One for each query.
---@return lumet.Tensor counted A mask of the queries that have items and a score.
local function score_queries(self, score, relevance, scores, query, count)
  local options = self.options
  if options.ignore_index then
    local kept = relevance:ne(options.ignore_index)
    relevance, scores, query = relevance:filter(kept), scores:filter(kept), query:filter(kept)
  end
  local values, has_score =
    score_items(score, RankedItems.new(relevance, scores, query, count), options)
  return values, query:bincount(nil, count):logical_and(has_score)
end

---Scores each row as if it had no ties, which is far quicker, and then again those that have.
---@param self lumet.Metric
---@param score lumet.QueryScore
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor values
---@return lumet.Tensor counted
local function score_rows(self, score, y_true, y_pred)
  local kept = self.options.ignore_index and y_true:ne(self.options.ignore_index)
  local items = RankedRows.new(y_true, y_pred, kept)
  local values, counted = score_items(score, items, self.options)
  local has_tie = items:ties() or core.full(#y_true, 0)
  counted = kept and counted:logical_and(kept:any(1)) or counted
  for _, each in ipairs({ values, counted, has_tie }) do
    core.own(each)
  end
  core.flush() -- so that those share their passes with the checks
  if has_tie:any() == 0 then
    return values, counted
  end
  y_true, y_pred = y_true:filter(has_tie), y_pred:filter(has_tie)
  local order, rows = y_pred:argsort(-1):flip(-1), core.iota({ y_true:shape() }, 0):flatten()
  local relevance, scores = y_true:take_along_axis(order, -1), y_pred:take_along_axis(order, -1)
  local again, counts =
    score_queries(self, score, relevance:flatten(), scores:flatten(), rows, #y_true)
  local places = has_tie:cumsum() - 1
  return ops.where(core.line_up(has_tie, values), again:take(places, 0), values),
    ops.where(has_tie, counts:take(places), counted)
end

---Scores the rows of a batch, each a query, or keeps its items if `extra.query` names theirs.
---@param self lumet.Metric
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
---@param score lumet.QueryScore
function queries.add(self, y_true, y_pred, weight, extra, score)
  core.expect_same_shape(y_true, y_pred)
  local ignore_index = self.options.ignore_index
  local by_item = y_true:size() == #y_true and extra.query ~= nil
  if not by_item and (y_true:ndim() ~= 2 or y_true:size(1) < 2) then
    local message =
      "give a row of items for each query, or one item a row with its query in the extra input `query`; "
    core.fail(message .. hints.input("query"), "shape")
  elseif weight and weight:size() ~= #weight then
    core.fail(WEIGHTS_ARE_FOR_QUERIES .. "give one weight for each row")
  end
  local counted = weight and core.line_up(weight, y_true)
  if ignore_index then
    counted = y_true:ne(ignore_index):logical_and(counted or 1)
  end
  local message =
    "y_true is %s, but relevance is finite and 0 or more; to leave an item out, set ignore_index"
  shapes.expect(counted, y_true:ge(0):logical_and(y_true:isfinite()), message, y_true)
  shapes.expect(counted, y_pred:eq(y_pred), "y_pred is %s; drop such rows", y_pred)
  if by_item then
    return add_items(self.items, y_true, y_pred, weight and weight:flatten(), extra.query)
  end
  local values, has_score = score_rows(self, score, y_true, y_pred)
  self.query_scores:add(values, weight, has_score)
end

---The weight that the items of each query share.
---@param weights lumet.Tensor
---@param query lumet.Tensor
---@param count integer
---@return lumet.Tensor
local function query_weights(weights, query, count)
  local means = query:bincount(weights, count) / query:bincount(nil, count)
  if (weights - means:take(query)):abs():gt(1e-6 * weights):any() == 1 then
    core.fail(WEIGHTS_ARE_FOR_QUERIES .. "give all the items of a query the same weight")
  end
  return means
end

---@param self lumet.Metric
---@param score lumet.QueryScore
---@return any
local function mean(self, score)
  local items, result = self.items, self.query_scores:value()
  local scores = items.scores:value()
  if #scores > 0 then
    if ops.any(ops.isnan(result)) == 0 then
      core.fail("some batches had a row for each query, and some `query`; use one form throughout")
    end
    local ids = #items.ids:value() > 0 and items.ids:value() or number_names(items)
    local distinct, by_score = ids:unique(), scores:argsort():flip()
    local query = distinct:searchsorted(ids)
    local order = by_score:take(query:take(by_score):argsort())
    local relevance = items.relevance:value():take(order)
    local values, counted =
      score_queries(self, score, relevance, scores:take(order), query:take(order), #distinct)
    local weights = query_weights(items.scores:weights(), query, #distinct):filter(counted)
    result = (values:filter(counted) * weights:reshape(values:ndim() > 1 and { -1, 1 } or -1)):sum(
      0
    ) / weights:sum()
  end
  return ops.any(ops.isnan(result)) == 0 and result or undefined("no query that counts has a score")
end

---The mean of the queries' scores.
---@type fun(self: lumet.Metric, score: lumet.QueryScore): any
queries.mean = core.public("mean", mean)

return queries
