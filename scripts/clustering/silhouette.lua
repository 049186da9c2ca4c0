---The mean silhouette: how much nearer samples are to their own cluster than to the next, from -1
---to 1.
---
---Formula: the mean of `(b - a) / max(a, b)`, where a is the mean distance to the rest of its
---cluster and b that to the nearest other; 0 for a sample alone
---Inputs: y_true holds the features of each sample, and y_pred its cluster, any whole number.
---Weights must be whole numbers. Every row is kept.
---Options:
---  metric: the distance: `euclidean`, `sqeuclidean`, `manhattan`, `chebyshev` or `cosine`.
---  max_rows: more rows than this are refused, since the time grows with their square.
---Elsewhere:
---  sklearn silhouette_score
---Differences: Fewer than two clusters, or one for each sample, gives NaN where scikit-learn
---raises. It has more distances, and can draw a sample.
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.Silhouette: lumet.Metric
---@field options { metric: string, max_rows: number }
local Silhouette = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  options = { metric = "euclidean", max_rows = 200000 },
  better = "higher",
})

function Silhouette:reset()
  lumet.expect_choice(self.options, "metric", clustering.distances)
  lumet.losses.check_options(self.options, { max_rows = "bound" })
  self.labels, self.points = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Silhouette:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  local labels, points = clustering.points(y_true, y_pred, weight)
  self.labels:add(labels, weight)
  self.points:add(points, weight)
end

---@return number
function Silhouette:result()
  if not clustering.is_divided(self.labels) then
    return 0 / 0
  end
  local weights = self.labels:weights()
  local each = clustering.silhouettes(self.labels, self.points, self.options)
  return (each * weights):sum() / weights:sum()
end

return Silhouette
