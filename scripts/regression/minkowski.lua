---The Minkowski distance between all predictions and all true values.
---
---Formula: `sum(w * |y_pred - y_true|^p)^(1 / p)`
---Inputs: numbers, in one shape. Weights are taken.
---Options:
---  p: the power, from 1 to 1000. For the limit, use max_error.
---Elsewhere:
---  torchmetrics MinkowskiDistance
local lumet = require("lumet")

local Minkowski = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { p = 2 },
  better = "lower",
})

function Minkowski:reset()
  local p = self.options.p
  lumet.expect(p >= 1 and p <= 1000, "the option p must be from 1 to 1000")
  self.powers = lumet.By(lumet.Sum)
end

---Powers overflow easily, so each error is summed in units of a power of two near it.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Minkowski:update(y_true, y_pred, weight)
  y_true, y_pred, weight =
    lumet.regression.outputs(y_true, y_pred, weight, { multioutput = "pooled" })
  local errors = (y_pred - y_true):abs():astype("float64")
  local exponents = errors:log2():floor():minimum(1023)
  exponents = lumet.where(exponents:isfinite(), exponents, -1074)
  self.powers:add(exponents, (errors / 2 ^ exponents) ^ self.options.p, weight)
end

---@return number
function Minkowski:result()
  local exponents, totals = self.powers:value()
  if #totals == 0 then
    return lumet.undefined("no row has counted")
  end
  local p, top = self.options.p, lumet.max(exponents)
  local total = lumet.where(totals:isfinite(), totals * 2 ^ ((exponents - top) * p), totals):sum()
  return lumet.regression.warn_of_nan(total ^ (1 / p) * 2 ^ top)
end

return Minkowski
