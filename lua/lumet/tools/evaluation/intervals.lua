---An evaluation's intervals and verdicts, and why some cannot be given.
local bootstrap = require("lumet.tools.evaluation.bootstrap")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local plans = require("lumet.tools.evaluation.plan")
local resampling = require("lumet.tools.evaluation.resampling")
local rows = require("lumet.tools.evaluation.rows")

local NO_INTERVAL = {
  few = "%d %s too few; it takes %d",
  undefined = "%d of %d resamples gave NaN or another shape",
  ordered = "it depends on the order of rows, which drawing single rows breaks up; resample whole series or blocks of them",
  biased = "nearly all resamples lie to one side of the result, so repeating rows changes this metric; resample groups that belong together, if there are any",
  stuck = "most resamples give the result itself and none goes past it, as for a maximum or a perfect score, so they cannot show how far off it may be",
}

local intervals = {}

---Whether the metric gives the same on both.
---@param evaluation lumet.Evaluation
---@param inputs lumet.Inputs
---@param others lumet.Inputs
---@return boolean
local function gives_the_same(evaluation, inputs, others)
  local function result_on(batch)
    local model = evaluation.metric:blank(true)
    rows.feed(model, batch, "y_pred")
    return model:result()
  end
  local ok, difference = core.attempt(function()
    return differ.find(result_on(inputs), result_on(others), 1e-9)
  end)
  return ok and not difference
end

---@param evaluation lumet.Evaluation
---@param slice lumet.Slice
---@return lumet.Sampler
local function new_sampler(evaluation, slice)
  local inputs, keeps_order = assert(slice.inputs), false
  for _, instance in ipairs(evaluation.instances) do
    keeps_order = keeps_order
      or instance.definition.fields.batch_dependent
      or instance:breaks("row_order")
  end
  local function agrees(others)
    return gives_the_same(evaluation, inputs, others)
  end
  local unit = evaluation.plan.resample
    or rows.length(inputs.query) == slice.count and "query"
    or nil
  slice.drew_rows = not unit
  return unit and resampling.of_groups(inputs, unit, agrees)
    or resampling.of_rows(inputs, keeps_order, agrees)
end

---@param evaluation lumet.Evaluation
---@param slice lumet.Slice
---@param results any[][] By instance and by model.
---@return table<integer, any>[][] samples Likewise, the result of each resample that has one.
function intervals.resample(evaluation, slice, results)
  local plan, samples, jobs = evaluation.plan, {}, {}
  local sampler = slice.count > 0 and new_sampler(evaluation, slice) or { units = 0 }
  slice.units = sampler.units
  for i in ipairs(evaluation.instances) do
    samples[i] = {}
    for which in ipairs(evaluation.predictions) do
      samples[i][which] = {}
    end
  end
  if sampler.units < bootstrap.fewest_units(plan.ci) then
    return samples
  end
  for which, predictions in ipairs(evaluation.predictions) do
    for i, instance in ipairs(evaluation:new_model().instances) do
      local feed =
        resampling.feeder(instance, slice.inputs, predictions, results[i][which], sampler)
      jobs[#jobs + 1] = { feed = feed, instance = instance, samples = samples[i][which] }
    end
  end
  for turn = 1, plan.resamples do
    evaluation.work_done = evaluation.work_done + slice.count / plan.resamples
    if console.progress then
      console.progress(evaluation.work_done / evaluation.count / (plan.by and 2 or 1))
    end
    for _, job in ipairs(jobs) do
      job.feed(plan.seed * plans.MOST_RESAMPLES + turn)
      local ok, result = core.attempt(job.instance.result, job.instance)
      job.samples[turn] = ok and result or core.stopped() and error(result, 0) or nil
    end
  end
  return samples
end

---@param better "higher"|"lower"|nil
---@param low any
---@param high any
---@return string?
local function verdict(better, low, high)
  if not better or type(low) ~= "number" or low ~= low then
    return nil
  elseif low <= 0 and high >= 0 then
    return "no clear difference"
  end
  return (low > 0) == (better == "higher") and "the baseline is worse" or "the baseline is better"
end

---Adds the interval to what was found, or NaN with a warning where it could not be trusted.
---@param evaluation lumet.Evaluation
---@param slice lumet.Slice
---@param instance lumet.Instance
---@param found table<string, any>
---@param samples table<integer, any>[] Those of the model, and of the baseline.
function intervals.add(evaluation, slice, instance, found, samples)
  local plan, figures, doubts = evaluation.plan, samples[1], { undefined = 0 }
  local method = { tail = bootstrap.tail(plan.ci, slice.units), count = plan.resamples }
  local fewest, reason = bootstrap.fewest_units(plan.ci), nil
  if plan.baseline then
    figures, method.scale = {}, type(found.model) == "number" and math.abs(found.model) or 1
    for turn, result in pairs(samples[1]) do
      figures[turn] = samples[2][turn] and bootstrap.difference(result, samples[2][turn])
    end
  end
  if slice.units < fewest then
    local units = (slice.drew_rows and "row" or "group") .. (slice.units == 1 and " is" or "s are")
    reason = NO_INTERVAL.few:format(slice.units, units, fewest)
  elseif slice.drew_rows and instance:breaks("row_order") then
    reason = NO_INTERVAL.ordered
  elseif
    plan.baseline
    and (
      bootstrap.is_extreme(found.model, samples[1])
      or bootstrap.is_extreme(found.baseline, samples[2])
    )
  then
    reason = NO_INTERVAL.stuck
  end
  found.low, found.high =
    bootstrap.interval(found.difference or found.value, reason and {} or figures, method, doubts)
  reason = reason
    or doubts.undefined > 0 and NO_INTERVAL.undefined:format(doubts.undefined, plan.resamples)
    or doubts.is_biased and NO_INTERVAL.biased
    or doubts.is_stuck and NO_INTERVAL.stuck
  if reason then
    local is_whole = type(found.low) == "number"
    core.warn(
      ("%s%s has no interval: %s"):format(is_whole and "" or "some of ", instance.name, reason)
    )
  end
  found.verdict = plan.baseline and verdict(instance:direction(), found.low, found.high)
end

return intervals
