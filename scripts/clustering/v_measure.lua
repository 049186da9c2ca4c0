---The harmonic mean of the homogeneity and completeness of a clustering.
---
---Formula: `(1 + beta) MI / (H(y) + beta H(p))`
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each cluster. Weights are taken.
---Options:
---  beta: how many times as much completeness counts.
---Elsewhere:
---  sklearn v_measure_score
---  sklearn homogeneity_completeness_v_measure
---  torchmetrics VMeasureScore
local lumet = require("lumet")

local clustering = lumet.clustering

---@class lumet.VMeasure: lumet.Metric
---@field options { beta: number }
local VMeasure = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = { beta = 1 },
  better = "higher",
})

function VMeasure:reset()
  lumet.losses.check_options(self.options, { beta = "not_negative" })
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function VMeasure:update(y_true, y_pred, weight)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function VMeasure:result()
  return clustering.score(self.labels, function(cells)
    local mutual, of_classes, of_clusters = clustering.information(cells)
    local beta = self.options.beta
    local scale = of_classes + beta * of_clusters
    return scale == 0 and 1 or (1 + beta) * mutual / scale
  end)
end

return VMeasure
