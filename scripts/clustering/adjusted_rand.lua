---The adjusted Rand index (ARI): agreement on pairs of samples, 0 by chance and 1 at best.
---
---Formula: `(rand - expected) / (1 - expected)`, expected over clusterings of the same sizes
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights must be whole numbers.
---Elsewhere:
---  sklearn adjusted_rand_score
---  torchmetrics AdjustedRandScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.AdjustedRand: lumet.Metric
local AdjustedRand = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function AdjustedRand:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function AdjustedRand:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function AdjustedRand:result()
  return clustering.score(self.labels, function(cells)
    local n = clustering.pairs(cells, true)
    if n.class_only + n.cluster_only == 0 then
      return 1
    end
    local scale = (n.both + n.class_only) * (n.class_only + n.neither)
      + (n.both + n.cluster_only) * (n.cluster_only + n.neither)
    return 2 * (n.both * n.neither - n.class_only * n.cluster_only) / scale
  end)
end

return AdjustedRand
