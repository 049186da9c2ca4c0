---The Dunn index: how far apart the nearest clusters are, beside how wide the widest is.
---
---Formula: the least distance between two centres, over the greatest from a point to its own centre.
---Inputs: y_true holds the features of each sample, and y_pred its cluster, any whole number.
---Weights must be whole numbers. Every row is kept.
---Options:
---  metric: euclidean, manhattan or chebyshev.
---Elsewhere:
---  torchmetrics DunnIndex
---Differences: It is the form with centres, as in torchmetrics, whose p of 2, 1 and infinity are the
---three metrics. Dunn's own form compares pairs of points.
local lumet = require("lumet")

local clustering = lumet.clustering

local Dunn = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  options = { metric = "euclidean" },
  better = "higher",
})

function Dunn:reset()
  lumet.expect_choice(self.options, "metric", { "euclidean", "manhattan", "chebyshev" })
  self.labels, self.points = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Dunn:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  local labels, points = clustering.points(y_true, y_pred, weight)
  self.labels:add(labels, weight)
  self.points:add(points, weight)
end

---@return number
function Dunn:result()
  if not clustering.is_divided(self.labels) then
    return 0 / 0
  end
  local found, metric = clustering.centroids(self.labels, self.points), self.options.metric
  local own_centres = found.centres:take(found.ids, 0)
  local widest = self.points:value():expand_dims(1):cdist(own_centres:expand_dims(1), metric):max()
  local positions = lumet.arange(#found.centres):expand_dims(1)
  local nearest = clustering.over_distances(found.centres, metric, function(distances, start, stop)
    local is_same = positions:eq(positions:slice(0, start, stop):transpose())
    return lumet.where(is_same, math.huge, distances):min(0)
  end)
  return lumet.regression.warn_of_nan(nearest:min() / widest, "all points are equal")
end

return Dunn
