---Cox's negative partial log-likelihood for each event, with Breslow's rule for ties.
---
---Formula: the mean over events of `log(sum(exp(risk) of those still at risk)) - own risk`.
---Inputs: times in y_true; log relative risks in y_pred; the extra input `event`, 1 where the time
---is that of an event and 0 where it is censored; weights. Those at risk are taken from the batch.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.Cox: lumet.Loss
local Cox = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", event = "numbers" },
  batch_dependent = true,
})

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { event: lumet.Tensor }
---@return lumet.Tensor values
---@return lumet.Tensor is_event
function Cox:update(y_true, y_pred, weight, extra)
  lumet.expect_same_shape(y_true, y_pred)
  assert(y_pred:size() == #y_pred, "y_true and y_pred must hold one number for each sample")
  local times, risks = y_true:flatten(), y_pred:flatten():astype("float64")
  local event, counts =
    losses.input(extra.event, "event", times), losses.row_weights(weight, #times)
  losses.expect(
    weight,
    times:eq(times),
    "y_true is %s; drop such rows, or give them weight 0",
    times
  )
  losses.expect(weight, event:eq(0):logical_or(event:eq(1)), "event is %s, not 0 or 1", event)

  local order = times:argsort()
  local log_hazards = lumet.where(counts, risks + counts:log(), -math.huge)
  local from_here_on = log_hazards:take(order):flip():logcumsumexp():flip()
  local first_tied = times:take(order):searchsorted(times)
  return from_here_on:take(first_tied) - risks, event:eq(1)
end

return Cox
