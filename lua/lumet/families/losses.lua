---`lumet.losses`: what the stock losses share. docs/stock-losses.md describes it.
---@class lumet.Losses: lumet.LossChecks, lumet.BinaryLosses, lumet.BoxLosses, lumet.CategoricalLosses, lumet.OverlapLosses, lumet.VectorLosses
local losses = {}

for _, part in ipairs({ "checks", "binary", "boxes", "categorical", "overlap", "vectors" }) do
  for name, helper in pairs(require("lumet.families.losses." .. part)) do
    losses[name] = helper
  end
end

return losses
