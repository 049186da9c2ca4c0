---Asks that each anchor be nearer to its positive than to its negative, by a margin.
---
---Formula: `max(0, margin + distance(anchor, positive) - distance(anchor, negative))`.
---Inputs: vectors of one shape: anchors in y_pred, positives in y_true, and the extra input
---`negative`; weights.
---Options:
---  margin: how much nearer the positive should be.
---  distance: norm, for the p-norm of the difference, or cosine, for one minus the cosine.
---  p: the order of the norm.
---  swap: use the positive's distance to the negative, where that is the smaller.
---Elsewhere:
---  torch TripletMarginLoss
---  torch TripletMarginWithDistanceLoss
---Differences: torch adds 1e-6 to each difference; here the gradient at distance 0 is 0 without it.
---For another distance, copy this script.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.TripletMargin: lumet.Loss
---@field options { margin: number, distance: "norm"|"cosine", p: number, swap: boolean }
local Triplet = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", negative = "numbers" },
  options = { margin = 1, distance = "norm", p = 2, swap = false },
})

function Triplet:reset()
  losses.check_options(self.options, { distance = { "norm", "cosine" }, p = "bound" })
end

---@param a lumet.Tensor
---@param b lumet.Tensor
---@return lumet.Tensor
function Triplet:between(a, b)
  local p = self.options.p
  if self.options.distance == "cosine" then
    return 1 - losses.cosines(a, b)
  elseif p == 2 then
    return (a - b):norm(-1)
  elseif p == math.huge then
    return (a - b):abs():max(-1)
  end
  local total = ((a - b):abs() ^ p):sum(-1)
  return lumet.where(total:eq(0), 0, total ^ (1 / p))
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param _ lumet.Tensor?
---@param extra { negative: lumet.Tensor }
---@return lumet.Tensor
function Triplet:update(y_true, y_pred, _, extra)
  lumet.expect_same_shape(y_true, y_pred)
  local anchor, positive = losses.vectors(y_pred, -1), losses.vectors(y_true, -1)
  local negative = losses.vectors(losses.input(extra.negative, "negative", y_pred), -1)
  local apart = self:between(anchor, negative)
  if self.options.swap then
    apart = apart:minimum(self:between(positive, negative))
  end
  return (self.options.margin + self:between(anchor, positive) - apart):relu()
end

return Triplet
