---Pulls similar pairs together, and pushes dissimilar ones a margin apart.
---
---Formula: the distance for a similar pair, else `max(0, margin - distance)`.
---Inputs: y_true is 1 for a similar pair, and -1 or 0 for another; y_pred holds their distances; weights.
---Options:
---  margin: the distance beyond which a dissimilar pair costs nothing.
---Elsewhere:
---  torch HingeEmbeddingLoss
local lumet = require("lumet")

---@class lumet.HingeEmbedding: lumet.Loss
---@field options { margin: number }
local HingeEmbedding = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { margin = 1 },
})

function HingeEmbedding:reset()
  lumet.losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function HingeEmbedding:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local is_similar = lumet.losses.signs(y_true, weight):gt(0)
  return lumet.where(is_similar, y_pred, (self.options.margin - y_pred):relu())
end

return HingeEmbedding
