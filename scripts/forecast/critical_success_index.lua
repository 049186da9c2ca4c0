---The critical success index, or threat score: how well a forecast finds values from a threshold up.
---
---Formula: `hits / (hits + misses + false alarms)`
---Inputs: numbers, in one shape. Weights are taken.
---Options:
---  threshold: a value of this or more is an event.
---  keep_axis: give a score for each position along this axis, such as each lead time.
---Elsewhere:
---  torchmetrics CriticalSuccessIndex
---Differences: With no event, true or forecast, the score is NaN, where torchmetrics gives 0.
local lumet = require("lumet")

local CriticalSuccessIndex = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { threshold = 0.5, keep_axis = lumet.optional },
  better = "higher",
})

function CriticalSuccessIndex:reset()
  lumet.losses.check_options(self.options, { threshold = "number", keep_axis = "count" })
  self.hits = lumet.Mean(self.options.keep_axis and { axis = 0 })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CriticalSuccessIndex:update(y_true, y_pred, weight)
  lumet.regression.expect_no_nan(y_true, y_pred, weight)
  local threshold, axis = self.options.threshold, self.options.keep_axis
  local happened, forecast = y_true:ge(threshold), y_pred:ge(threshold)
  local hit, counted = happened:logical_and(forecast), happened:logical_or(forecast)
  if not axis then
    return self.hits:add(hit, weight, counted)
  end
  counted = weight and counted * lumet.losses.input(weight, "the weights", counted, true) or counted
  local length = hit:size(axis)
  self.hits:add(
    hit:moveaxis(axis, -1):reshape(-1, length),
    counted:moveaxis(axis, -1):reshape(-1, length)
  )
end

---@return any
function CriticalSuccessIndex:result()
  return lumet.regression.warn_of_nan(self.hits:value(), "no value reaches the threshold")
end

return CriticalSuccessIndex
