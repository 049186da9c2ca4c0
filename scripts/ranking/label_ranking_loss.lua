---The share of pairs of a relevant and an irrelevant item that are in the wrong order.
---
---Formula: the mean over queries of that share, in which a tie is wrong.
---Inputs: relevance (0 or more; above 0 is relevant) and scores. Either a row of items for each
---query; or one item a row, with its query's id or name in the extra input `query`. A weight is a
---query's, so its items must share it.
---Options:
---  zero_division: the score of a query with no such pair: 0 (the default), 1, or nan to leave it
---    out.
---  ignore_index: a relevance that marks padding.
---Elsewhere:
---  sklearn label_ranking_loss
---  torchmetrics MultilabelRankingLoss
local lumet = require("lumet")

local queries = lumet.classification.queries

local LabelRankingLoss = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", query = "labels" },
  options = queries.options({ zero_division = lumet.optional }),
  better = "lower",
})

---@type lumet.QueryScore
local function label_ranking_loss(items)
  local irrelevant = items.relevant:logical_not()
  local reached_by = items:count_ahead(irrelevant) + items:tie_sum(irrelevant)
  return items:sum(items.relevant * reached_by), items:sum(items.relevant) * items:sum(irrelevant)
end

function LabelRankingLoss:reset()
  queries.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra table<string, any>
function LabelRankingLoss:update(y_true, y_pred, weight, extra)
  queries.add(self, y_true, y_pred, weight, extra, label_ranking_loss)
end

---@return number
function LabelRankingLoss:result()
  return queries.mean(self, label_ranking_loss)
end

return LabelRankingLoss
