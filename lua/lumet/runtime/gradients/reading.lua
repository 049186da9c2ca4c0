---Decides whether the plain numbers that a loss has read cut off part of its gradient.
---
---The loss is run again in float64, with only those numbers nudged. If they flow into its value, it
---moves in proportion to the nudge. A threshold makes it jump or stay, and a number that cancels,
---like the shift in a softmax, leaves only rounding.
local batches = require("lumet.runtime.gradients.batches")
local core = require("lumet.core")

local ops = core.methods

local LEAST_NUDGE, RUNG, RUNGS = 2 ^ -36, 13.7, 7 -- relative nudges from 1e-11 to 1e-4
local AGREEMENT, AGREEING_SLOPES = 0.02, 3
local FREE_TRIALS, BATCHES_PER_TRIAL, MOST_CLEARED = 4, 64, 64

---@class lumet.Trials
---@field credit number How many may be run now.
---@field cleared table<number, boolean> The fingerprints of runs that were found to cut nothing.
---@field count integer Of those.

---@type table<lumet.Instance, lumet.Trials>
local trials_of = setmetatable({}, { __mode = "k" })

local ABANDONED = "the trial is over"

---The objective's terms with the numbers nudged, or nil if the script cannot take that.
---@param pass lumet.Pass
---@param objective lumet.Objective
---@param nudge number
---@return lumet.Tensor?
local function terms_at(pass, objective, nudge)
  local instance, values, mask = pass.instance, nil, nil
  local function run(state, batch)
    batch.y_pred = pass.by_hand and batch.y_pred:detach() or batch.y_pred
    for i = 2, #pass.names do
      batches.set(batch, pass.names[i], core.watch(batches.get(batch, pass.names[i])))
    end
    core.listen(nudge)
    local found, factor = instance:call_update(state, batch)
    core.stop_listening()
    found, factor = core.deliver(found), factor and core.deliver(factor)
    core.flush()
    values, mask = found, factor
    error(ABANDONED, 0) -- which also takes back additions to accumulators outside `self`
  end
  local random_state = core.random_state()
  local _, failure = core.attempt(instance.rehearse, instance, instance.state, pass.batch, run)
  core.random_state(random_state)
  if core.stopped() then
    error(failure, 0)
  end
  local weight = pass.batch.weight and pass.batch.weight:detach()
  local ok, terms = core.attempt(objective, values, mask, weight)
  return values and ok and terms:detach():astype("float64") or nil
end

---How far the objective rises from a nudge down to a nudge up, which takes a kink at its midpoint.
---@param pass lumet.Pass
---@param objective lumet.Objective
---@param rung integer
---@return number
local function rise_at(pass, objective, rung)
  local nudge = LEAST_NUDGE * RUNG ^ rung
  local above, below = terms_at(pass, objective, nudge), terms_at(pass, objective, -nudge)
  local ok, rises = core.attempt(ops.subtract, above, below)
  return ok and ops.item(ops.sum(ops.where(ops.isfinite(rises), rises, 0))) or 0 / 0
end

---@param pass lumet.Pass
---@param objective lumet.Objective
---@return boolean
local function has_slope(pass, objective)
  local highest, previous = rise_at(pass, objective, RUNGS - 1), rise_at(pass, objective, 0)
  if highest == previous then
    return false
  end
  local last_slope, agreeing = 0, 0
  for rung = 1, RUNGS - 1 do
    local rise = rung == RUNGS - 1 and highest or rise_at(pass, objective, rung)
    local slope = (rise - previous) / RUNG ^ rung -- without any jump at a tie, which both have
    agreeing = math.abs(slope - last_slope) < AGREEMENT * math.abs(slope) and agreeing + 1 or 1
    if agreeing == AGREEING_SLOPES then
      return true
    end
    previous, last_slope = rise, slope
  end
  return false
end

local reading = {}

---A number can reach the loss only by going back into a tensor operation. So a run needs no trial if
---it gave those the same numbers as one that was cleared. Other runs get one as credit allows.
---@param pass lumet.Pass One that read numbers.
---@param objective lumet.Objective
---@return boolean
function reading.cuts_gradient(pass, objective)
  local trials = trials_of[pass.instance] or { credit = FREE_TRIALS, cleared = {}, count = 0 }
  trials_of[pass.instance] = trials
  trials.credit = math.min(trials.credit + 1 / BATCHES_PER_TRIAL, FREE_TRIALS)
  if trials.cleared[pass.fingerprint] or trials.credit < 1 then
    return false
  elseif has_slope(pass, objective) then
    return true
  elseif trials.count == MOST_CLEARED then
    trials.cleared, trials.count = {}, 0
  end
  trials.cleared[pass.fingerprint] = true
  trials.credit, trials.count = trials.credit - 1, trials.count + 1
  return false
end

return reading
