---A hinge on which of two scores should be the higher.
---
---Formula: `max(0, margin - y * (y_pred - other))`.
---Inputs: y_true is 1 where y_pred should beat the extra input `other`, and -1 or 0 where it should
---lose; all of one shape; weights.
---Options:
---  margin: the lead that the winner should have.
---Elsewhere:
---  torch MarginRankingLoss
local lumet = require("lumet")

---@class lumet.MarginRanking: lumet.Loss
---@field options { margin: number }
local MarginRanking = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", other = "numbers" },
  options = { margin = 0 },
})

function MarginRanking:reset()
  lumet.losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { other: lumet.Tensor }
---@return lumet.Tensor
function MarginRanking:update(y_true, y_pred, weight, extra)
  lumet.expect_same_shape(y_true, y_pred)
  local lead = y_pred - lumet.losses.input(extra.other, "other", y_pred)
  return (self.options.margin - lumet.losses.signs(y_true, weight) * lead):relu()
end

return MarginRanking
