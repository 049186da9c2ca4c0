---The share of each query's relevant items that are among its top k.
---
---Formula: the mean over queries of `relevant in the top k / relevant`. Ties count by their
---expected value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalRecall
local lumet = require("lumet")

local queries = lumet.classification.queries

local RecallAtK = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = 10, zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function recall_at_k(items, options)
  local top = items:top(options.k)
  return top:sum(top.relevant * top:in_top(options.k)), items:count_relevant()
end

function RecallAtK:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function RecallAtK:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, recall_at_k)
end

---@return number
function RecallAtK:result()
  return queries.mean(self, recall_at_k)
end

return RecallAtK
