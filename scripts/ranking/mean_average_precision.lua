---The mean over queries of the precisions at which their relevant items are found (MAP).
---
---Formula: for each query, the sum over relevant items of the precision among all that score at
---least as high, divided by their number. With `k`, only those in the top k are summed, and the
---divisor is at most k.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count; by default, all.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  sklearn label_ranking_average_precision_score: mean_average_precision(zero_division=1)
---  torchmetrics RetrievalMAP
---  torchmetrics MultilabelRankingAveragePrecision: mean_average_precision(zero_division=1)
---Differences: With `top_k`, torchmetrics divides by the relevant items in the top k alone.
local lumet = require("lumet")

local queries = lumet.classification.queries

local MeanAveragePrecision = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = lumet.optional, zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function mean_average_precision(items, options)
  local k, top = options.k or math.huge, items:top(options.k)
  local precision = (top:count_ahead(top.relevant) + top:tie_sum(top.relevant))
    / (top.ahead + top.tied)
  return top:sum(top.relevant * precision * top:in_top(k)), items:count_relevant():minimum(k)
end

function MeanAveragePrecision:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function MeanAveragePrecision:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, mean_average_precision)
end

---@return number
function MeanAveragePrecision:result()
  return queries.mean(self, mean_average_precision)
end

return MeanAveragePrecision
