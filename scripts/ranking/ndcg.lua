---Normalised discounted cumulative gain: how near each query's ranking is to the best one.
---
---Formula: the mean over queries of `dcg / dcg of the best order`, where `dcg = sum(gain / log2(1
---+ rank))`. Ties count by their expected value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count; by default, all.
---  gain: linear for the relevance itself, or exponential for `2^relevance - 1`.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  sklearn ndcg_score
---  torchmetrics RetrievalNormalizedDCG
local lumet = require("lumet")

local queries = lumet.classification.queries

local Ndcg = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = lumet.optional, gain = "linear", zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function ndcg(items, options)
  local function gain(relevance)
    return options.gain == "linear" and relevance or 2 ^ relevance - 1
  end
  local top = items:top(options.k)
  return top:discounted_sum(top:tie_sum(gain(top.relevance)) / top.tied, options.k),
    items:ideal_sum(gain, options.k)
end

function Ndcg:reset()
  queries.reset(self, { gain = { "linear", "exponential" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function Ndcg:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, ndcg)
end

---@return number
function Ndcg:result()
  return queries.mean(self, ndcg)
end

return Ndcg
