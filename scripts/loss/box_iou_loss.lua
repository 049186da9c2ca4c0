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

local EPSILON = 1e-7

local BoxIouLoss = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { kind = "iou" },
  skip_laws = { "gradient" }, -- ciou holds one factor constant on purpose
})

function BoxIouLoss:reset()
  lumet.expect_choice(self.options, "kind", { "iou", "giou", "diou", "ciou" })
end

---@alias lumet.Span { low: lumet.Tensor, high: lumet.Tensor, size: lumet.Tensor }

---@param boxes lumet.Tensor
---@param axis integer 0 for x, 1 for y.
---@return lumet.Span
local function span(boxes, axis)
  local low, high = boxes:take(axis, -1), boxes:take(axis + 2, -1)
  return { low = low, high = high, size = high - low }
end

---@param a lumet.Span
---@param b lumet.Span
---@return lumet.Tensor shared Negative if they are apart.
---@return lumet.Tensor around
---@return lumet.Tensor offset Of the centres.
local function compare(a, b)
  return a.high:minimum(b.high) - a.low:maximum(b.low),
    a.high:maximum(b.high) - a.low:minimum(b.low),
    ((a.low - b.low) + (a.high - b.high)) / 2
end

---`atan(width / height)`, without the division.
---@param x lumet.Span
---@param y lumet.Span
---@return lumet.Tensor
local function slant(x, y)
  local is_flipped = y.size:lt(0)
  return lumet.where(is_flipped, -x.size, x.size):atan2(lumet.where(is_flipped, -y.size, y.size))
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function BoxIouLoss:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local has_corners = y_true:ndim() > 1 and y_true:size(-1) == 4
  lumet.expect(has_corners, "each box needs the corners x1, y1, x2, y2, in shape (N, 4)")
  local true_x, true_y, x, y = span(y_true, 0), span(y_true, 1), span(y_pred, 0), span(y_pred, 1)
  local least = true_x.size:minimum(true_y.size)
  local message =
    "a box of y_true has a side of %s; give corners x1, y1, x2, y2, not a width and height"
  lumet.losses.expect(weight, least:lt(0):logical_not(), message, least)

  local width, outer_width, x_offset = compare(true_x, x)
  local height, outer_height, y_offset = compare(true_y, y)
  local shared = lumet.where(width:gt(0):logical_and(height:gt(0)), width * height, 0)
  local union = true_x.size * true_y.size + x.size * y.size - shared
  local loss, kind = 1 - shared / (union + EPSILON), self.options.kind
  if kind == "iou" then
    return loss
  elseif kind == "giou" then
    local outer = outer_width * outer_height
    return loss + (outer - union) / (outer + EPSILON)
  end
  local apart = (x_offset ^ 2 + y_offset ^ 2) / (outer_width ^ 2 + outer_height ^ 2 + EPSILON)
  if kind == "diou" then
    return loss + apart
  end
  local aspect = (2 / math.pi * (slant(true_x, true_y) - slant(x, y))) ^ 2
  return loss + apart + (aspect / (loss + aspect + EPSILON)):detach() * aspect
end

return BoxIouLoss
