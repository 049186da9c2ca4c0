---The share of each query's top k items that are relevant.
---
---Formula: the mean over queries of `relevant in the top k / k`, even for a query with fewer than
---k items. Ties count by their expected value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalPrecision
local lumet = require("lumet")

local queries = lumet.classification.queries

local PrecisionAtK = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = 10, zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function precision_at_k(items, options)
  local top = items:top(options.k)
  return top:sum(top.relevant * top:in_top(options.k)) / options.k, items:count_relevant():gt(0)
end

function PrecisionAtK:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function PrecisionAtK:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, precision_at_k)
end

---@return number
function PrecisionAtK:result()
  return queries.mean(self, precision_at_k)
end

return PrecisionAtK
