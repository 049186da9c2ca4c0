---How nearly each cluster holds only one class.
---
---Formula: `MI / H(y)`, or 1 if there is one class
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Elsewhere:
---  sklearn homogeneity_score
---  sklearn homogeneity_completeness_v_measure
---  torchmetrics HomogeneityScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.Homogeneity: lumet.Metric
local Homogeneity = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function Homogeneity:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Homogeneity:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function Homogeneity:result()
  return clustering.score(self.labels, function(cells)
    local mutual, of_classes = clustering.information(cells)
    return of_classes == 0 and 1 or mutual / of_classes
  end)
end

return Homogeneity
