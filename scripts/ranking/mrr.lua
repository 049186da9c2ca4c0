---The mean reciprocal rank of each query's first relevant item.
---
---Formula: the mean over queries of `1 / rank`, or of 0 if that rank is past k. Ties count by
---their expected value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count; by default, all.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalMRR
local lumet = require("lumet")

local queries = lumet.classification.queries

local Mrr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = lumet.optional, zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function mrr(items, options)
  local reciprocals = items:at_first_relevant(function(position)
    return position:lt(options.k or math.huge) / (position + 1)
  end)
  return reciprocals, items:count_relevant():gt(0)
end

function Mrr:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function Mrr:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, mrr)
end

---@return number
function Mrr:result()
  return queries.mean(self, mrr)
end

return Mrr
