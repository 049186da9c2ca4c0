---Harrell's C for survival times: the share of comparable pairs in which the higher risk fails
---first.
---
---Formula: `(concordant + tied in y_pred / 2) / comparable`, in n log n steps. A pair is comparable
---if its earlier time is an event; at equal times, an event comes before a censoring.
---Inputs: y_true is a time, and y_pred a risk. The extra input `event` is 1 where the event was
---seen and 0 where the time is censored; without it, all were seen. Weights are taken, and a pair
---counts by their product. Every row is kept.
---Options:
---  predicts: `risk`, or `time` if a higher y_pred means a later event.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.ConcordanceIndex: lumet.Metric
---@field options { predicts: "risk"|"time" }
local Concordance = lumet.metric({ options = { predicts = "risk" }, better = "higher" })

function Concordance:reset()
  lumet.expect_choice(self.options, "predicts", { "risk", "time" })
  self.times, self.scores, self.events = lumet.List(), lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { event: lumet.Tensor? }
function Concordance:update(y_true, y_pred, weight, extra)
  regression.expect_no_nan(y_true, y_pred, weight)
  local rows = #y_true
  local event = extra.event or lumet.ones(rows, "bool")
  assert(
    y_true:size() == rows and lumet.size(event) == rows,
    "y_true, y_pred and event must each have one number in a row"
  )
  local is_flag = event:eq(0):logical_or(event:eq(1))
  lumet.classification.expect(weight, is_flag, "event is %s, not 1 (seen) or 0 (censored)", event)
  self.times:add(y_true:flatten(), weight)
  self.scores:add(y_pred:flatten(), weight)
  self.events:add(event:flatten():eq(1), weight)
end

---@return number
function Concordance:result()
  local weights, events = self.times:weights(), self.events:value()
  local earliness = events - 2 * self.times:value():rank():floor()
  local group, _, later = regression.ties(earliness, weights)
  local comparable = (weights * events * later:take(group)):sum()
  if comparable == 0 then
    return lumet.undefined("no pair is comparable, since no event comes before another row's time")
  end
  local risk = self.scores:value():rank() * (self.options.predicts == "risk" and 1 or -1)
  local concordant = lumet.count_dominated(group, risk, weights)
  local discordant = lumet.count_dominated(group, -risk, weights)
  return (1 + (weights * events * (concordant - discordant)):sum() / comparable) / 2
end

return Concordance
