---Theil's uncertainty coefficient: the share of the entropy of y_pred that y_true explains.
---
---Formula: `mutual information / entropy(p)`, and 0 if y_pred is constant.
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each category. Weights are taken.
---Elsewhere:
---  torchmetrics TheilsU
local lumet = require("lumet")

local clustering = lumet.clustering

local TheilsU = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function TheilsU:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function TheilsU:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function TheilsU:result()
  return clustering.score(self.labels, function(cells)
    local mutual, _, entropy = clustering.information(cells)
    return entropy > 0 and mutual / entropy or 0
  end)
end

return TheilsU
