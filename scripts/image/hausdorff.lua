---The Hausdorff distance: how far the true and the predicted surface are apart at the worst place.
---
---Formula: the greatest distance from a pixel of either surface to the other surface, averaged over
---samples. One empty mask gives infinity, and a sample with two is left out.
---Inputs: masks of 0 and 1, as (N, height, width) or (N, depth, height, width); a weight for each.
---A mask's surface is its pixels that share a side with the background or the image's border.
---Options:
---  percentile: take this percentile of each direction's distances, and the greater of the two;
---    95 gives HD95.
---  spacing: the size of a pixel: one number, or one for each axis in order. By default 1.
---Elsewhere:
---  monai HausdorffDistanceMetric
---  torchmetrics HausdorffDistance
---Differences: Those libraries take a channel for each class; here, give one class's masks.
local lumet = require("lumet")

local segmentation = lumet.segmentation

local Hausdorff = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { percentile = 100, spacing = lumet.optional },
  better = "lower",
})

function Hausdorff:reset()
  local percentile = self.options.percentile
  segmentation.check_spacing(self.options)
  lumet.expect(percentile >= 0 and percentile <= 100, "the option percentile must be from 0 to 100")
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor scores
---@return lumet.Tensor counted
function Hausdorff:update(y_true, y_pred, weight)
  local function score(from_true, from_predicted)
    local q = self.options.percentile / 100
    if q == 1 then -- which needs no sorting
      return math.max(from_true:max(), from_predicted:max())
    end
    return math.max(from_true:quantile(q), from_predicted:quantile(q))
  end
  return segmentation.by_surface(y_true, y_pred, weight, self.options.spacing, score)
end

return Hausdorff
