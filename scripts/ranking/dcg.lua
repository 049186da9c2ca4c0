---Discounted cumulative gain: the relevance of each query's items, counting less the lower they
---rank.
---
---Formula: the mean over queries of `sum(gain / log(1 + rank))`. Ties count by their expected
---value.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  k: how many of the top items count; by default, all.
---  gain: linear for the relevance itself, or exponential for `2^relevance - 1`.
---  log_base: the base of the logarithm.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  sklearn dcg_score
---Differences: Relevance cannot be negative.
local lumet = require("lumet")

local queries = lumet.classification.queries

local Dcg = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ k = lumet.optional, gain = "linear", log_base = 2 }),
  better = "higher",
})

---@type lumet.QueryScore
local function dcg(items, options)
  items = items:top(options.k)
  local gains = options.gain == "linear" and items.relevance or 2 ^ items.relevance - 1
  local total = items:discounted_sum(items:tie_sum(gains) / items.tied, options.k)
  return total * lumet.log2(options.log_base), 1
end

function Dcg:reset()
  queries.reset(self, { gain = { "linear", "exponential" }, log_base = "base" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function Dcg:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, dcg)
end

---@return number
function Dcg:result()
  return queries.mean(self, dcg)
end

return Dcg
