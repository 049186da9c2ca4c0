---The mutual information of two clusterings, in nats.
---
---Formula: `sum(P(y, p) log(P(y, p) / (P(y) P(p))))`
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Elsewhere:
---  sklearn mutual_info_score
---  torchmetrics MutualInfoScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.MutualInfo: lumet.Metric
local MutualInfo = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  better = "higher",
})

function MutualInfo:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function MutualInfo:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function MutualInfo:result()
  return clustering.score(self.labels, function(cells)
    return (clustering.information(cells))
  end)
end

return MutualInfo
