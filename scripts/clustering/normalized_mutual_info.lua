---Normalized mutual information (NMI) of two clusterings, from 0 to 1.
---
---Formula: `MI / average(H(y), H(p))`
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Options:
---  average_method: how the two entropies become one: `arithmetic`, `geometric`, `min` or `max`.
---Elsewhere:
---  sklearn normalized_mutual_info_score
---  torchmetrics NormalizedMutualInfoScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.NormalizedInfo: lumet.Metric
---@field options { average_method: string }
local NormalizedInfo = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = { average_method = "arithmetic" },
  better = "higher",
})

function NormalizedInfo:reset()
  lumet.expect_choice(self.options, "average_method", clustering.averages)
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function NormalizedInfo:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function NormalizedInfo:result()
  return clustering.score(self.labels, function(cells)
    local mutual, of_classes, of_clusters = clustering.information(cells)
    if mutual == 0 then
      return #cells.count == 1 and 1 or 0
    end
    return mutual / clustering.averages[self.options.average_method](of_classes, of_clusters)
  end)
end

return NormalizedInfo
