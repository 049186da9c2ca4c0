---How far paired boxes are from covering each other.
local core = require("lumet.core")

local ops = core.methods

---Where boxes lie along x or y.
---@alias lumet.Span { low: lumet.Tensor, high: lumet.Tensor, size: lumet.Tensor }

---@class lumet.BoxLosses
local boxes = { BOX_KINDS = { "iou", "giou", "diou", "ciou" } }

---@param corners lumet.Tensor
---@param axis integer 0 for x, 1 for y.
---@return lumet.Span
local function span(corners, axis)
  local low, high = corners:take(axis, -1), corners:take(axis + 2, -1)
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
  return ops.where(is_flipped, -x.size, x.size):atan2(ops.where(is_flipped, -y.size, y.size))
end

---One minus the intersection over union, with the penalty that `kind` names.
---@param truth lumet.Tensor With x1, y1, x2, y2 on the last axis.
---@param guess lumet.Tensor
---@param kind string One of `BOX_KINDS`.
---@param epsilon number Added to each divisor.
---@return lumet.Tensor
function boxes.box_loss(truth, guess, kind, epsilon)
  local true_x, true_y, x, y = span(truth, 0), span(truth, 1), span(guess, 0), span(guess, 1)
  local width, outer_width, x_offset = compare(true_x, x)
  local height, outer_height, y_offset = compare(true_y, y)
  local shared = ops.where(width:gt(0):logical_and(height:gt(0)), width * height, 0)
  local union = true_x.size * true_y.size + x.size * y.size - shared
  local loss = 1 - shared / (union + epsilon)
  if kind == "iou" then
    return loss
  elseif kind == "giou" then
    local outer = outer_width * outer_height
    return loss + (outer - union) / (outer + epsilon)
  end
  local apart = (x_offset ^ 2 + y_offset ^ 2) / (outer_width ^ 2 + outer_height ^ 2 + epsilon)
  if kind == "diou" then
    return loss + apart
  end
  local aspect = (2 / math.pi * (slant(true_x, true_y) - slant(x, y))) ^ 2
  return loss + apart + (aspect / (loss + aspect + epsilon)):detach() * aspect
end

return boxes
