---How far predicted clusters agree with true classes.
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local grouping = require("lumet.families.clustering.grouping")
local lumet = require("lumet")

---The cells of a contingency table that are not empty.
---@class lumet.Contingency
---@field count lumet.Tensor The weight of each cell.
---@field class lumet.Tensor Its row, from 0 in the order of the labels.
---@field cluster lumet.Tensor Its column.
---@field class_sizes lumet.Tensor
---@field cluster_sizes lumet.Tensor
---@field total number

---@class lumet.ClusterAgreement
local agreement = {}

---@param groups lumet.Groups Not empty.
---@return lumet.Contingency
---@return lumet.Tensor classes The label of each row.
---@return lumet.Tensor clusters The label of each column.
local function tabulate(groups)
  local class_ids, classes = grouping.renumber(groups.keys:value())
  local cluster_ids, clusters = grouping.renumber(groups.values:value())
  local cell_ids, cells = grouping.renumber(class_ids * #clusters + cluster_ids)
  local count = groups.keys:weights():segment_sum(cell_ids)
  local class, cluster = (cells / #clusters):floor(), cells % #clusters
  local contingency = {
    count = count,
    class = class,
    cluster = cluster,
    class_sizes = count:segment_sum(class),
    cluster_sizes = count:segment_sum(cluster),
    total = count:sum(),
  }
  return contingency, classes, clusters
end

---Counts how the true classes meet the predicted clusters.
---@param groups lumet.Groups
---@param y_true lumet.Tensor Labels.
---@param y_pred lumet.Tensor Labels, or on one more axis a score for each cluster.
---@param weight lumet.Tensor?
function agreement.add_labels(groups, y_true, y_pred, weight)
  if y_true and y_pred and y_pred:ndim() == y_true:ndim() + 1 then
    local message = "y_pred is %s; drop such rows, or give them weight 0"
    classification.expect(weight, y_pred:eq(y_pred), message, y_pred)
    y_pred = y_pred:argmax(-1)
  end
  lumet.expect_same_shape(y_true, y_pred)
  if y_pred:ndim() > 1 and y_pred:dtype():find("float") then
    core.fail("y_pred has several floats in a row; give labels as integers, or y_true as one label")
  end
  grouping.expect_labels(y_true, "y_true", weight)
  grouping.expect_labels(y_pred, "y_pred", weight)
  if
    grouping.add(
      groups,
      lumet.regression.outputs(y_true, y_pred, weight, { multioutput = "pooled" })
    )
  then
    local cells, classes, clusters = tabulate(groups)
    grouping.replace(groups, classes:take(cells.class), clusters:take(cells.cluster), cells.count)
  end
end

---Gives `score(cells)` for what `add_labels` has counted, or NaN if that is nothing.
---@param groups lumet.Groups
---@param score fun(cells: lumet.Contingency): any
---@return any
function agreement.score(groups, score)
  if #groups.keys:value() == 0 then
    return lumet.undefined("no row has counted")
  end
  return score((tabulate(groups)))
end

---@class lumet.PairCounts
---@field both number Pairs of samples that share a class and a cluster.
---@field class_only number
---@field cluster_only number
---@field neither number

---@param cells lumet.Contingency
---@param rescale? boolean Whether to divide all by one number, if their products would overflow.
---@return lumet.PairCounts
function agreement.pairs(cells, rescale)
  local unit = rescale and lumet.regression.unit(cells.total) or 1
  local count = cells.count / unit
  local classmates = cells.class_sizes:take(cells.class) / unit - count
  local clustermates = cells.cluster_sizes:take(cells.cluster) / unit - count
  return {
    both = (count * (count - 1 / unit)):sum() / 2,
    class_only = (count * classmates):sum() / 2,
    cluster_only = (count * clustermates):sum() / 2,
    neither = (count * (cells.total / unit - count - classmates - clustermates)):sum() / 2,
  }
end

---@param sizes lumet.Tensor
---@return number
local function entropy(sizes)
  local total = sizes:sum()
  return (sizes / total * (total / sizes):log()):sum()
end

---All in nats.
---@param cells lumet.Contingency
---@return number mutual_information
---@return number class_entropy
---@return number cluster_entropy
function agreement.information(cells)
  local of_classes, of_clusters = entropy(cells.class_sizes), entropy(cells.cluster_sizes)
  local by_chance = cells.class_sizes:take(cells.class)
    * (cells.cluster_sizes:take(cells.cluster) / cells.total)
  local mutual = (cells.count / cells.total * (cells.count / by_chance):log()):sum()
  return math.max(0, math.min(mutual, of_classes, of_clusters)), of_classes, of_clusters
end

---Pearson's chi-squared statistic, divided by the number of samples.
---@param cells lumet.Contingency
---@param with_yates? boolean Whether a 2 by 2 table's counts move half a sample towards chance.
---@return number
function agreement.phi_squared(cells, with_yates)
  local rows, columns = #cells.class_sizes, #cells.cluster_sizes
  if rows == 1 or columns == 1 then
    return 0
  end
  local expected = (cells.class_sizes / cells.total):take(cells.class)
    * (cells.cluster_sizes / cells.total):take(cells.cluster)
  local gaps = cells.count / cells.total - expected
  local of_empty_cells = #gaps < rows * columns and math.max(0, 1 - expected:sum()) or 0
  local phi_squared = (gaps ^ 2 / expected):sum() + of_empty_cells
  if with_yates and rows == 2 and columns == 2 then -- all four gaps have one size
    return phi_squared * math.max(0, 1 - 0.5 / cells.total / math.abs(gaps[0])) ^ 2
  end
  return phi_squared
end

---The root of `phi_squared` over a mean of the table's two degrees of freedom.
---@param cells lumet.Contingency
---@param bias_correction boolean
---@param mean fun(a: number, b: number): number
---@return number
function agreement.association(cells, bias_correction, mean)
  local phi_squared = agreement.phi_squared(cells, bias_correction)
  local rows, columns = #cells.class_sizes - 1, #cells.cluster_sizes - 1
  if rows == 0 or columns == 0 then
    return lumet.undefined("y_true or y_pred has only one category")
  elseif bias_correction then
    local others = cells.total - 1
    if math.max(rows, columns) >= others then
      return lumet.undefined("each sample has a category of its own; try bias_correction=false")
    end
    phi_squared = math.max(0, phi_squared - rows * columns / others)
    rows, columns = rows - rows ^ 2 / others, columns - columns ^ 2 / others
  end
  return math.min(1, math.sqrt(phi_squared / mean(rows, columns)))
end

---The ways to make one entropy of two, by name.
---@type table<string, fun(a: number, b: number): number>
agreement.averages = {
  min = math.min,
  max = math.max,
  arithmetic = function(a, b)
    return (a + b) / 2
  end,
  geometric = function(a, b)
    return math.sqrt(a * b)
  end,
}

return agreement
