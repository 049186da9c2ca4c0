---The average symmetric surface distance (ASSD) between true and predicted masks.
---
---Formula: the mean distance from the pixels of both surfaces to the other surface, averaged over
---samples. One empty mask gives infinity, and a sample with two is left out.
---Inputs: masks of 0 and 1, as (N, height, width) or (N, depth, height, width); a weight for each.
---A mask's surface is its pixels that share a side with the background or the image's border.
---Options:
---  spacing: the size of a pixel: one number, or one for each axis in order. By default 1.
---Elsewhere:
---  monai SurfaceDistanceMetric
---Differences: It is MONAI's `symmetric=True`. MONAI takes a channel for each class; here, give one
---class's masks.
local lumet = require("lumet")

local segmentation = lumet.segmentation

local AverageSurfaceDistance = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { spacing = lumet.optional },
  better = "lower",
})

function AverageSurfaceDistance:reset()
  segmentation.check_spacing(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor scores
---@return lumet.Tensor counted
function AverageSurfaceDistance:update(y_true, y_pred, weight)
  local function score(from_true, from_predicted)
    return lumet.concat({ from_true, from_predicted }):mean()
  end
  return segmentation.by_surface(y_true, y_pred, weight, self.options.spacing, score)
end

return AverageSurfaceDistance
