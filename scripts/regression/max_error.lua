---The largest absolute error.
---
---Formula: `max(|p - y|)`
---Inputs: numbers, in one shape. Weight 0 removes a row; other weights are all alike.
---Elsewhere:
---  sklearn max_error
---Differences: scikit-learn takes neither weights nor several outputs.
local lumet = require("lumet")

---@class lumet.MaxError: lumet.Metric
local MaxError = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  better = "lower",
})

function MaxError:reset()
  self.largest = lumet.Max()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function MaxError:update(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  self.largest:add((y_pred - y_true):abs(), weight)
end

---@return number
function MaxError:result()
  return lumet.regression.warn_of_nan(self.largest:value())
end

return MaxError
