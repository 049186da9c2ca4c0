---One minus the intersection over union of paired boxes, perhaps with a penalty that pulls them together.
---
---Formula: `1 - shared / union`. giou adds the empty share of the box around both; diou adds the
---squared distance of the centres over that box's squared diagonal; ciou adds to diou a term for the
---aspect ratios, whose factor has no gradient. Each divisor has 1e-7 added.
---Inputs: boxes of one shape, with the corners x1, y1, x2, y2 on the last axis; weights.
---Options:
---  kind: iou, giou, diou or ciou.
---Elsewhere:
---  torchvision generalized_box_iou_loss: box_iou_loss(kind=giou)
---  torchvision distance_box_iou_loss: box_iou_loss(kind=diou)
---  torchvision complete_box_iou_loss: box_iou_loss(kind=ciou)
---Differences: A true box with its corners the wrong way round is an error. With ciou, a box that is
---a point has a loss, where torchvision gives NaN.
local lumet = require("lumet")

local BoxIouLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { kind = "iou" },
  skip_laws = { "gradient" }, -- ciou holds one factor constant on purpose
})

function BoxIouLoss:reset()
  lumet.expect_choice(self.options, "kind", lumet.losses.BOX_KINDS)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function BoxIouLoss:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local has_corners = y_true:ndim() > 1 and y_true:size(-1) == 4
  lumet.expect(has_corners, "each box needs the corners x1, y1, x2, y2, in shape (N, 4)")
  local least = (y_true:slice(-1, 2) - y_true:slice(-1, 0, 2)):min(-1)
  local message =
    "a box of y_true has a side of %s; give corners x1, y1, x2, y2, not a width and height"
  lumet.losses.expect(weight, least:lt(0):logical_not(), message, least)
  return lumet.losses.box_loss(y_true, y_pred, self.options.kind, 1e-7)
end

return BoxIouLoss
