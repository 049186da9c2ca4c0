---COCO's mean average precision and recall of detected boxes.
---
---Formula: precision at 101 levels of recall, averaged over those, over ten thresholds of IoU from 0.5 to 0.95, and over
---classes. Objects are small up to an area of 32², and large from 96². `mar_1`, `mar_10` and `mar_100` are the recall
---with at most so many detections of each class in an image.
---Inputs: a record for each image, with lists of `boxes` and `labels`. y_pred has `scores` too, and y_true may have
---`iscrowd` and `area`. They may also be COCO's own files of annotations and of results.
---Options:
---  box_format: xywh for a corner, width and height; xyxy for two corners; cxcywh for the centre, width and height.
---  per_class: also give `map_per_class` and `mar_100_per_class`, by label.
---Elsewhere:
---  pycocotools COCOeval
---  torchmetrics MeanAveragePrecision: coco_map(box_format=xyxy)
---Differences: a figure with no true object is NaN, where those give -1. Tied scores keep the order of the rows.
local lumet = require("lumet")

local detection = lumet.detection

-- As NumPy rounds them, since an overlap or a recall can fall exactly on one.
local THRESHOLDS = lumet.concat({ 0.5 + lumet.arange(9) * ((0.95 - 0.5) / 9), { 0.95 } })
local RECALLS = lumet.arange(101) * 0.01
local SIZES = { "", "small", "medium", "large" }
local LEAST_AREAS, GREATEST_AREAS = { { 0, 0, 32 ^ 2, 96 ^ 2 } }, { { 1e10, 32 ^ 2, 96 ^ 2, 1e10 } }
local MOST_DETECTIONS = 100

---@class lumet.CocoMap: lumet.Metric
---@field options { box_format: "xywh"|"xyxy"|"cxcywh", per_class: boolean }
local CocoMap = lumet.metric({
  inputs = { y_true = "records", y_pred = "records" },
  options = { box_format = "xywh", per_class = false },
  better = "higher",
})

function CocoMap:reset()
  lumet.expect_choice(self.options, "box_format", { "xywh", "xyxy", "cxcywh" })
  self.objects = { labels = lumet.List(), counts = lumet.List() }
  self.found =
    { labels = lumet.List(), scores = lumet.List(), counts = lumet.List(), is_near = lumet.List() }
  -- Few detections are near an object. Only those have outcomes, by size and by threshold.
  self.near = { ranks = lumet.List(), hits = lumet.List(), changes = lumet.List() }
end

---@param area lumet.Tensor
---@return lumet.Tensor # A mask with a column for each size.
local function sizes_of(area)
  return area:expand_dims(1):ge(LEAST_AREAS):logical_and(area:expand_dims(1):le(GREATEST_AREAS))
end

---@param pairs table See `detection.match`.
---@param object_counts lumet.Tensor
---@param counts lumet.Tensor Whether each detection would count at each size, if it took no object.
function CocoMap:add_outcomes(pairs, object_counts, counts)
  local hits, changes = {}, {}
  for i = 1, #SIZES do
    local is_ignored = object_counts:take(i - 1, 1):take(pairs.objects):logical_not()
    local own_hits, matches = detection.match(pairs, is_ignored, THRESHOLDS)
    hits[i], changes[i] = own_hits, own_hits - matches * counts:slice(1, i - 1, i)
  end
  self.near.hits:add(lumet.stack(hits, 1):astype("bool"))
  self.near.changes:add(lumet.stack(changes, 1):astype("int8"))
end

---@param y_true lumet.Records
---@param y_pred lumet.Records
function CocoMap:update(y_true, y_pred)
  lumet.losses.expect_both(y_true, y_pred)
  detection.expect_same_images(y_true, y_pred)
  local truth = detection.boxes(y_true, "y_true", self.options.box_format)
  local found = detection.boxes(y_pred, "y_pred", self.options.box_format)
  local listed_scores = detection.field(y_pred, "y_pred", "scores")
  lumet.expect(listed_scores:isnan():any():logical_not(), "y_pred has a score that is NaN")
  local is_crowd = y_true.iscrowd and y_true.iscrowd:values():ne(0)
    or lumet.zeros(#truth.area, "bool")
  local object_counts = sizes_of(y_true.area and y_true.area:values() or truth.area):logical_and(
    is_crowd:logical_not():expand_dims(1)
  )
  self.objects.labels:add(truth.labels)
  self.objects.counts:add(object_counts)

  local true_ids, found_ids, classes = detection.number_classes(truth.labels, found.labels)
  local scores, groups = listed_scores:values(), found.images * #classes + found_ids
  local order = detection.best_first(groups, scores)
  groups = groups:take(order)
  local ranks = lumet.arange(#order) - groups:searchsorted(groups)
  local is_kept = ranks:lt(MOST_DETECTIONS)
  order, groups, ranks = order:filter(is_kept), groups:filter(is_kept), ranks:filter(is_kept)

  local detections, objects = detection.pairs(groups, truth.images * #classes + true_ids)
  local iou = detection.iou(found, order:take(detections), truth, objects, is_crowd:take(objects))
  local close = iou:ge(THRESHOLDS[0]):nonzero()
  detections, objects = detections:take(close), objects:take(close)
  local is_near, counts = detections:bincount(nil, #order):gt(0), sizes_of(found.area:take(order))
  self.found.labels:add(found.labels:take(order))
  self.found.scores:add(scores:take(order))
  self.found.counts:add(counts)
  self.found.is_near:add(is_near)
  if #close > 0 then
    local pairs = { objects = objects, iou = iou:take(close), is_crowd = is_crowd:take(objects) }
    pairs.detections = (is_near:cumsum() - 1):take(detections)
    self.near.ranks:add(ranks:filter(is_near))
    self:add_outcomes(pairs, object_counts, counts:filter(is_near))
  end
end

---@param hits lumet.Tensor By detection, best first; then by size and threshold.
---@param counted lumet.Tensor How many detections have counted so far.
---@param objects lumet.Tensor By size.
---@return lumet.Tensor # By size and threshold.
local function average_precision(hits, counted, objects)
  local so_far = hits:cumsum(0)
  local best_from_here = (so_far / counted:maximum(1)):flip(0):cummax(0):flip(0)
  local levels = RECALLS:searchsorted(so_far / objects:maximum(1):reshape(1, -1, 1), "right")
  return (best_from_here * levels:pad({ { 1, 0 }, { 0, 0 }, { 0, 0 } }):diff(0)):sum(0) / #RECALLS
end

---Each class's average precision by size and threshold, and its hits with 1, 10 and 100 detections.
---@param ids lumet.Tensor The detections' classes.
---@param objects lumet.Tensor By class and size.
---@return lumet.Tensor precisions
---@return table<integer, lumet.Tensor> hits
function CocoMap:by_class(ids, objects)
  local none, is_near = lumet.zeros({ #SIZES, #THRESHOLDS }), self.found.is_near:value()
  local shape = { -1, #SIZES, #THRESHOLDS }
  local hits, changes =
    self.near.hits:value():reshape(shape), self.near.changes:value():reshape(shape)
  local order = detection.best_first(ids, self.found.scores:value())
  local counted = self.found.counts
    :value()
    :reshape(-1, #SIZES)
    :take(order, 0)
    :cumsum(0)
    :pad({ { 1, 0 }, { 0, 0 } })
  local starts = ids:bincount(nil, #objects):cumsum():pad({ { 1, 0 } })
  local places = is_near:take(order):nonzero()
  local near_order, near_starts =
    (is_near:cumsum() - 1):take(order:take(places)), places:searchsorted(starts):totable()
  local precisions, totals = {}, {}
  for class, start in ipairs(starts:slice(0, 0, -1):totable()) do
    local first, past = near_starts[class], near_starts[class + 1]
    local own = near_order:slice(0, first, past)
    local before = counted:take(places:slice(0, first, past) + 1, 0)
      - counted:slice(0, start, start + 1)
    precisions[class] = first == past and none
      or average_precision(
        hits:take(own, 0),
        before:expand_dims(2) + changes:take(own, 0):cumsum(0),
        objects[class - 1]
      )
  end
  for _, most in ipairs({ 1, 10, MOST_DETECTIONS }) do
    local is_within = self.near.ranks:value():lt(most):reshape(-1, 1)
    totals[most] = (hits:mean(2) * is_within):segment_sum(ids:filter(is_near), #objects)
  end
  return lumet.stack(precisions), totals
end

---@return table<string, any>
function CocoMap:result()
  local true_ids, ids, classes =
    detection.number_classes(self.objects.labels:value(), self.found.labels:value())
  detection.expect_same_spelling(classes, true_ids)
  local objects =
    self.objects.counts:value():reshape(-1, #SIZES):segment_sum(true_ids, math.max(#classes, 1))
  local precisions, hits = self:by_class(ids, objects)
  local function mean(by_class, size)
    return by_class:take(size, 1):filter(objects:take(size, 1)):mean()
  end
  local overall, recalls = precisions:mean(2), hits[MOST_DETECTIONS] / objects
  local result = {
    map = mean(overall, 0),
    map_50 = mean(precisions:take(0, 2), 0),
    map_75 = mean(precisions:take(5, 2), 0),
  }
  for most, found in pairs(hits) do
    result["mar_" .. most] = mean(found / objects, 0)
  end
  for size = 1, #SIZES - 1 do
    result["map_" .. SIZES[size + 1]], result["mar_" .. SIZES[size + 1]] =
      mean(overall, size), mean(recalls, size)
  end
  if result.map ~= result.map then
    lumet.undefined("there has been no true object but crowds")
  end
  if self.options.per_class then
    result.map_per_class, result.mar_100_per_class = {}, {}
    for _, class in ipairs(objects:take(0, 1):nonzero():totable()) do
      local label = classes:take(class)
      label = type(label) == "number" and ("%.17g"):format(label) or label
      result.map_per_class[label], result.mar_100_per_class[label] =
        overall[class][0], recalls[class][0]
    end
  end
  return result
end

return CocoMap
