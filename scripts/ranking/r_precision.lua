---The precision among each query's top R items, where R is how many are relevant.
---
---Formula: the mean over queries of `relevant in the top R / R`. Ties count by their expected
---value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalRPrecision
local lumet = require("lumet")

local queries = lumet.classification.queries

local RPrecision = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function r_precision(items)
  local found = items.relevant * items:in_top(items:query_sum(items.relevant))
  return items:sum(found), items:sum(items.relevant)
end

function RPrecision:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function RPrecision:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, r_precision)
end

---@return number
function RPrecision:result()
  return queries.mean(self, r_precision)
end

return RPrecision
