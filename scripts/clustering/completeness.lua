---How nearly each class lies in only one cluster.
---
---Formula: `MI / H(p)`, or 1 if there is one cluster
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Elsewhere:
---  sklearn completeness_score
---  sklearn homogeneity_completeness_v_measure
---  torchmetrics CompletenessScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.Completeness: lumet.Metric
local Completeness = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function Completeness:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Completeness:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function Completeness:result()
  return clustering.score(self.labels, function(cells)
    local mutual, _, of_clusters = clustering.information(cells)
    return of_clusters == 0 and 1 or mutual / of_clusters
  end)
end

return Completeness
