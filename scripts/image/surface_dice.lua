---The normalised surface Dice: the share of the true and predicted surfaces that is near the other.
---
---Formula: the share of both surfaces' pixels that are within `tolerance` of the other surface,
---averaged over samples. One empty mask gives 0, and a sample with two is left out.
---Inputs: masks of 0 and 1, as (N, height, width) or (N, depth, height, width); a weight for each.
---A mask's surface is its pixels that share a side with the background or the image's border.
---Options:
---  tolerance: the greatest distance that is near enough, in the unit of the spacing.
---  spacing: the size of a pixel: one number, or one for each axis in order. By default 1.
---Elsewhere:
---  monai SurfaceDiceMetric
---Differences: MONAI takes a channel for each class; here, give one class's masks.
local lumet = require("lumet")

local segmentation = lumet.segmentation

local SurfaceDice = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { tolerance = 1, spacing = lumet.optional },
  better = "higher",
})

function SurfaceDice:reset()
  segmentation.check_spacing(self.options, { tolerance = "not_negative" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor scores
---@return lumet.Tensor counted
function SurfaceDice:update(y_true, y_pred, weight)
  local function score(from_true, from_predicted)
    -- In float32, as MONAI compares, three pixels of 0.1 are within 0.3.
    local distances = lumet.concat({ from_true, from_predicted }):astype("float32")
    return distances:le(self.options.tolerance):logical_and(distances:isfinite()):mean()
  end
  return segmentation.by_surface(y_true, y_pred, weight, self.options.spacing, score)
end

return SurfaceDice
