---Adjusted mutual information (AMI) of two clusterings, 0 by chance and 1 at best.
---
---Formula: `(MI - expected) / (average(H(y), H(p)) - expected)`, expected over clusterings of the
---same sizes
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights must be whole numbers. They may add up to 1e11.
---Options:
---  average_method: how the two entropies become one: `arithmetic`, `geometric`, `min` or `max`.
---Elsewhere:
---  sklearn adjusted_mutual_info_score
---  torchmetrics AdjustedMutualInfoScore
---Differences: With `min`, where one side has every sample alone, the formula is 0 / 0: NaN here,
---and rounding noise in scikit-learn.
local lumet = require("lumet")

local clustering = lumet.clustering

local SIZES_AT_ONCE = 128 -- like sizes need a like reach

---@class lumet.AdjustedInfo: lumet.Metric
---@field options { average_method: string }
local AdjustedInfo = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = { average_method = "arithmetic" },
  better = "higher",
})

---What a cell is expected to add to the information, for a class of size `a` and a cluster of each
---size in `b`. Their overlap `k` is hypergeometric; its tails beyond `reach` are below e^-40.
---@param a number
---@param b lumet.Tensor A column.
---@param total number
---@return lumet.Tensor
local function expected_in_cell(a, b, total)
  local mean = a * b / total
  local reach = math.ceil(9 * math.sqrt(mean:max()) + 30)
  local steps = lumet.arange(math.min(2 * reach, a, b:max()) + 1):expand_dims(0)
  local k = (mean:floor() - reach):maximum(a + b - total):relu() + steps
  local against_previous = (a - k + 1):relu() * (b - k + 1):relu() / (k * (total - a - b + k))
  local chance = lumet.where(steps, against_previous:log(), 0):cumsum():softmax()
  return (chance * lumet.xlogy(k / total, k / mean)):sum(1)
end

---Sizes that repeat are worked out once.
---@param cells lumet.Contingency
---@return number
local function expected_information(cells)
  local a, b = cells.class_sizes:unique(), cells.cluster_sizes:unique()
  local a_repeats = a:searchsorted(cells.class_sizes):bincount()
  local b_repeats = b:searchsorted(cells.cluster_sizes):bincount()
  local expected = 0
  for i, size in a:rows() do
    for start = 0, #b - 1, SIZES_AT_ONCE do
      local stop = start + SIZES_AT_ONCE
      local each = expected_in_cell(size, b:slice(0, start, stop):expand_dims(1), cells.total)
      expected = expected + a_repeats[i] * (b_repeats:slice(0, start, stop) * each):sum()
    end
  end
  return expected
end

function AdjustedInfo:reset()
  lumet.expect_choice(self.options, "average_method", clustering.averages)
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function AdjustedInfo:update(y_true, y_pred, weight)
  clustering.expect_counts(weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function AdjustedInfo:result()
  return clustering.score(self.labels, function(cells)
    local classes, clusters, total = #cells.class_sizes, #cells.cluster_sizes, cells.total
    local method = self.options.average_method
    assert(total <= 1e11, "the weights add up to more than 1e11; use normalized_mutual_info")
    if #cells.count == classes and classes == clusters then
      return 1
    elseif classes == 1 or clusters == 1 then
      return 0
    elseif classes == total or clusters == total then
      return method == "min" and lumet.undefined("one side has every sample alone") or 0
    end
    local mutual, of_classes, of_clusters = clustering.information(cells)
    local expected = expected_information(cells)
    return (mutual - expected) / (clustering.averages[method](of_classes, of_clusters) - expected)
  end)
end

return AdjustedInfo
