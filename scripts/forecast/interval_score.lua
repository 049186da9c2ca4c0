---Winkler's score of prediction intervals, with their coverage and width. A lower score is better.
---
---Formula: `score` is the mean of `high - low + 2 / alpha * distance of y from the interval`,
---`coverage` the share with `low <= y <= high`, and `width` the mean of `high - low`.
---Inputs: numbers, and on one more axis the low and the high end of each one's interval; weights.
---Options:
---  alpha: the share that the intervals are meant to miss: 0.1 for 90% intervals.
local lumet = require("lumet")

local regression = lumet.regression

local IntervalScore = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { alpha = 0.1 },
})

function IntervalScore:reset()
  lumet.losses.check_options(self.options, { alpha = "share" })
  self.distance, self.coverage, self.width = lumet.Mean(), lumet.Mean(), lumet.Mean()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function IntervalScore:update(y_true, y_pred, weight)
  local y, ends = regression.ensembles(y_true, y_pred)
  lumet.expect(ends:size(-1) == 2, "y_pred needs two columns: each interval's low and high end")
  y = y:squeeze(-1)
  local low, high = ends:take(0, -1), ends:take(1, -1)
  local message = "an interval's low end, %s, is above its high end; give the low ends first"
  lumet.losses.expect(weight, low:gt(high):logical_not(), message, low)
  local distance = (low - y):maximum(y - high):relu()
  self.distance:add(distance, weight)
  self.coverage:add(1 - distance:sign(), weight)
  self.width:add(high - low, weight)
end

---@return table<string, number>
function IntervalScore:result()
  local width = self.width:value()
  return {
    score = regression.warn_of_nan(width + 2 * self.distance:over(self.options.alpha)),
    coverage = self.coverage:value(),
    width = width,
  }
end

return IntervalScore
