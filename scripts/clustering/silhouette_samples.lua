---The silhouette of each sample, in the order of the rows.
---
---Formula: `(b - a) / max(a, b)`, where a is the mean distance to the rest of its cluster and b
---that to the nearest other; 0 for a sample alone
---Inputs: y_true holds the features of each sample, and y_pred its cluster, any whole number.
---Weights are refused. Every row is kept.
---Options:
---  metric: the distance: `euclidean`, `sqeuclidean`, `manhattan`, `chebyshev` or `cosine`.
---  max_rows: more rows than this are refused, since the time grows with their square.
---Elsewhere:
---  sklearn silhouette_samples
---Differences: Fewer than two clusters, or one for each sample, gives NaN where scikit-learn
---raises.
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.Silhouettes: lumet.Metric
---@field options { metric: string, max_rows: number }
local Silhouettes = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "labels" },
  options = { metric = "euclidean", max_rows = 200000 },
  batch_dependent = true,
})

function Silhouettes:reset()
  lumet.expect_choice(self.options, "metric", clustering.distances)
  lumet.losses.check_options(self.options, { max_rows = "bound" })
  self.labels, self.points = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Silhouettes:update(y_true, y_pred, weight)
  assert(not weight, "silhouette_samples takes no weights; silhouette does")
  local labels, points = clustering.points(y_true, y_pred)
  self.labels:add(labels)
  self.points:add(points)
end

---@return any
function Silhouettes:result()
  if not clustering.is_divided(self.labels) then
    return 0 / 0
  end
  return clustering.silhouettes(self.labels, self.points, self.options)
end

return Silhouettes
