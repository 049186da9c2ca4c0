---The precision and recall of each query's top 1, top 2 and so on, averaged over queries.
---
---Formula: a table of `k`, `precision` and `recall`, as precision_at_k and recall_at_k give them.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: the greatest number of top items, up to 1000.
---  min_precision: give only the point with the most recall among those this precise, and of a tie
---    the greatest k. If there is none, the recall is 0.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalPrecisionRecallCurve
---  torchmetrics RetrievalRecallAtFixedPrecision: precision_recall_by_k(min_precision=0)
---Differences: torchmetrics calls k max_k, and by default takes it from the longest query.
local lumet = require("lumet")

local queries = lumet.classification.queries

local PrecisionRecallByK = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({
    k = 10,
    min_precision = lumet.optional,
    zero_division = lumet.optional,
  }),
})

---The precisions, and then the recalls.
---@type lumet.QueryScore
local function both_by_k(items, options)
  local top, found = items:top(options.k), {}
  for k = 1, options.k do
    found[k] = top:sum(top.relevant * top:in_top(k))
  end
  local hits, relevant = lumet.stack(found, 1), items:count_relevant():expand_dims(1)
  local depths = relevant:gt(0) * lumet.arange(1, options.k + 1):expand_dims(0)
  return lumet.concat({ hits, hits }, 1),
    lumet.concat({ depths, relevant:broadcast_to(hits:shape()) }, 1)
end

function PrecisionRecallByK:reset()
  queries.reset(self, { min_precision = "fraction" }, true)
  lumet.expect(self.options.k <= 1000, "the option k may be 1000 at most")
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function PrecisionRecallByK:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, both_by_k)
end

---@return number|table
function PrecisionRecallByK:result()
  local both, k, least = queries.mean(self, both_by_k), self.options.k, self.options.min_precision
  if type(both) == "number" then
    return both
  end
  local precision, recall = both:slice(0, 0, k), both:slice(0, k)
  if not least then
    return { k = lumet.arange(1, k + 1), precision = precision, recall = recall }
  end
  recall = lumet.where(precision:ge(least - 1e-12), recall, 0) -- sums of weights round
  return { k = k - recall:flip():argmax(), recall = recall:max() }
end

return PrecisionRecallByK
