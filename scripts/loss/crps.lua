---The continuous ranked probability score of an ensemble: an absolute error that rewards honest spread.
---
---Formula: `mean(|p_i - y|) - mean(|p_i - p_j|) / 2`, over the M members and all M² pairs of them.
---It takes M log M steps.
---Inputs: numbers, and on one more axis the members of each one's ensemble; weights.
---Elsewhere:
---  properscoring crps_ensemble
---  torchmetrics ContinuousRankedProbabilityScore
---Differences: properscoring leaves out a member that is NaN; here the result is NaN.
local lumet = require("lumet")

local Crps = lumet.loss({ inputs = { y_true = "numbers", y_pred = "numbers" } })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Crps.update(_, y_true, y_pred)
  local y, members = lumet.regression.ensembles(y_true, y_pred)
  local misses, count = (members - y):sort(), members:size(-1)
  local net_below = 2 * lumet.arange(count) + 1 - count -- the members below each, less those above
  for _ = 2, misses:ndim() do
    net_below = net_below:expand_dims(0)
  end
  return (misses:abs() - misses * net_below / count):mean(-1)
end

return Crps
