---How many samples of each true class fall in each cluster.
---
---Formula: a row for each label seen in y_true, and a column for each seen in y_pred, both
---ascending
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Elsewhere:
---  sklearn contingency_matrix
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.ContingencyMatrix: lumet.Metric
local ContingencyMatrix = lumet.metric({ inputs = { y_true = "labels", y_pred = "labels" } })

function ContingencyMatrix:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ContingencyMatrix:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return any
function ContingencyMatrix:result()
  return clustering.score(self.labels, function(cells)
    local rows, columns = #cells.class_sizes, #cells.cluster_sizes
    local positions = cells.class * columns + cells.cluster
    return cells.count:segment_sum(positions, rows * columns):reshape(rows, columns)
  end)
end

return ContingencyMatrix
