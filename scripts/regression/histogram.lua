---How the predictions, the labels or the errors are spread over equal bins.
---
---Formula: a table of the bins' `edges` and weighted `counts`, and of the weight `below` and `above`
---them. A bin includes its lower edge, and the last its upper edge too.
---Inputs: numbers of any shape. Weights are taken.
---Options:
---  of: "y_pred", "y_true", or "error" for y_pred - y_true.
---  bins: how many there are.
---  low: the first edge.
---  high: the last edge.
local lumet = require("lumet")

local Histogram = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { of = "y_pred", bins = 20, low = 0, high = 1 },
})

---@return lumet.Tensor
function Histogram:edges()
  local options = self.options
  local starts = lumet.arange(options.bins) * ((options.high - options.low) / options.bins)
    + options.low
  return lumet.concat({ starts, { options.high } })
end

function Histogram:reset()
  local options = self.options
  lumet.expect_choice(options, "of", { "y_pred", "y_true", "error" })
  lumet.expect(
    options.bins >= 1 and options.bins <= 1e6 and 1 or 0,
    "bins must be from 1 to a million"
  )
  lumet.expect(options.bins % 1 == 0 and 1 or 0, "bins must be a whole number")
  lumet.expect(
    options.low < options.high and lumet.isfinite(options.high - options.low) or 0,
    "low must be less than high, and both finite"
  )
  self.counts = lumet.Counts()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Histogram:update(y_true, y_pred, weight)
  local of = self.options.of
  local values = (
    of == "error" and y_pred - y_true
    or of == "y_true" and y_true
    or of == "y_pred" and y_pred
  )
  values = assert(values, of .. " was not given"):astype("float64")
  local place = self:edges():slice(0, 0, -1):searchsorted(values, "right")
    + values:gt(self.options.high)
  self.counts:add_each(lumet.where(values:isnan(), values, place), weight)
end

---@return table
function Histogram:result()
  local counts = self.counts:value(self.options.bins + 2)
  return {
    edges = self:edges(),
    counts = counts:slice(0, 1, -1),
    below = counts[0],
    above = counts[-1],
  }
end

return Histogram
