---Pearson's contingency coefficient: how strongly two categorical variables are associated.
---
---Formula: `sqrt(chi2 / (chi2 + n))` of their contingency table.
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each category. Weights are taken.
---Elsewhere:
---  torchmetrics PearsonsContingencyCoefficient
local lumet = require("lumet")

local clustering = lumet.clustering

local ContingencyCoefficient = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function ContingencyCoefficient:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function ContingencyCoefficient:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function ContingencyCoefficient:result()
  return clustering.score(self.labels, function(cells)
    local phi_squared = clustering.phi_squared(cells)
    return math.sqrt(phi_squared / (1 + phi_squared))
  end)
end

return ContingencyCoefficient
