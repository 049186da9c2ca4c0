---`lumet.segmentation`: the overlaps and surface distances of each image's masks.
local checks = require("lumet.families.losses.checks")
local classification = require("lumet.families.classification")
local core = require("lumet.core")

local ops = core.methods

---Pixel counts of shape `(images, classes)`, which are 0 for a class that is not scored.
---@alias lumet.Overlaps { shared: lumet.Tensor, true_size: lumet.Tensor, predicted_size: lumet.Tensor }

---@class lumet.Segmentation
local segmentation = {}

---One weight for each image, or nil.
---@param weight lumet.Tensor?
---@param images lumet.Tensor
---@return lumet.Tensor?
function segmentation.image_weights(weight, images)
  if images:ndim() < 2 then
    core.fail("there must be an image in each row; for one image, add a first axis", "shape")
  elseif weight and weight:ndim() > 0 and weight:size() ~= #weight then
    core.fail("this scores whole images, so give one weight for each, not for each pixel", "shape")
  end
  return weight and weight:flatten():broadcast_to(#images)
end

---@param ids lumet.Tensor
---@param mask lumet.Tensor
---@param classes integer
---@return lumet.Tensor
local function count_by_image(ids, mask, classes)
  local cells = ids + classes * core.iota({ ids:shape() }, 0)
  return cells:bincount(mask, #ids * classes):reshape(#ids, classes)
end

---How each class's true and predicted pixels overlap in each image.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.ClassificationOptions
---@param scored integer[]? The classes to count; by default all.
---@return lumet.Overlaps
function segmentation.overlaps(y_true, y_pred, weight, options, scored)
  local labels, predicted, _, counted = classification.decide(y_true, y_pred, weight, options)
  segmentation.image_weights(weight, labels)
  core.flush() -- so that a wrong label gets its own message
  local kept = counted and core.line_up(counted, labels):ne(0) or core.tensor(1, "bool")
  kept = kept:broadcast_to({ labels:shape() })
  labels, predicted = ops.where(kept, labels, 0), ops.where(kept, predicted, 0)
  local counts
  if options.task == "multilabel" then
    counts = ops.stack({ labels * predicted, labels, predicted })
    counts = counts:reshape(3, #labels, -1, labels:size(-1)):sum(2)
  else
    local classes = math.max(labels:max(), predicted:max()) + 1
    counts = ops.stack({
      count_by_image(labels, kept:logical_and(labels:eq(predicted)), classes),
      count_by_image(labels, kept, classes),
      count_by_image(predicted, kept, classes),
    })
  end
  local ids = core.iota({ 1, 1, counts:size(-1) }, 2)
  if scored then
    counts = counts * ids:isin(scored)
  elseif options.ignore_index and options.task ~= "multilabel" then
    counts = counts * ids:ne(options.ignore_index)
  end
  return { shared = counts[0], true_size = counts[1], predicted_size = counts[2] }
end

---Refuses the options that mean nothing where each image is scored apart.
---@param options lumet.ClassificationOptions
function segmentation.check_per_image(options)
  classification.check_options(options, { average = { "macro" } })
  if options.zero_division or options.pos_label ~= 1 then
    core.fail("per_image takes no zero_division or pos_label; choose classes with labels", "usage")
  end
end

---Refuses a `spacing` that is not above 0, and options that break a script's own rules.
---@param options table<string, any>
---@param rules? table<string, lumet.OptionRule>
function segmentation.check_spacing(options, rules)
  checks.check_options(options, classification.extended({ spacing = "weights" }, rules))
  if options.spacing and ops.min(options.spacing) <= 0 then
    core.fail("the option spacing must be above 0", "usage")
  end
end

---Whether some volume has just one voxel set in each line along an axis, and is not a plane.
---@param masks lumet.Tensor
---@param axis integer
---@return boolean
local function has_one_hot_row(masks, axis)
  local others = axis == 1 and { 2, 3 } or { 1, 2 }
  local fits = masks:sum(axis):eq(1):all({ 1, 2 })
  return fits:any() == 1 and fits:logical_and(masks:any(others):sum(1):gt(1)):any() == 1
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param spacing any
local function expect_masks(y_true, y_pred, weight, spacing)
  core.expect_same_shape(y_true, y_pred)
  local shape, axes = { y_true:shape() }, y_true:ndim() - 1
  local text, is_listed = table.concat(shape, ", "), spacing and ops.ndim(spacing) > 0
  if axes ~= 2 and axes ~= 3 then
    local message =
      "masks must have shape (N, height, width) or (N, depth, height, width), not (%s); for one image, add a first axis"
    core.fail(message:format(text), "shape")
  elseif is_listed and #spacing ~= axes then
    local message = "spacing lists %d sizes, but masks of shape (%s) have %d axes after the first"
    core.fail(message:format(#spacing, text, axes), "shape")
  elseif axes == 3 and not is_listed and (shape[2] == 1 or shape[4] == 1) then
    local message =
      "masks of shape (%s) may have a channel axis, or be volumes so thin that all is surface; drop that axis, or for volumes list the spacing, as in spacing={1, 1, 1}"
    core.fail(message:format(text), "shape")
  end
  for _, axis in ipairs(axes == 3 and not is_listed and { 1, 3 } or {}) do
    if has_one_hot_row(y_true, axis) then
      local message =
        "masks of shape (%s) are one-hot along axis %d, so they have a channel for each class; give one class's masks, or for volumes list the spacing, as in spacing={1, 1, 1}"
      core.fail(message:format(text, axis), "shape")
    end
  end
  local advice =
    " is %s, but a mask holds only 0 and 1; compare it with a class or a threshold first"
  checks.expect(weight, core.within(y_true, 0, 1, true), "y_true" .. advice, y_true)
  checks.expect(weight, core.within(y_pred, 0, 1, true), "y_pred" .. advice, y_pred)
end

---Cuts a stack of masks down to the box that holds all that is set in them.
---@param masks lumet.Tensor With something set.
---@return lumet.Tensor
local function cropped(masks)
  for axis = 1, masks:ndim() - 1 do
    local others = core.iota(masks:ndim(), 0):totable()
    table.remove(others, axis + 1)
    local is_used = masks:any(others)
    masks = masks:slice(axis, is_used:argmax(), #is_used - is_used:flip():argmax())
  end
  return masks
end

---What is set in a stack of masks, and shares a side with the border or with something that is not.
---@param masks lumet.Tensor
---@return lumet.Tensor
local function surfaces_of(masks)
  local inside = masks
  for axis = 1, masks:ndim() - 1 do
    local outside = core.full({ masks:slice(axis, 0, 1):shape() }, 0, "bool")
    local padded = ops.concat({ outside, masks, outside }, axis)
    inside = inside:logical_and(padded:slice(axis, 0, -2)):logical_and(padded:slice(axis, 2))
  end
  return masks:gt(inside)
end

---@param masks lumet.Tensor A true mask and a predicted one, neither empty.
---@param spacing any
---@return lumet.Tensor from_true
---@return lumet.Tensor from_predicted
local function surface_distances(masks, spacing)
  local surfaces = core.computed(surfaces_of(cropped(masks)))
  local axes = (core.iota(masks:ndim() - 1, 0) + 1):totable()
  local distances = surfaces:logical_not():distance_transform(axes, spacing)
  return distances[1]:filter(surfaces[0]), distances[0]:filter(surfaces[1])
end

---Scores each pair of masks by the distances from each one's surface pixels to the other's surface.
---If one mask is empty, each direction has the one distance infinity.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param spacing any The size of a pixel: nil, a number, or one for each axis.
---@param score fun(from_true: lumet.Tensor, from_predicted: lumet.Tensor): number
---@return lumet.Tensor scores
---@return lumet.Tensor counted A mask without the pairs in which both are empty.
function segmentation.by_surface(y_true, y_pred, weight, spacing, score)
  expect_masks(y_true, y_pred, weight, spacing)
  segmentation.image_weights(weight, y_true)
  local scores, counted, far = core.buffer(#y_true), core.buffer(#y_true), core.full(1, math.huge)
  for i = 0, #y_true - 1 do
    local masks = ops.stack({ y_true[i]:ne(0), y_pred[i]:ne(0) })
    local filled = masks:reshape(2, masks[0]:size()):any(1):sum()
    if filled == 2 then
      scores[i], counted[i] = score(surface_distances(masks, spacing)), 1
    elseif filled == 1 then
      scores[i], counted[i] = score(far, far), 1
    end
  end
  return core.tensor(scores), core.tensor(counted)
end

return segmentation
