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
  local misses, count = members - y, members:size(-1)
  -- The members below each, less those above. A device has no `rank`, and compares all pairs.
  local net_below = lumet.is_lowering()
      and (members:expand_dims(-1) - members:expand_dims(-2)):sign():sum(-1)
    or 2 * members:rank() - (count + 1)
  return (misses:abs() - misses * net_below / count):mean(-1)
end

return Crps
