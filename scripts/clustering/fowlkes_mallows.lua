---The Fowlkes-Mallows index: the geometric mean of precision and recall over pairs of samples.
---
---Formula: `together in both / sqrt(together in y_true * together in y_pred)`
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights must be whole numbers.
---Elsewhere:
---  sklearn fowlkes_mallows_score
---  torchmetrics FowlkesMallowsIndex
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.FowlkesMallows: lumet.Metric
local FowlkesMallows = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function FowlkesMallows:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function FowlkesMallows:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function FowlkesMallows:result()
  return clustering.score(self.labels, function(cells)
    local n = clustering.pairs(cells, true)
    return n.both == 0 and 0
      or n.both / math.sqrt((n.both + n.class_only) * (n.both + n.cluster_only))
  end)
end

return FowlkesMallows
