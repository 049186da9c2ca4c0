---Panoptic quality: how well the segments of an image are both found and outlined.
---
---Formula: segments of one category match if their IoU is above 0.5. For each category, `sq` is the
---matches' mean IoU, `rq = tp / (tp + fp / 2 + fn / 2)`, and `pq = sq * rq`. The result has their
---means over the categories that occur.
---Inputs: (N, ..., 2), with each pixel's category and instance id; a weight for each image.
---Options:
---  things: the categories that have instances. If it is given, any category in neither list is
---    void, and is not scored. By default, all but the stuffs.
---  stuffs: the categories without instances, such as sky; their instance ids are ignored.
---  modified: score a stuff by its mean IoU, with no threshold, over the images that truly have it.
---  allow_unknown: take a category of y_pred that is in neither list as void, not as an error.
---Elsewhere:
---  torchmetrics PanopticQuality
---  torchmetrics ModifiedPanopticQuality: panoptic_quality(modified=true)
local lumet = require("lumet")

local renumber = lumet.clustering.renumber

local VOID = -1

local PanopticQuality = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = {
    things = lumet.optional,
    stuffs = lumet.optional,
    modified = false,
    allow_unknown = false,
  },
})

function PanopticQuality:reset()
  local things, stuffs = self.options.things, self.options.stuffs
  for name, list in pairs({ things = things, stuffs = stuffs }) do
    if lumet.size(list) > 0 then
      lumet.losses.check_options({ [name] = list }, { [name] = "classes" })
    end
  end
  local is_both = lumet.isin(things or {}, stuffs or {})
  lumet.expect(is_both:any() == 0, "a category is listed in both things and stuffs")
  self.totals = lumet.By(lumet.Sum, { axis = 0 })
end

---Neighbouring pixels mostly agree, so the rest of the work is on runs of them.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return { truth: lumet.Tensor, guess: lumet.Tensor, image: lumet.Tensor, length: lumet.Tensor }
local function runs_of(y_true, y_pred, weight)
  local truth, guess = y_true:reshape(-1, 2), y_pred:reshape(-1, 2)
  local pixels, positions = #truth / #y_true, lumet.arange(#truth)
  local changes = truth:diff(0):ne(0):logical_or(guess:diff(0):ne(0)):any(1)
  local starts = positions:filter(changes:pad({ { 1, 0 } }):logical_or((positions % pixels):eq(0)))
  local length, image = lumet.concat({ starts, { #truth } }):diff(), (starts / pixels):floor()
  local kept = weight and weight:take(image) or length
  return {
    truth = truth:take(starts:filter(kept), 0),
    guess = guess:take(starts:filter(kept), 0),
    image = image:filter(kept),
    length = length:filter(kept),
  }
end

---@alias lumet.ImageSegments { of_run: lumet.Tensor, area: lumet.Tensor, category: lumet.Tensor, image: lumet.Tensor }

---@param pixels lumet.Tensor The category and instance of each run.
---@param runs table
---@param options table<string, any>
---@return lumet.ImageSegments
local function segments_of(pixels, runs, options)
  local category = pixels:take(0, 1):astype("int64")
  local is_stuff = category:isin(options.stuffs or {})
  local is_thing = options.things and category:isin(options.things) or is_stuff:logical_not()
  category = lumet.where(is_thing:logical_or(is_stuff), category, VOID)
  local category_ids, categories = renumber(category)
  local instance_ids, instances = renumber(lumet.where(is_thing, pixels:take(1, 1), 0))
  local group_ids, groups = renumber(runs.image * #categories + category_ids)
  local of_run, segments = renumber(group_ids * #instances + instance_ids)
  local group = groups:take((segments / #instances):floor())
  return {
    of_run = of_run,
    area = runs.length:segment_sum(of_run),
    category = categories:take(group % #categories),
    image = (group / #categories):floor(),
  }
end

---Adds each segment's IoU, and whether it is a match or a miss.
---@param segments lumet.ImageSegments
---@param weight lumet.Tensor?
---@param columns lumet.Tensor[]
function PanopticQuality:add_segments(segments, weight, columns)
  local weights = weight and weight:take(segments.image)
  self.totals:add(segments.category, lumet.stack(columns, 1), weights, segments.category:ne(VOID))
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function PanopticQuality:update(y_true, y_pred, weight)
  local options = self.options
  lumet.expect_same_shape(y_true, y_pred)
  local has_pairs = y_true:ndim() > 2 and y_true:size(-1) == 2
  lumet.expect(has_pairs, "each pixel needs a category and an instance id, in shape (N, ..., 2)")
  weight = lumet.segmentation.image_weights(weight, y_true)
  for i, input in ipairs({ y_true, y_pred }) do
    local message = " is %s, but categories and instance ids are whole numbers from 0"
    local is_id = input:ge(0):logical_and((input % 1):eq(0))
    lumet.losses.expect(weight, is_id, (i == 1 and "y_true" or "y_pred") .. message, input)
  end
  local runs = runs_of(y_true, y_pred, weight)
  if #runs.length == 0 then
    return
  end
  local truth, guess =
    segments_of(runs.truth, runs, options), segments_of(runs.guess, runs, options)
  local is_void = truth.category:eq(VOID):take(truth.of_run)
  local is_unknown = guess.category:eq(VOID):take(guess.of_run)
  if not options.allow_unknown and is_unknown:any() == 1 then
    local message =
      "y_pred has category %.0f; list it in things or stuffs, or set allow_unknown=true"
    error(message:format(runs.guess[is_unknown:argmax()][0]))
  end
  local true_void = (runs.length * is_unknown):segment_sum(truth.of_run)
  local guessed_void = (runs.length * is_void):segment_sum(guess.of_run)

  local pair_ids, pair_keys = renumber(truth.of_run * #guess.area + guess.of_run)
  local t, g = (pair_keys / #guess.area):floor(), pair_keys % #guess.area
  local shared, category = runs.length:segment_sum(pair_ids), truth.category:take(t)
  local union = (truth.area - true_void):take(t) + (guess.area - guessed_void):take(g) - shared
  local iou = lumet.where(category:eq(guess.category:take(g)), shared / union, 0)
  local loose = options.modified and options.stuffs or {}
  local is_match = iou:gt(0.5):logical_or(category:isin(loose))

  local found = is_match:segment_sum(t):gt(0)
  local missed = found:logical_not():logical_and((2 * true_void):le(truth.area))
  local ious = lumet.where(is_match, iou, 0):segment_sum(t)
  self:add_segments(truth, weight, { ious, found, missed })
  local is_excused = guess.category:isin(loose):logical_or((2 * guessed_void):gt(guess.area))
  local spurious = is_match:logical_and(iou):segment_sum(g):logical_or(is_excused):logical_not()
  self:add_segments(guess, weight, { 0 * guess.area, 0 * guess.area, spurious })
end

---@return number|table<string, number>
function PanopticQuality:result()
  local _, totals = self.totals:value()
  totals = #totals > 0 and totals:filter(totals:any(1)) or totals
  if #totals == 0 then
    return lumet.undefined("no segment has counted")
  end
  local iou, matches, misses = totals:take(0, 1), totals:take(1, 1), totals:take(2, 1)
  local sq, rq = lumet.where(matches, iou / matches, 0), matches / (matches + misses / 2)
  return { pq = (sq * rq):mean(), sq = sq:mean(), rq = rq:mean() }
end

return PanopticQuality
