---Harrell's concordance index: how often, of two subjects, the one with the higher risk has its
---event first.
---
---Formula: `(concordant + tied / 2) / comparable`, in n log n steps. A pair is comparable if the
---earlier time is an event, which precedes a censoring at the same time. It counts by the product
---of its weights.
---Inputs: times in y_true, risks in y_pred, and the extra input `event`, which is 1 where the time
---is that of an event and 0 where it is censored. Takes weights.
---Options:
---  censoring: whether there is any; if false, `event` is not needed.
local lumet = require("lumet")

local expect = lumet.classification.expect

local ConcordanceIndex = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers", event = "numbers" },
  options = { censoring = true },
  better = "higher",
})

function ConcordanceIndex:reset()
  self.times, self.risks, self.events = lumet.List(), lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { event: lumet.Tensor? }
function ConcordanceIndex:update(y_true, y_pred, weight, extra)
  lumet.expect_same_shape(y_true, y_pred)
  if y_true:size() ~= #y_true then
    error("y_true and y_pred must hold one time and one risk for each subject")
  end
  local times, risks = y_true:flatten(), y_pred:flatten()
  local events = self.options.censoring and lumet.losses.input(extra.event, "event", times)
    or lumet.ones(#times)
  expect(weight, times:eq(times), "y_true is %s; drop such rows, or give them weight 0", times)
  expect(weight, risks:eq(risks), "y_pred is %s; drop such rows, or give them weight 0", risks)
  expect(weight, events:eq(0):logical_or(events:eq(1)), "event is %s, but must be 0 or 1", events)
  self.times:add(times, weight)
  self.risks:add(risks, weight)
  self.events:add(events:eq(1), weight)
end

---@return number
function ConcordanceIndex:result()
  local weights, events, risks =
    self.times:weights(), self.events:value(), self.risks:value():rank()
  weights = weights / lumet.regression.unit(weights)
  local earliness = events / 2 - self.times:value():rank()
  ---The weight of the pairs in which the one who lasts longer has the lower value.
  local function pairs_falling_in(values)
    return (weights * events * lumet.count_dominated(earliness, values, weights)):sum()
  end
  local comparable = pairs_falling_in(earliness)
  if comparable == 0 then
    return lumet.undefined("no event comes before another subject's time")
  end
  return (1 + (pairs_falling_in(risks) - pairs_falling_in(-risks)) / comparable) / 2
end

return ConcordanceIndex
