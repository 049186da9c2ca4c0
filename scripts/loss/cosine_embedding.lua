---Turns similar pairs of vectors towards each other, and dissimilar ones apart.
---
---Formula: `1 - cosine` for a similar pair, else `max(0, cosine - margin)`.
---Inputs: vectors in y_pred and in the extra input `other`; y_true is 1 for a similar pair, and -1
---or 0 for another; weights.
---Options:
---  margin: the cosine below which a dissimilar pair costs nothing.
---Elsewhere:
---  torch CosineEmbeddingLoss
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.CosineEmbedding: lumet.Loss
---@field options { margin: number }
local CosineEmbedding = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", other = "numbers" },
  options = { margin = 0 },
})

function CosineEmbedding:reset()
  losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { other: lumet.Tensor }
---@return lumet.Tensor
function CosineEmbedding:update(y_true, y_pred, weight, extra)
  losses.expect_both(y_true, y_pred)
  local other = losses.input(extra.other, "other", y_pred)
  local cosines = losses.cosines(losses.vectors(y_pred, -1), losses.vectors(other, -1))
  local labels = losses.input(y_true, "y_true", cosines)
  local is_similar = losses.signs(labels, weight):gt(0)
  return lumet.where(is_similar, 1 - cosines, (cosines - self.options.margin):relu())
end

return CosineEmbedding
