---Boxes, and matching detections to objects as COCO does.
local core = require("lumet.core")
local lumet = require("lumet")

---@class lumet.Detection
local detection = {}

---The boxes of all the images, as columns.
---@class lumet.Boxes
---@field images lumet.Tensor Each one's row.
---@field labels lumet.Tensor|lumet.Text
---@field sides lumet.Tensor[] x, y, width and height.
---@field area lumet.Tensor

---@param records lumet.Records
---@param input string
---@param field string
---@return lumet.Lists
function detection.field(records, input, field)
  local lists = rawget(records, field)
  if getmetatable(lists) ~= "lumet.Lists" then
    local fields = table.concat(require("lumet.runtime.suggest").names(records), ", ")
    core.fail(
      ("%s needs a list of %s for each image; its fields are %s"):format(input, field, fields),
      "shape"
    )
  end
  return lists
end

---@param records lumet.Records
---@param input string
---@param format "xywh"|"xyxy"|"cxcywh"
---@return lumet.Boxes
function detection.boxes(records, input, format)
  local lists = detection.field(records, input, "boxes")
  local boxes, sides = lists:values(), {}
  if
    getmetatable(boxes) ~= "lumet.Tensor"
    or #boxes > 0 and (boxes:ndim() ~= 2 or boxes:size(1) ~= 4)
  then
    core.fail(input .. ": each box must be a list of four numbers", "shape")
  end
  boxes = boxes:reshape(-1, 4):astype("float64")
  for i = 1, 4 do
    sides[i] = boxes:take(i - 1, 1)
  end
  for i = 1, 2 do
    sides[i + 2] = format == "xyxy" and sides[i + 2] - sides[i] or sides[i + 2]
    sides[i] = format == "cxcywh" and sides[i] - sides[i + 2] / 2 or sides[i]
  end
  local is_box = (sides[1] + sides[2] + sides[3] + sides[4]):isfinite()
    * sides[3]:ge(0)
    * sides[4]:ge(0)
  local message =
    " has a box that is not finite, or whose width or height is negative; check box_format"
  lumet.expect(lumet.lists(is_box, lists:lengths()):all(), input .. message)
  local labels = detection.field(records, input, "labels"):values()
  return { images = lists:row_ids(), labels = labels, sides = sides, area = sides[3] * sides[4] }
end

---Intersection over union of some pairs of boxes. For a crowd, it is over the first box alone.
---@param a lumet.Boxes
---@param in_a lumet.Tensor
---@param b lumet.Boxes
---@param in_b lumet.Tensor
---@param is_crowd lumet.Operand By pair.
---@return lumet.Tensor
function detection.iou(a, in_a, b, in_b, is_crowd)
  local shared = 1 ---@type any
  for i = 1, 2 do
    local start = a.sides[i]:take(in_a):maximum(b.sides[i]:take(in_b))
    local stop = (a.sides[i] + a.sides[i + 2])
      :take(in_a)
      :minimum((b.sides[i] + b.sides[i + 2]):take(in_b))
    shared = shared * (stop - start):maximum(0)
  end
  local own = a.area:take(in_a)
  return lumet.where(
    shared,
    shared / lumet.where(is_crowd, own, own + b.area:take(in_b) - shared),
    0
  )
end

---Class ids from 0, alike for two columns of labels.
---@param first any
---@param second any
---@return lumet.Tensor, lumet.Tensor
---@return any classes The label of each id.
function detection.number_classes(first, second)
  if type(first) == "table" or type(second) == "table" then
    if type(first) ~= type(second) and #first > 0 and #second > 0 then
      core.fail("labels are text on one side and numbers on the other; make them alike", "shape")
    end
    return (type(first) == "table" and first or second).ids(first, second)
  end
  local keys = core.keys()
  local first_ids, second_ids = core.number_keys(keys, first), core.number_keys(keys, second)
  return first_ids, second_ids, core.keys_by_id(keys)
end

---Rows pair by position, so any `image_id` that both sides have must agree.
---@param y_true lumet.Records
---@param y_pred lumet.Records
function detection.expect_same_images(y_true, y_pred)
  local function ids_in(records)
    local ids = rawget(records, "image_id")
    if getmetatable(ids) == "lumet.Lists" then -- torchvision's are lists of one
      return ids:lengths():eq(1):all() == 1 and ids:values() or nil
    end
    return type(ids) == "userdata" and ids:size() == #ids and ids:flatten() or ids
  end
  local ours, theirs = ids_in(y_true), ids_in(y_pred)
  if ours and getmetatable(ours) == getmetatable(theirs) then
    lumet.expect(ours:eq(theirs), "y_true and y_pred differ in image_id; sort both by it")
  end
end

---Refuses a label that is only predicted, and is a true one but for its spelling.
---@param classes any The label of each id.
---@param true_ids lumet.Tensor
function detection.expect_same_spelling(classes, true_ids)
  if type(classes) ~= "table" then
    return
  end
  local counts, known = true_ids:bincount(nil, #classes):totable(), {}
  for i, label in ipairs(classes) do
    known[core.fold(label)] = counts[i] > 0 and label or known[core.fold(label)]
  end
  for i, label in ipairs(classes) do
    if counts[i] == 0 and known[core.fold(label)] then
      local message = "y_pred has the label '%s', where y_true has '%s'; spell them alike"
      core.fail(message:format(label, known[core.fold(label)]), "shape")
    end
  end
end

---The positions that sort by group, and within each by falling score. Ties keep their order.
---@param groups lumet.Tensor
---@param scores lumet.Tensor
---@return lumet.Tensor
function detection.best_first(groups, scores)
  local order = (-scores):argsort()
  return order:take(groups:take(order):astype("int64"):argsort())
end

---Every pair of a detection and an object in the same group, with each detection's objects last first.
---@param found lumet.Tensor The detections' groups.
---@param truths lumet.Tensor
---@return lumet.Tensor detections
---@return lumet.Tensor objects
function detection.pairs(found, truths)
  local order = truths:argsort()
  local sorted = truths:take(order)
  local stops = sorted:searchsorted(found, "right")
  local counts = stops - sorted:searchsorted(found)
  return core.ranges(nil, counts, 0), order:take(core.ranges(stops - 1, counts, -1))
end

---For each threshold, the pairs that are made when the detections choose in turn. Each takes the free
---object that it overlaps most, and one that is ignored only if it can have no other.
---@param pairs { detections: lumet.Tensor, objects: lumet.Tensor, iou: lumet.Tensor, is_crowd: lumet.Tensor }
---@param is_ignored lumet.Tensor By pair.
---@param thresholds lumet.Tensor
---@return lumet.Tensor hits For each detection and threshold, whether it took an object that counts.
---@return lumet.Tensor matches Whether it took any.
function detection.match(pairs, is_ignored, thresholds)
  local order = detection.best_first(2 * pairs.detections + is_ignored, pairs.iou)
  local spare_ids = lumet.arange(#order) + pairs.objects:max() + 1 -- a crowd is never used up
  local objects = lumet.where(pairs.is_crowd, spare_ids, pairs.objects):take(order)
  local choosers = pairs.detections:take(order)
  local taken = choosers:match_greedily(
    objects,
    pairs.iou:take(order):expand_dims(1):ge(thresholds:expand_dims(0))
  )
  local counts = is_ignored:take(order):logical_not():expand_dims(1)
  return taken:logical_and(counts):segment_sum(choosers), taken:segment_sum(choosers)
end

return detection
