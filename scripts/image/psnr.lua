---Peak signal-to-noise ratio in decibels, of each image or of all pixels together.
---
---Formula: `10 * log10(max_value^2 / mse)` of each image, then the mean.
---Inputs: an image in each row, in one shape; weights.
---Options:
---  max_value: the range of a pixel: 1, or 255 for bytes.
---  pooled: take one mse over all images, so that a perfect one does not make the result infinite.
---Elsewhere:
---  skimage peak_signal_noise_ratio
---  torchmetrics PeakSignalNoiseRatio: psnr(pooled=true)
local lumet = require("lumet")

---@class lumet.Psnr: lumet.Metric
---@field options { max_value: number, pooled: boolean }
local Psnr = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { max_value = 1, pooled = false },
  better = "higher",
})

function Psnr:reset()
  lumet.signals.check_options(self.options)
  self.mean = lumet.Mean()
end

---@param ratio lumet.Operand
---@return any
local function decibels(ratio)
  return 10 * lumet.log10(ratio)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Psnr:update(y_true, y_pred, weight)
  local is_chosen = lumet.is_given(self.options, "max_value")
  lumet.signals.expect_images(y_true, y_pred, weight, self.options.max_value, is_chosen)
  local squares = (y_pred - y_true) ^ 2
  if self.options.pooled then
    return self.mean:add(squares, weight)
  end
  local mse, peak = squares:reshape(#squares, -1):mean(1), self.options.max_value
  -- This overflows where the squares begin to lose digits, and the mean then takes them again.
  local alarm = squares:dtype() == "float32" and not lumet.is_lowering() and 2 ^ 904 or 1
  self.mean:add(decibels(alarm / mse * (peak / alarm) * peak), weight)
end

---@return number
function Psnr:result()
  local pooled, peak = self.options.pooled, self.options.max_value
  local psnr = pooled and decibels(1 / self.mean:over(peak, peak)) or self.mean:value()
  return lumet.regression.warn_of_nan(psnr)
end

return Psnr
