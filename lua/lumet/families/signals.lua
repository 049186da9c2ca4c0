---`lumet.signals`: what the measures of images and waves share. docs/stock-losses.md describes it.
local checks = require("lumet.families.losses.checks")
local core = require("lumet.core")
local is_given = require("lumet.runtime.scripts.options").is_given
local scales = require("lumet.tensor.scales")
local vectors = require("lumet.families.losses.vectors")
local window = require("lumet.families.images").window

local ops = core.methods

---@class lumet.SsimOptions
---@field max_value number
---@field axis integer
---@field window "gaussian"|"uniform"
---@field size integer
---@field sigma number
---@field k1 number
---@field k2 number
---@field sample_covariance boolean
---@field scale_weights? number[]

local RULES = {
  max_value = "positive",
  window = { "gaussian", "uniform" },
  size = "count",
  sigma = "positive",
  k1 = "positive",
  k2 = "positive",
  scale_weights = "list",
}

-- How far noise or ringing may take a pixel outside 0 to 1, and how high an untrained model may.
local OVERSHOOT, WILD = 0.75, 32

local MOST_CHANNELS, LONG_SIGNAL = 8, 256

-- Images are blurred in strips of about this size, so that the work stays in the cache.
local STRIP_PIXELS = 2 ^ 15

---@class lumet.Signals
local signals = {}

---Both inputs in float64, with time last.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param zero_mean boolean
---@return lumet.Tensor
---@return lumet.Tensor
function signals.waves(y_true, y_pred, zero_mean)
  core.expect_same_shape(y_true, y_pred)
  if y_true:ndim() > 2 and y_true:size(-1) <= MOST_CHANNELS and y_true:size(-2) >= LONG_SIGNAL then
    local message =
      "the last axis is time, but shape (%s) seems to have channels there; put time last"
    core.fail(message:format(table.concat({ y_true:shape() }, ", ")), "shape")
  end
  local y, p = vectors.vectors(y_true, -1), vectors.vectors(y_pred, -1)
  if zero_mean then
    return y - y:mean(-1, true), p - p:mean(-1, true)
  end
  return y, p
end

---`y` scaled to be as near to `p` as it can.
---@param y lumet.Tensor
---@param p lumet.Tensor
---@param epsilon number Added to the energy of `y`.
---@return lumet.Tensor
function signals.fitted(y, p, epsilon)
  local energy, shared = (y ^ 2):sum(-1, true) + epsilon, (y * p):sum(-1, true)
  if core.are_narrow(y, p) or core.are_moderate(energy, shared:abs(), shared) then
    return y * (shared / energy)
  end
  local unit = scales.unit(y:abs():maximum(math.sqrt(epsilon)), -1)
  y = y / unit
  return y * ((y * p):sum(-1, true) / ((y ^ 2):sum(-1, true) + epsilon / unit / unit))
end

---The energy of `y` over that of `p - y`, in decibels.
---@param y lumet.Tensor
---@param p lumet.Tensor
---@param epsilon number Added to both energies.
---@return lumet.Tensor
function signals.decibels(y, p, epsilon)
  local signal, noise = (y ^ 2):sum(-1) + epsilon, ((p - y) ^ 2):sum(-1) + epsilon
  if core.are_narrow(y, p) or core.are_moderate(signal, noise) then
    return 10 * (signal / noise):log10()
  end
  local function level(x)
    local lengths = x:norm(-1)
    return ops
      .stack({ lengths, core.full({ lengths:shape() }, math.sqrt(epsilon)) })
      :norm(0)
      :log10()
  end
  return 20 * (level(y) - level(p - y))
end

---@alias lumet.WaveScore fun(y: lumet.Tensor, p: lumet.Tensor, options: table<string, any>): lumet.Tensor

---For each true source, the predicted one that it gets in the pairing with the greatest total.
---@param scores lumet.Tensor `(N, true, predicted)`
---@return lumet.Tensor
local function best_pairing(scores)
  -- A NaN fills its row or its column, so every pairing picks one.
  return (select(2, ops.where(scores:isnan(), 0, -scores):linear_assignment()))
end

---@param y lumet.Tensor
---@param p lumet.Tensor
---@param options table<string, any>
---@param score lumet.WaveScore
---@return lumet.Tensor
local function pooled_over_sources(y, p, options, score)
  local function pooled(sources)
    return score(y:reshape(#y, -1), sources:reshape(#y, -1), options)
  end
  if not options.permute then
    return pooled(p)
  end
  -- Only the sum of the pairs' products depends on the pairing. A fitted scale may be negative.
  local products = (y / scales.unit(y)):matmul((p / scales.unit(p)):transpose(0, 2, 1))
  products = ops.where(products:isfinite(), products, 0)
  local function paired(scores)
    return p:take_along_axis(best_pairing(scores):expand_dims(2):broadcast_to(p:shape()), 1)
  end
  return pooled(paired(products)):maximum(pooled(paired(-products)))
end

---Each signal's score in decibels, by the options `zero_mean`, `complex`, `permute` and `pool_sources`.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param options table<string, any>
---@param score lumet.WaveScore It gets waves of one shape.
---@return lumet.Tensor
function signals.ratios(y_true, y_pred, options, score)
  core.expect_same_shape(y_true, y_pred)
  if options.complex then
    local shape = { y_true:shape() }
    if #shape < 4 or shape[#shape] ~= 2 then
      core.fail("with complex=true, the shape must be (N, ..., frequencies, time, 2)", "shape")
    end
    shape[#shape - 2], shape[#shape - 1], shape[#shape] = -1, nil, nil
    y_true, y_pred = y_true:reshape(shape), y_pred:reshape(shape)
  end
  local y, p = signals.waves(y_true, y_pred, options.zero_mean)
  if not (options.permute or options.pool_sources) then
    return score(y, p, options)
  elseif y:ndim() ~= 3 then
    return core.fail("permute and pool_sources need signals of shape (N, sources, time)", "shape")
  elseif options.pool_sources then
    return pooled_over_sources(y, p, options, score)
  end
  local pairs_shape, perfect = { #y, y:size(1), y:size(1), y:size(2) }, 1e5 -- above any finite score
  local scores = score(
    y:expand_dims(2):broadcast_to(pairs_shape),
    p:expand_dims(1):broadcast_to(pairs_shape),
    options
  )
  return scores:pick(best_pairing(scores:clip(-perfect, perfect)))
end

---The defaults that `ssim` needs, or with `multiscale`, `ms_ssim`.
---@param multiscale? boolean
---@return lumet.SsimOptions
function signals.ssim_options(multiscale)
  return {
    max_value = 1,
    axis = -1,
    window = "gaussian",
    size = 11,
    sigma = 1.5,
    k1 = 0.01,
    k2 = 0.03,
    sample_covariance = false,
    scale_weights = multiscale and { 0.0448, 0.2856, 0.3001, 0.2363, 0.1333 } or nil,
  }
end

---Refuses a wrong value for an option of an image metric.
---@param options table<string, any>
function signals.check_options(options)
  checks.check_options(options, RULES)
end

---NaN passes, for the result to show. Counting by image is quicker than a mask of every pixel.
---@param name string
---@param images lumet.Tensor
---@param weight lumet.Tensor?
---@param low number?
---@param high number
local function expect_pixels(name, images, weight, low, high)
  if core.within(images, low or -math.huge, high) == true then
    return
  end
  local message =
    " reaches a size of %s, but by default a pixel is from 0 to 1; give the range, as in max_value=255 for bytes, or 2 for -1 to 1"
  local is_far = low and (images - (low + high) / 2):abs():gt((high - low) / 2) or images:gt(high)
  local axes = {} -- those of one image that the weights do not cover
  for axis = weight and weight:ndim() or 1, images:ndim() - 1 do
    axes[#axes + 1] = axis
  end
  checks.expect(weight, is_far:sum(axes):eq(0), name .. message, images:abs():max(axes))
end

---Checks that there is an image in each row, and that pixels are not far outside 0 to 1 by mistake.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param max_value number
---@param is_chosen boolean? Whether the user chose `max_value`.
function signals.expect_images(y_true, y_pred, weight, max_value, is_chosen)
  core.expect_same_shape(y_true, y_pred)
  if y_true:ndim() < 2 then
    core.fail("there must be an image in each row; for one image, add a first axis", "shape")
  elseif max_value == 1 and not is_chosen then
    expect_pixels("y_true", y_true, weight, -OVERSHOOT, 1 + OVERSHOOT)
    expect_pixels("y_pred", y_pred, weight, nil, WILD)
  end
end

---@param images lumet.Tensor
---@param options lumet.SsimOptions
---@param levels integer
---@return integer[] axes Those that the window slides along.
local function spatial_axes(images, options, levels)
  local rank, shape = images:ndim(), table.concat({ images:shape() }, ", ")
  if rank < 3 then
    local message =
      "images must have shape (N, height, width), perhaps with channels, not (%s); for one image, add a first axis"
    core.fail(message:format(shape), "shape")
  elseif images:size(options.axis) and options.axis % rank == 0 then
    core.fail(
      "axis 0 holds the images; the option `axis` names the one that holds the channels",
      "shape"
    )
  end
  local axes, least = {}, options.size * 2 ^ (levels - 1)
  for axis = 1, rank - 1 do
    if rank == 3 or axis ~= options.axis % rank then
      axes[#axes + 1] = axis
      if images:size(axis) < least then
        local message =
          "axis %d of shape (%s) needs %.0f pixels or more; if it holds channels, name it with the option `axis` (one image also needs a first axis), or else lower `size`%s"
        core.fail(
          message:format(axis, shape, least, levels > 1 and " or list fewer scale_weights" or ""),
          "shape"
        )
      end
    end
  end
  return axes
end

---SSIM's two factors at each place where the window fits. They are worked out from the images'
---sum and difference, which takes four blurs, not five, and loses fewer digits.
---@param sum lumet.Tensor
---@param gap lumet.Tensor
---@param axes integer[]
---@param options lumet.SsimOptions
---@return lumet.Tensor luminance
---@return lumet.Tensor structure With contrast.
local function ssim_factors(sum, gap, axes, options)
  local sigma = options.window == "gaussian" and options.sigma or nil
  local taps = window(options.size, sigma):astype(sum:dtype())
  local function blurred(x)
    for _, axis in ipairs(axes) do
      x = x:correlate(taps, axis)
    end
    return x
  end
  local unit = scales.unit_near(options.max_value)
  if unit ~= 1 then
    sum, gap = sum / unit, gap / unit
  end
  local range = options.max_value / unit
  local c1, c2 = (options.k1 * range) ^ 2, (options.k2 * range) ^ 2
  if options.sample_covariance then
    c2 = c2 * (1 - options.size ^ -#axes)
  end
  local sum_squared, gap_squared = blurred(sum) ^ 2, blurred(gap) ^ 2
  local sum_variance, gap_variance = blurred(sum ^ 2) - sum_squared, blurred(gap ^ 2) - gap_squared
  return 1 - 2 * gap_squared / (sum_squared + gap_squared + 2 * c1),
    1 - 2 * gap_variance / (sum_variance + gap_variance + 2 * c2)
end

---@param x lumet.Tensor
---@return lumet.Tensor
local function image_means(x)
  return x:reshape(#x, -1):mean(1)
end

---The structural similarity of each image.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.SsimOptions
---@return lumet.Tensor
function signals.ssim(y_true, y_pred, weight, options)
  signals.expect_images(y_true, y_pred, weight, options.max_value, is_given(options, "max_value"))
  local axes = spatial_axes(y_true, options, 1)
  local axis, margin = axes[1], options.size - 1
  local height = y_true:size(axis) - margin
  local strip =
    math.max(1, 2 * margin, math.floor(STRIP_PIXELS * #y_true * y_true:size(axis) / y_true:size()))
  strip = core.is_tracked(y_pred) and height or strip -- each strip's gradient would be a whole image
  local mean = 0 ---@type lumet.Tensor|number
  for start = 0, height - 1, strip do
    local stop = math.min(start + strip, height)
    local y, p = y_true:slice(axis, start, stop + margin), y_pred:slice(axis, start, stop + margin)
    local luminance, structure = ssim_factors(p + y, p - y, axes, options)
    mean = mean + image_means(luminance * structure) * ((stop - start) / height)
  end
  return mean --[[@as lumet.Tensor]]
end

---Averages neighbouring pairs of pixels along each axis. An odd last one is dropped.
---@param x lumet.Tensor
---@param axes integer[]
---@return lumet.Tensor
local function halved(x, axes)
  for _, axis in ipairs(axes) do
    local evens = 2 * core.iota(math.floor(x:size(axis) / 2), 0)
    x = (x:take(evens, axis) + x:take(evens + 1, axis)) * 0.5
  end
  return x
end

---The multi-scale structural similarity of each image.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.SsimOptions
---@return lumet.Tensor
function signals.ms_ssim(y_true, y_pred, weight, options)
  signals.expect_images(y_true, y_pred, weight, options.max_value, is_given(options, "max_value"))
  local powers = ops.totable(options.scale_weights)
  local axes = spatial_axes(y_true, options, #powers)
  local sum, gap, product = y_pred + y_true, y_pred - y_true, core.full(#y_true, 1)
  for scale, power in ipairs(powers) do
    local luminance, structure = ssim_factors(sum, gap, axes, options)
    local similarity = image_means(scale < #powers and structure or luminance * structure)
    product = product * ops.where(similarity:le(0), 0, similarity) ^ power
    sum, gap = halved(sum, axes), halved(gap, axes)
  end
  return product
end

return signals
