---The accuracy of a clustering, once clusters and classes are paired in the best way.
---
---Formula: the greatest share of samples that a one-to-one pairing of clusters with classes gets right.
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each category. Weights are taken. Classes times clusters may be 2^24 at most.
---Elsewhere:
---  torchmetrics ClusterAccuracy
local lumet = require("lumet")

local clustering = lumet.clustering

local MOST_CELLS = 2 ^ 24

local ClusterAccuracy = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function ClusterAccuracy:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ClusterAccuracy:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function ClusterAccuracy:result()
  return clustering.score(self.labels, function(cells)
    local classes, clusters = #cells.class_sizes, #cells.cluster_sizes
    if classes * clusters > MOST_CELLS then
      error(("%d classes and %d clusters are too many to pair"):format(classes, clusters))
    end
    local places = cells.class * clusters + cells.cluster
    local shares = (cells.count / cells.total):segment_sum(places, classes * clusters)
    local rows, columns = (-shares):reshape(classes, clusters):linear_assignment()
    return shares:take(rows * clusters + columns):sum()
  end)
end

return ClusterAccuracy
