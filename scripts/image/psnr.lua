---Peak signal-to-noise ratio in decibels: 10 log10(max_value^2 / MSE) of each image, then the mean.
local lumet = require("lumet")

---@class lumet.Psnr: lumet.Metric
---@field options { max_value: number } The range of a pixel: 1, or 255 for bytes.
local Psnr = lumet.metric({ options = { max_value = 1 }, better = "higher" })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor
function Psnr:update(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  assert(y_true:ndim() > 1, "psnr needs an image in each row; for one image, add a first axis")
  if self.options.max_value == 1 and y_true:dtype():find("int") then
    lumet.expect(
      y_true:le(1),
      "y_true is %s, above max_value; for bytes, set max_value=255",
      y_true
    )
  end
  local mse = ((y_pred - y_true) ^ 2):reshape(#y_true, -1):mean(1)
  return 10 * lumet.log10(self.options.max_value ^ 2 / mse)
end

return Psnr
