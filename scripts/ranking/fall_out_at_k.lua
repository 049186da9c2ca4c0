---The share of each query's irrelevant items that are among its top k.
---
---Formula: the mean over queries of `irrelevant in the top k / irrelevant`. Ties count by their
---expected value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count.
---  zero_division: the score of a query with no irrelevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalFallOut: fall_out_at_k(zero_division=1)
local lumet = require("lumet")

local queries = lumet.classification.queries

local FallOutAtK = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = 10, zero_division = lumet.optional }),
  better = "lower",
})

---@type lumet.QueryScore
local function fall_out_at_k(items, options)
  local irrelevant = items.relevant:logical_not()
  return items:sum(irrelevant * items:in_top(options.k)), items:sum(irrelevant)
end

function FallOutAtK:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function FallOutAtK:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, fall_out_at_k)
end

---@return number
function FallOutAtK:result()
  return queries.mean(self, fall_out_at_k)
end

return FallOutAtK
