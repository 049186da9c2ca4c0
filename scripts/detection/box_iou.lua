---The mean overlap of every pair of a detected and a true box that share an image and a label.
---
---Formula: the mean over pairs of `1 - box_iou_loss`. Nothing is matched, so unless `min_iou` is set,
---the pairs of different objects count too. In an image with boxes on one side only, each counts as 0.
---Inputs: a record for each image, with lists of `boxes` and `labels`; a weight for each image.
---Options:
---  kind: iou, giou, diou or ciou.
---  box_format: xywh for a corner, width and height; xyxy for two corners; cxcywh for the centre, width and height.
---  min_iou: leave out the pairs that score less.
---  respect_labels: false pairs boxes whatever their labels.
---Elsewhere:
---  torchmetrics IntersectionOverUnion: box_iou(box_format=xyxy)
---  torchmetrics GeneralizedIntersectionOverUnion: box_iou(kind=giou, box_format=xyxy)
---  torchmetrics DistanceIntersectionOverUnion: box_iou(kind=diou, box_format=xyxy)
---  torchmetrics CompleteIntersectionOverUnion: box_iou(kind=ciou, box_format=xyxy)
---Differences: With no pair the result is NaN, not 0. Without `respect_labels`, torchmetrics gives an
---image with n boxes on one side only n² zeros. There are no values by class.
local lumet = require("lumet")

local detection = lumet.detection

local TINY = 1e-300 -- so that boxes with no area score 0

local BoxIou = lumet.metric({
  inputs = { y_true = "records", y_pred = "records" },
  options = { kind = "iou", box_format = "xywh", min_iou = lumet.optional, respect_labels = true },
  better = "higher",
})

function BoxIou:reset()
  local formats = { "xywh", "xyxy", "cxcywh" }
  local rules = { kind = lumet.losses.BOX_KINDS, box_format = formats, min_iou = "number" }
  lumet.losses.check_options(self.options, rules)
  self.overlap = lumet.Mean()
end

---@param boxes lumet.Boxes
---@param positions lumet.Tensor
---@return lumet.Tensor
local function corners(boxes, positions)
  local x, y, width, height = boxes.sides[1], boxes.sides[2], boxes.sides[3], boxes.sides[4]
  return lumet.stack({ x, y, x + width, y + height }, 1):take(positions, 0)
end

---@param y_true lumet.Records
---@param y_pred lumet.Records
---@param weight lumet.Tensor?
function BoxIou:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local options = self.options
  local truth = detection.boxes(y_true, "y_true", options.box_format)
  local found = detection.boxes(y_pred, "y_pred", options.box_format)
  local true_groups, found_groups = truth.images, found.images
  if options.respect_labels then
    local true_ids, found_ids, classes = detection.number_classes(truth.labels, found.labels)
    true_groups, found_groups =
      true_groups * #classes + true_ids, found_groups * #classes + found_ids
  end
  local detections, objects = detection.pairs(found_groups, true_groups)
  local scores = 1
    - lumet.losses.box_loss(corners(truth, objects), corners(found, detections), options.kind, TINY)
  local images = truth.images:take(objects)
  self.overlap:add(scores, weight and weight:take(images), scores:ge(options.min_iou or -math.huge))
  local true_counts, found_counts = y_true.boxes:lengths(), y_pred.boxes:lengths()
  local alone = lumet.where(true_counts:logical_and(found_counts), 0, true_counts + found_counts)
  self.overlap:add(0 * alone, weight, alone)
end

---@return number
function BoxIou:result()
  return lumet.regression.warn_of_nan(self.overlap:value(), "no two boxes make a pair")
end

return BoxIou
