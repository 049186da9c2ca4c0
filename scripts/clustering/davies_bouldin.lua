---The Davies-Bouldin index: how much each cluster overlaps the one most like it.
---
---Formula: `mean_i max_j (s_i + s_j) / d_ij`, where s is the mean distance to the centre, and d the
---distance between centres that differ
---Inputs: y_true holds the features of each sample, and y_pred its cluster, any whole number.
---Weights must be whole numbers. Every row is kept.
---Elsewhere:
---  sklearn davies_bouldin_score
---  torchmetrics DaviesBouldinScore
---Differences: Fewer than two clusters, or one for each sample, gives NaN where scikit-learn
---raises. It also gives 0 where all distances are under 1e-8; here the scale does not matter.
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.DaviesBouldin: lumet.Metric
local DaviesBouldin = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  better = "lower",
})

function DaviesBouldin:reset()
  self.labels, self.points = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function DaviesBouldin:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  local labels, points = clustering.points(y_true, y_pred, weight)
  self.labels:add(labels, weight)
  self.points:add(points, weight)
end

---@return number
function DaviesBouldin:result()
  if not clustering.is_divided(self.labels) then
    return 0 / 0
  end
  local found = clustering.centroids(self.labels, self.points)
  local shares = self.labels:weights() / found.sizes:take(found.ids)
  local spread = (found.distances * shares):segment_sum(found.ids)
  return clustering
    .over_distances(found.centres, "euclidean", function(distances, start, stop)
      local spreads = spread:expand_dims(1) + spread:slice(0, start, stop):expand_dims(0)
      return lumet.where(distances, spreads / distances, 0):max(0)
    end)
    :mean()
end

return DaviesBouldin
