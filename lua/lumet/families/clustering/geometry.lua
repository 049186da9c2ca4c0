---How tight and how far apart clusters are, from the features of their points.
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local grouping = require("lumet.families.clustering.grouping")
local lumet = require("lumet")
local scales = require("lumet.tensor.scales")

local DISTANCES_AT_ONCE = 2 ^ 18
local FEWEST_POINTS_AT_ONCE = 16

---@class lumet.ClusterGeometry
local geometry = {}

---Checks the inputs of a score that needs no true classes.
---@param features lumet.Tensor
---@param labels lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor labels `(N)`
---@return lumet.Tensor points `(N, D)`
function geometry.points(features, labels, weight)
  if not (features and labels) or labels:size() ~= #features then
    core.fail("y_true must hold each sample's features, and y_pred its one cluster label", "shape")
  end
  labels = labels:flatten()
  grouping.expect_labels(labels, "y_pred", weight)
  local message = "y_true is %s; drop such rows, or give them weight 0"
  classification.expect(weight, features:isfinite(), message, features)
  return labels, features:reshape(#features, -1)
end

---Whether there are clusters to compare. If not, it warns that the result is NaN.
---@param labels lumet.List
---@return boolean
function geometry.is_divided(labels)
  local clusters = #labels:value():unique()
  local is_divided = clusters > 1 and clusters < labels:weights():sum()
  if not is_divided then
    lumet.undefined("it needs two clusters or more, and fewer clusters than samples")
  end
  return is_divided
end

---@class lumet.Centroids
---@field labels lumet.Tensor Of each cluster.
---@field sizes lumet.Tensor
---@field centres lumet.Tensor
---@field ids lumet.Tensor Each point's cluster, from 0.
---@field distances lumet.Tensor From each point to its centre.

---@param labels lumet.List Not empty.
---@param points lumet.List
---@return lumet.Centroids
function geometry.centroids(labels, points)
  local ids, distinct = grouping.renumber(labels:value())
  local weights, x = labels:weights():expand_dims(1), points:value():astype("float64")
  local sizes = weights:segment_sum(ids)
  local shares = weights / sizes:take(ids, 0)
  local centres = (x * shares):segment_sum(ids)
  -- A second pass removes the rounding of the first, so that equal points are their own centre.
  centres = centres + ((x - centres:take(ids, 0)) * shares):segment_sum(ids)
  return {
    labels = distinct,
    sizes = sizes:flatten(),
    centres = centres,
    ids = ids,
    distances = (x - centres:take(ids, 0)):norm(1),
  }
end

---Keeps points, and from time to time puts each cluster's centre in their place.
---@param groups lumet.Groups
---@param labels lumet.Tensor
---@param points lumet.Tensor
---@param weight lumet.Tensor?
---@return number scatter The squared distances that were lost by that.
---@return lumet.Tensor? distances Of each point that was replaced, from its centre.
---@return lumet.Tensor? weights
function geometry.add_to_centroids(groups, labels, points, weight)
  if not grouping.add(groups, labels, points, weight) then
    return 0
  end
  local found = geometry.centroids(groups.keys, groups.values)
  local weights = groups.keys:weights()
  grouping.replace(groups, found.labels, found.centres, found.sizes)
  return (found.distances ^ 2 * weights):sum(), found.distances, weights
end

---@alias lumet.Distances fun(start: integer, stop: integer): lumet.Tensor # From every point to a run of them.

---By a matrix product, which is many times faster than subtracting each pair.
---@param points lumet.Tensor
---@return lumet.Distances
local function squared_distances(points)
  local x = points - points:mean(0, true)
  local squares = (x ^ 2):sum(1, true)
  local rounding = 2 ^ -50 * math.sqrt(x:size(1))
  return function(start, stop)
    local sum = squares + squares:slice(0, start, stop):transpose()
    local squared = sum - 2 * x:matmul(x:slice(0, start, stop):transpose())
    return lumet.where(squared:gt(rounding * sum), squared, 0)
  end
end

---@param fold fun(gaps: lumet.Tensor, axis: integer): any
---@return fun(points: lumet.Tensor): lumet.Distances
local function from_gaps(fold)
  return function(points)
    return function(start, stop)
      return fold((points:expand_dims(1) - points:slice(0, start, stop):expand_dims(0)):abs(), -1)
    end
  end
end

---The kinds of distance, by name.
---@type table<string, fun(points: lumet.Tensor): lumet.Distances>
geometry.distances = {
  sqeuclidean = squared_distances,
  manhattan = from_gaps(lumet.sum),
  chebyshev = from_gaps(lumet.max),
}

function geometry.distances.euclidean(points)
  local unit = scales.unit(points)
  local squared = squared_distances(points / unit)
  return function(start, stop)
    local distances = squared(start, stop):sqrt()
    return unit == 1 and distances or distances * unit
  end
end

function geometry.distances.cosine(points)
  local squared, is_zero =
    squared_distances(lumet.losses.unit_rows(points)), points:norm(1, true):eq(0)
  return function(start, stop)
    local has_no_angle = is_zero:logical_or(is_zero:slice(0, start, stop):transpose())
    return lumet.where(has_no_angle, 1, squared(start, stop) / 2)
  end
end

---Joins `reduce(distances, start, stop)` over runs of the points, so that memory stays linear.
---`distances[i][j]` is from point `i` to point `start + j`, and 0 if they are the same one.
---@param points lumet.Tensor
---@param metric string One of `clustering.distances`.
---@param reduce fun(distances: lumet.Tensor, start: integer, stop: integer): lumet.Tensor
---@return lumet.Tensor
function geometry.over_distances(points, metric, reduce)
  local parts, step = {}, math.max(FEWEST_POINTS_AT_ONCE, math.ceil(DISTANCES_AT_ONCE / #points))
  local distances, positions =
    geometry.distances[metric](points), lumet.arange(#points):expand_dims(1)
  for start = 0, #points - 1, step do
    local stop = start + step
    local is_other = positions:ne(positions:slice(0, start, stop):transpose())
    parts[#parts + 1] = reduce(distances(start, stop) * is_other, start, stop):totable()
  end
  return lumet.concat(parts)
end

---Each point's silhouette.
---@param labels lumet.List With two clusters or more.
---@param points lumet.List
---@param settings { metric: string, max_rows: number }
---@return lumet.Tensor
function geometry.silhouettes(labels, points, settings)
  local x = points:value():astype("float64")
  if #x > settings.max_rows then
    local message = "%d rows would take very long; draw a sample of them, or raise max_rows"
    core.fail(message:format(#x))
  end
  local ids, weights = grouping.renumber(labels:value()), labels:weights():expand_dims(1)
  local unit = scales.unit(weights)
  weights = weights / unit
  local sizes = weights:segment_sum(ids):transpose()
  return geometry.over_distances(
    x / scales.unit(x),
    settings.metric,
    function(distances, start, stop)
      local own = ids:slice(0, start, stop)
      local totals = (distances * weights):segment_sum(ids):transpose()
      local others = sizes:take(own) - 1 / unit
      local within = totals:pick(own) / others
      local nearest = lumet.where(own:one_hot(sizes:size()), math.huge, totals / sizes):min(1)
      local scale = within:maximum(nearest)
      return lumet.where(others:gt(0):logical_and(scale), (nearest - within) / scale, 0)
    end
  )
end

return geometry
