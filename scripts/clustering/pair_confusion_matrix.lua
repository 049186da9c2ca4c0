---How many ordered pairs of samples are apart or together in each of two clusterings.
---
---Formula: a 2 × 2 matrix: rows for y_true, columns for y_pred, 0 for apart and 1 for together
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights must be whole numbers.
---Elsewhere:
---  sklearn pair_confusion_matrix
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.PairConfusion: lumet.Metric
local PairConfusion = lumet.metric({ inputs = { y_true = "labels", y_pred = "labels" } })

function PairConfusion:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function PairConfusion:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return any
function PairConfusion:result()
  return clustering.score(self.labels, function(cells)
    local n = clustering.pairs(cells)
    local unordered = { { n.neither, n.cluster_only }, { n.class_only, n.both } }
    return 2 * lumet.tensor(unordered)
  end)
end

return PairConfusion
