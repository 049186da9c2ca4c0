---The mean over queries of the chance that a relevant item outscores an irrelevant one (group
---AUC).
---
---Formula: each query's area under the ROC curve, with a tie counting half.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  zero_division: the score of a query that lacks either kind of item: 0, 1, or nan to leave it
---    out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalAUROC: query_auc(zero_division=0)
local lumet = require("lumet")

local queries = lumet.classification.queries

local QueryAuc = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ zero_division = "nan" }),
  better = "higher",
})

---@type lumet.QueryScore
local function query_auc(items)
  local irrelevant = items.relevant:logical_not()
  local beaten_by = items:count_ahead(items.relevant) + items:tie_sum(items.relevant) / 2
  return items:sum(irrelevant * beaten_by), items:sum(items.relevant) * items:sum(irrelevant)
end

function QueryAuc:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function QueryAuc:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, query_auc)
end

---@return number
function QueryAuc:result()
  return queries.mean(self, query_auc)
end

return QueryAuc
