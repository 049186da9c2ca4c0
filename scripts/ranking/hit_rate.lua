---The share of queries with a relevant item among their top k.
---
---Formula: the mean over queries of `any(relevant in the top k)`. Ties count by their expected
---value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count.
---  zero_division: the score of a query with no relevant item: 0 (the default), 1, or nan to leave
---    it out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  torchmetrics RetrievalHitRate
local lumet = require("lumet")

local queries = lumet.classification.queries

local HitRate = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = 10, zero_division = lumet.optional }),
  better = "higher",
})

---@type lumet.QueryScore
local function hit_rate(items, options)
  local hits = items:at_first_relevant(function(position)
    return position:lt(options.k)
  end)
  return hits, items:count_relevant():gt(0)
end

function HitRate:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function HitRate:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, hit_rate)
end

---@return number
function HitRate:result()
  return queries.mean(self, hit_rate)
end

return HitRate
