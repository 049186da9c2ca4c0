---Tschuprow's T: how strongly two categorical variables are associated. Only a square table can reach 1.
---
---Formula: `sqrt(chi2 / n / sqrt((rows - 1) * (columns - 1)))` of their contingency table.
---Inputs: y_true and y_pred are labels, which may be any whole numbers; or y_pred has a score for
---each category. Weights are taken, but with the correction they must be whole numbers.
---Options:
---  bias_correction: take away what chance gives in a sample of this size, after Bergsma; and for
---    a 2 by 2 table, apply Yates's correction first.
---Elsewhere:
---  torchmetrics TschuprowsT
---Differences: Yates's correction stops at the expected count, as in SciPy; torchmetrics goes past it.
local lumet = require("lumet")

local clustering = lumet.clustering

local TschuprowsT = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = { bias_correction = true },
  better = "higher",
})

function TschuprowsT:reset()
  self.labels = clustering.Groups()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function TschuprowsT:update(y_true, y_pred, weight)
  clustering.expect_counts(self.options.bias_correction and weight or nil)
  clustering.add_labels(self.labels, y_true, y_pred, weight)
end

---@return number
function TschuprowsT:result()
  return clustering.score(self.labels, function(cells)
    return clustering.association(
      cells,
      self.options.bias_correction,
      clustering.averages.geometric
    )
  end)
end

return TschuprowsT
