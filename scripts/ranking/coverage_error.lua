---How far down each ranking one must go to find all of its relevant items.
---
---Formula: the mean over queries of the number of items that score at least as high as the lowest
---relevant one, or of 0 if none is relevant.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  sklearn coverage_error
---  torchmetrics MultilabelCoverageError
local lumet = require("lumet")

local queries = lumet.classification.queries

local CoverageError = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options(),
  better = "lower",
})

---@type lumet.QueryScore
local function coverage_error(items)
  return items:sum(items:count_ahead(items.relevant):lt(items:query_sum(items.relevant))), 1
end

function CoverageError:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function CoverageError:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, coverage_error)
end

---@return number
function CoverageError:result()
  return queries.mean(self, coverage_error)
end

return CoverageError
