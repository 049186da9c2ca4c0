---The Calinski-Harabasz index: the variance between clusters over that within them.
---
---Formula: `(between / (k - 1)) / (within / (n - k))`, for sums of squares, k clusters and n
---samples
---Inputs: y_true holds the features of each sample, and y_pred its cluster, any whole number.
---Weights must be whole numbers.
---Elsewhere:
---  sklearn calinski_harabasz_score
---  torchmetrics CalinskiHarabaszScore
---Differences: Fewer than two clusters, or one for each sample, gives NaN where scikit-learn
---raises. Clusters with no spread give its 1, with a warning.
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.CalinskiHarabasz: lumet.Metric
local CalinskiHarabasz = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  better = "higher",
})

function CalinskiHarabasz:reset()
  self.points, self.scatter = clustering.Groups(), lumet.Sum()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalinskiHarabasz:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  local labels, points = clustering.points(y_true, y_pred, weight)
  self.scatter:add(clustering.add_to_centroids(self.points, labels, points, weight))
end

---@return number
function CalinskiHarabasz:result()
  local labels = self.points.keys
  if not clustering.is_divided(labels) then
    return 0 / 0
  end
  local found = clustering.centroids(labels, self.points.values)
  local n, k, sizes = found.sizes:sum(), #found.sizes, found.sizes:expand_dims(1)
  local middle = (found.centres * sizes):sum(0, true) / n
  local between = ((found.centres - middle) ^ 2 * sizes):sum()
  local within = self.scatter:value() + (found.distances ^ 2 * labels:weights()):sum()
  if within == 0 then
    lumet.warn("no cluster has any spread, so the index is taken as 1")
    return 1
  end
  return between / (k - 1) / (within / (n - k))
end

return CalinskiHarabasz
