---`lumet.images`: bands, local moments, and the quality indices that are made of them.
local checks = require("lumet.families.losses.checks")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local is_given = require("lumet.runtime.scripts.options").is_given

local ops = core.methods

local RULES = { size = "count", sigma = "positive", p = "positive" }

-- A variance is a difference of two blurs, so below this share of the mean square it is rounding.
local ROUNDING = 2 ^ -46

---@class lumet.Images
local images = {}

---Refuses a wrong value for a shared option, or for one that `rules` names.
---@param options table<string, any>
---@param rules? table<string, lumet.OptionRule>
function images.check_options(options, rules)
  checks.check_options(options, RULES)
  checks.check_options(options, rules)
end

---Images as `(N, bands, height, width)`, in float64. With three axes there is one band.
---@param x lumet.Tensor
---@param options table<string, any> Its `axis` holds the bands.
---@param least? integer The fewest pixels along a side.
---@return lumet.Tensor
function images.bands(x, options, least)
  local rank, shape, axis = x:ndim(), table.concat({ x:shape() }, ", "), options.axis
  if rank ~= 3 and rank ~= 4 then
    local message =
      "images must have shape (N, height, width), perhaps with channels, not (%s); for one image, add a first axis"
    core.fail(message:format(shape), "shape")
  elseif rank == 4 and x:size(axis) and axis % rank == 0 then
    core.fail(
      "axis 0 holds the images; the option `axis` names the one that holds the channels",
      "shape"
    )
  elseif rank == 4 and x:size(1) < x:size(-1) and not is_given(options, "axis") then
    local message =
      "images of shape (%s) may have their channels first or last; set axis=1 or axis=-1"
    core.fail(message:format(shape), "shape")
  end
  x = rank == 3 and x:expand_dims(1) or x:moveaxis(axis, 1)
  if math.min(x:size(2), x:size(3)) < (least or 1) then
    local message = "images of shape (%s) are too small: each side needs %d pixels or more"
    core.fail(message:format(shape, least or 1), "shape")
  end
  return x:astype("float64")
end

---Both inputs, which must have one shape, as `bands` gives them.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param options table<string, any>
---@param least? integer
---@return lumet.Tensor
---@return lumet.Tensor
function images.pair(y_true, y_pred, options, least)
  core.expect_same_shape(y_true, y_pred)
  return images.bands(y_true, options, least), images.bands(y_pred, options, least)
end

---Taps that add up to 1: Gaussian, or with no `sigma`, equal.
---@param size integer
---@param sigma? number
---@return lumet.Tensor
function images.window(size, sigma)
  local offsets = core.iota(size, 0) - (size - 1) / 2
  return (offsets ^ 2 * (sigma and -0.5 / sigma ^ 2 or 0)):softmax()
end

---The weighted mean in each window that fits, along the last two axes.
---@param x lumet.Tensor
---@param taps lumet.Tensor
---@return lumet.Tensor
function images.blur(x, taps)
  return x:correlate(taps, -2):correlate(taps, -1)
end

---A border along the last two axes that mirrors the image, edge included.
---@param x lumet.Tensor
---@param before integer
---@param after integer
---@return lumet.Tensor
function images.mirrored(x, before, after)
  for axis = -2, -1 do
    local start, finish = x:slice(axis, 0, before), x:slice(axis, x:size(axis) - after)
    x = ops.concat({ start:flip(axis), x, finish:flip(axis) }, axis)
  end
  return x
end

---@param x lumet.Tensor
---@param taps lumet.Tensor
---@return lumet.Tensor mean
---@return lumet.Tensor variance
local function mean_and_variance(x, taps)
  local mean, square = images.blur(x, taps), images.blur(x ^ 2, taps)
  local variance = square - mean ^ 2
  return mean, ops.where(variance:le(ROUNDING * square), 0, variance)
end

---The means, variances and covariance in each window that fits. A flat window's are exactly 0.
---@param x lumet.Tensor
---@param y lumet.Tensor
---@param taps lumet.Tensor
---@return lumet.PairedMoments
function images.moments(x, y, taps)
  local x_mean, x_variance = mean_and_variance(x, taps)
  local y_mean, y_variance = mean_and_variance(y, taps)
  local covariance = images.blur(x * y, taps) - x_mean * y_mean
  return {
    x_mean = x_mean,
    y_mean = y_mean,
    x_variance = x_variance,
    y_variance = y_variance,
    covariance = covariance * x_variance:logical_and(y_variance),
  }
end

---The shortest side on which `sliding_rmse` has a window.
---@param size integer
---@return integer
function images.sliding_least(size)
  return 2 * math.floor(ops.round(size / 2)) + 1
end

---The root of the mean squared error in each window, but for a margin of half a window.
---@param y lumet.Tensor
---@param p lumet.Tensor
---@param size integer
---@return lumet.Tensor errors
---@return lumet.Tensor means Of `y`, in the same windows.
function images.sliding_rmse(y, p, size)
  local margin, taps = ops.round(size / 2), images.window(size)
  local function means(x)
    local start = margin - math.floor(size / 2)
    local stop = start + size - 1 - 2 * margin
    return images.blur(x:slice(2, start, x:size(2) + stop):slice(3, start, x:size(3) + stop), taps)
  end
  return means((p - y) ^ 2):sqrt(), means(y)
end

---The universal quality index of each band, as `(N, bands)`.
---@param x lumet.Tensor
---@param y lumet.Tensor With as many bands, or one.
---@param taps? lumet.Tensor By default 11, with sigma 1.5.
---@return lumet.Tensor
function images.quality(x, y, taps)
  local m = images.moments(x, y, taps or images.window(11, 1.5))
  local brightness, spread = m.x_mean ^ 2 + m.y_mean ^ 2, m.x_variance + m.y_variance
  local index = 2 * m.x_mean * m.y_mean / brightness * (2 * m.covariance / spread)
  return ops.where(brightness:logical_and(spread), index, 0):mean({ 2, 3 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param options table<string, any>
---@return lumet.Tensor coarse
---@return lumet.Tensor sharpened
local function coarse_and_sharpened(y_true, y_pred, options)
  checks.expect_both(y_true, y_pred)
  local coarse, sharpened = images.bands(y_true, options, 11), images.bands(y_pred, options, 11)
  if coarse:size(1) ~= sharpened:size(1) then
    core.fail(
      ("y_true has %d bands, but y_pred %d"):format(coarse:size(1), sharpened:size(1)),
      "shape"
    )
  end
  return coarse, sharpened
end

---For each image and pair of bands, how much sharpening has changed the quality index between them.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param options table<string, any>
---@return lumet.Tensor
function images.spectral_changes(y_true, y_pred, options)
  local coarse, sharpened = coarse_and_sharpened(y_true, y_pred, options)
  core.expect(coarse:size(1) > 1, "the images need two bands or more")
  local function with_later_bands(x, band)
    return images.quality(x:slice(1, band + 1), x:slice(1, band, band + 1))
  end
  local changes = {}
  for band = 0, coarse:size(1) - 2 do
    changes[band + 1] = with_later_bands(sharpened, band) - with_later_bands(coarse, band)
  end
  return ops.concat(changes, 1)
end

---Blurs, and then samples bilinearly at the centres of the coarse pixels.
---@param pan lumet.Tensor
---@param coarse lumet.Tensor
---@param size integer
---@return lumet.Tensor
local function degraded(pan, coarse, size)
  local before = math.floor(size / 2)
  core.expect(
    size < math.min(coarse:size(2), coarse:size(3)),
    "the option size is too large for y_true"
  )
  pan = images.blur(images.mirrored(pan, before, size - 1 - before), images.window(size))
  for axis = 2, 3 do
    local shape, last = { 1, 1, 1, 1 }, pan:size(axis) - 1
    shape[axis + 1] = coarse:size(axis)
    local places = ((core.iota(shape, axis) + 0.5) * ((last + 1) / shape[axis + 1]) - 0.5):clip(
      0,
      last
    )
    local below = pan:take(places:floor():flatten(), axis)
    pan = below + places % 1 * (pan:take(places:ceil():flatten(), axis) - below)
  end
  return pan
end

---@param given lumet.Tensor?
---@param name string
---@param like lumet.Tensor
---@param options table<string, any>
---@return lumet.Tensor
local function panchromatic(given, name, like, options)
  if not given then
    return core.fail(("the extra input '%s' is needed; %s"):format(name, hints.input(name)))
  end
  local pan = images.bands(given, options)
  local fits = pan:size(2) == like:size(2) and pan:size(3) == like:size(3)
  if not fits or pan:size(1) ~= 1 and pan:size(1) ~= like:size(1) then
    local message = "%s must be %d by %d pixels, with 1 band or %d"
    core.fail(message:format(name, like:size(2), like:size(3), like:size(1)), "shape")
  end
  return pan
end

---For each image and band, how much sharpening has changed its quality index with the panchromatic image.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param pan lumet.Tensor?
---@param pan_lr lumet.Tensor? The same in the size of y_true; by default it is made from `pan`.
---@param options table<string, any>
---@return lumet.Tensor
function images.spatial_changes(y_true, y_pred, pan, pan_lr, options)
  local coarse, sharpened = coarse_and_sharpened(y_true, y_pred, options)
  pan = panchromatic(pan, "pan", sharpened, options)
  pan_lr = pan_lr and panchromatic(pan_lr, "pan_lr", coarse, options)
    or degraded(pan, coarse, options.size)
  return images.quality(sharpened, pan) - images.quality(coarse, pan_lr)
end

---The power mean of the sizes of changes.
---@param changes lumet.Accumulator Their mean over images, by column.
---@param p number
---@return number
function images.distortion(changes, p)
  return ops.mean(ops.abs(changes:value()) ^ p) ^ (1 / p)
end

return images
