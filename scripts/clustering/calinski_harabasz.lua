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
---raises. Clusters with no spread give infinity, where it gives 1.
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.CalinskiHarabasz: lumet.Metric
local CalinskiHarabasz = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  better = "higher",
})

---The sum takes the factors apart, since it has room for products that float64 has not.
---@param sum lumet.Accumulator
---@param distances lumet.Tensor
---@param weights lumet.Tensor?
local function add_squares(sum, distances, weights)
  sum:add(distances, weights, distances)
end

function CalinskiHarabasz:reset()
  self.points, self.scatter = clustering.Groups(), lumet.Sum()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalinskiHarabasz:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  local labels, points = clustering.points(y_true, y_pred, weight)
  local _, distances, weights = clustering.add_to_centroids(self.points, labels, points, weight)
  if distances then
    add_squares(self.scatter, distances, weights)
  end
end

---@return number
function CalinskiHarabasz:result()
  local labels = self.points.keys
  if not clustering.is_divided(labels) then
    return 0 / 0
  end
  local found = clustering.centroids(labels, self.points.values)
  local n, k = found.sizes:sum(), #found.sizes
  local middle = (found.centres * (found.sizes / n):expand_dims(1)):sum(0, true)
  local between, within = lumet.Sum(), lumet.Sum()
  add_squares(between, (found.centres - middle):norm(1), found.sizes)
  add_squares(within, found.distances, labels:weights())
  within:merge(self.scatter)
  if within:root() == 0 and between:root() == 0 then
    return lumet.undefined("all the points are the same")
  end
  return between:over(within) * ((n - k) / (k - 1))
end

return CalinskiHarabasz
