---The Rand index: the share of pairs of samples on which two clusterings agree.
---
---Formula: `(together in both + apart in both) / pairs`
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights must be whole numbers.
---Elsewhere:
---  sklearn rand_score
---  torchmetrics RandScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.Rand: lumet.Metric
local Rand = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function Rand:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Rand:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function Rand:result()
  return clustering.score(self.labels, function(cells)
    local n = clustering.pairs(cells, true)
    local agreed, disputed = n.both + n.neither, n.class_only + n.cluster_only
    return disputed == 0 and 1 or agreed / (agreed + disputed)
  end)
end

return Rand
