---What the scaled errors of forecasts share.
local lumet = require("lumet")

---@class lumet.Forecasting
local forecasting = {}

---The errors of a forecast, and of repeating the last season in each series' history. Both are in
---units of the greatest of the latter, so that squaring them cannot overflow.
---@param y_true lumet.Lists
---@param y_pred lumet.Lists
---@param history lumet.Lists
---@param season integer
---@param weight lumet.Tensor?
---@return { forecast: lumet.Lists, naive: lumet.Lists }
function forecasting.scaled_errors(y_true, y_pred, history, season, weight)
  local expect = lumet.losses.expect
  lumet.losses.expect_both(y_true, y_pred)
  local past = history:astype("float64")
  local naive = past:slice(1, season) - past:slice(1, 0, -season)
  local unit = naive:abs():max()
  expect(weight, y_true:lengths(), "a series has nothing to forecast; leave it out")
  expect(
    weight,
    naive:lengths(),
    "a history's length is %s, but it must be more than the season",
    past:lengths()
  )
  expect(
    weight,
    unit,
    "a history is flat from season to season, so it gives no scale; leave it out"
  )
  return { forecast = (y_pred:astype("float64") - y_true) / unit, naive = naive / unit }
end

return forecasting
