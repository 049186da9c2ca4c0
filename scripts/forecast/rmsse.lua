---Root mean squared scaled error: a forecast's error, over that of repeating the last season in its history.
---
---Formula: the mean over series of `sqrt(mean((y_pred - y_true)^2) / mean((history[t] - history[t - season])^2))`.
---Inputs: a list for each series, and its past values in the extra input `history`; weights.
---Options:
---  season: how many steps back the naive forecast looks.
---Elsewhere:
---  utilsforecast rmsse
---Differences: a history that never changes from season to season has no scale, and is refused.
local lumet = require("lumet")

---@class lumet.Rmsse: lumet.Metric
---@field options { season: integer }
local Rmsse = lumet.metric({
  inputs = { y_true = "lists", y_pred = "lists", history = "lists" },
  options = { season = 1 },
  better = "lower",
})

function Rmsse:reset()
  assert(
    self.options.season >= 1 and self.options.season % 1 == 0,
    "season must be a whole number, 1 or more"
  )
end

---@param y_true lumet.Lists
---@param y_pred lumet.Lists
---@param weight lumet.Tensor?
---@param extra { history: lumet.Lists }
---@return lumet.Tensor
function Rmsse:update(y_true, y_pred, weight, extra)
  local errors =
    lumet.forecasting.scaled_errors(y_true, y_pred, extra.history, self.options.season, weight)
  return (errors.forecast:square():mean() / errors.naive:square():mean()):sqrt()
end

return Rmsse
