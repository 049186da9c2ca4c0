---Any metric by group, with a bootstrap interval, or against a baseline.
local Journal = require("lumet.runtime.journal")
local bootstrap = require("lumet.tools.evaluation.bootstrap")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local intake = require("lumet.runtime.intake")
local rows = require("lumet.tools.evaluation.rows")
local collections = require("lumet.runtime.collection")
local spellings = require("lumet.runtime.labels.spellings")
local suggest = require("lumet.runtime.suggest")

local MOST_GROUPS, MOST_RESAMPLES = 100000, 1000000
local SETTINGS = { "baseline", "by", "ci", "resample", "resamples", "seed" }
local NO_INTERVAL = {
  few = "%d %s too few; it takes %d",
  undefined = "%d of %d resamples gave NaN or another shape",
  ordered = "it depends on the order of rows, which drawing single rows breaks up; resample whole series or blocks of them",
  biased = "nearly all resamples lie to one side of the result, so repeating rows changes this metric; resample groups that belong together, if there are any",
  stuck = "most resamples give the result itself and none goes past it, as for a maximum or a perfect score, so they cannot show how far off it may be",
}

---@class lumet.Plan
---@field by string? The input whose values name the groups to report.
---@field baseline string? The input that holds a second model's predictions.
---@field ci number? The interval's level, such as 0.95.
---@field resample string? The input whose groups are drawn whole. By default `query`, or else rows.
---@field resamples integer
---@field seed integer

---Some of the rows: all of them, or one group.
---@class lumet.Slice
---@field models lumet.Collection[] The model, then any baseline.
---@field parts lumet.Inputs[] Its batches, if they are to be resampled.
---@field count integer
---@field drew_rows boolean? Whether its resamples were of single rows, and not of groups.
---@field units integer? How many of those there were to draw.

---@class lumet.Evaluation
---@field metric lumet.Collection It reads the labels for all the others, and counts nothing itself.
---@field plan lumet.Plan
---@field labels string[]?
---@field instances lumet.Instance[]
---@field all lumet.Slice
---@field groups table<string|number, lumet.Slice>
---@field group_count integer
---@field work_done number In rows that have been resampled.
local Evaluation = {}
Evaluation.__index = Evaluation

for name in
  ("merge copy save load save_bytes load_bytes name_classes reload derive forward"):gmatch("%S+")
do
  Evaluation[name] = function()
    core.fail("groups and intervals are found from rows, so they cannot " .. name, "usage")
  end
end

---@return lumet.Slice
function Evaluation:new_slice()
  local models = { self.metric:blank(true), self.plan.baseline and self.metric:blank(true) }
  for _, model in ipairs(models) do
    for i, instance in ipairs(model.instances) do
      instance.warned = self.instances[i].warned -- once is enough, however many groups there are
    end
  end
  return { models = models, parts = {}, count = 0 }
end

function Evaluation:set_training(is_training)
  self.metric:set_training(is_training)
end

function Evaluation:reset()
  self.metric:reset()
  self.all, self.groups, self.group_count = self:new_slice(), {}, 0
end

---@param models lumet.Collection[]
---@param inputs lumet.Inputs
function Evaluation:feed(models, inputs)
  for i, model in ipairs(models) do
    rows.feed(model, inputs, i == 1 and "y_pred" or self.plan.baseline --[[@as string]])
  end
end

---@param slice lumet.Slice
---@param inputs lumet.Inputs
function Evaluation:add(slice, inputs)
  self:feed(slice.models, inputs)
  slice.count = slice.count + rows.count(inputs)
  if self.plan.ci then
    for _, input in pairs(inputs) do
      core.own(input)
    end
    slice.parts[#slice.parts + 1] = inputs
  end
end

---Gives the labels their ids, and checks the names of inputs and of groups.
---@param journal lumet.Journal
---@param self lumet.Evaluation
---@param inputs lumet.Inputs
---@param extra table<string, any>?
local function read(journal, self, inputs, extra)
  local plan, first, y_true = self.plan, self.instances[1], inputs.y_true
  local used = { query = plan.ci and not plan.resample }
  for _, setting in ipairs({ "baseline", "by", "resample" }) do
    local name = plan[setting]
    if name and inputs[name] == nil then
      core.fail(("there is no input '%s' for %s"):format(name, setting), "usage")
    elseif name then
      used[name] = true
    end
  end
  intake.expect_read(self.instances, extra or {}, used)
  for _, name in pairs({ plan.by, plan.resample }) do
    local is_label = name == "y_true" or name == "y_pred"
    if intake.is_text(inputs[name]) and not (is_label or first.settings.exact_text) then
      spellings.note_all(journal, first.labels, name, inputs[name])
    end
  end
  local traits, given = intake.traits_of(extra), {}
  for name, input in pairs(inputs) do
    local is_read_below = name == "y_true" or name == "y_pred" or name == plan.baseline
    given[name], inputs[name] = input, is_read_below and input or intake.paired(input, name, traits)
  end
  -- The baseline's columns may be the first to say what the classes are, so y_pred is read again.
  local is_first = plan.baseline and self.all.count == 0
  for _, name in ipairs({ "y_pred", plan.baseline, is_first and "y_pred" or nil }) do
    local batch =
      { y_true = y_true, y_pred = given[name], weight = inputs.sample_weight, extra = extra }
    intake.read(journal, self.metric, batch, traits, name)
    inputs.y_true, inputs[name] = batch.y_true, batch.y_pred
  end
end

---@param y_true any
---@param y_pred any
---@param weight any
---@param extra table<string, any>?
function Evaluation:update(y_true, y_pred, weight, extra)
  y_true, y_pred = intake.texts[y_true] or y_true, intake.texts[y_pred] or y_pred
  local inputs, plan = rows.named(y_true, y_pred, weight, extra), self.plan
  local keys = inputs[plan.by] -- by y_true, the groups keep the labels' names
  Journal.attempt(read, self, inputs, extra)
  if rows.count(inputs) == 0 then
    return
  elseif self.all.count == 0 then -- the options that name classes have their ids only now
    self.all = self:new_slice()
  end
  local grouping = plan.by
    and rows.group({ y_true = inputs.y_true or inputs.y_pred, [plan.by] = keys }, plan.by)
  local group_count = self.group_count
  for _, key in ipairs(grouping and grouping.keys or {}) do
    group_count = group_count + (self.groups[key] and 0 or 1)
  end
  if group_count > MOST_GROUPS then
    local message = "'%s' has more than %d groups; if it is a measurement, put it in bins first"
    core.fail(message:format(plan.by, MOST_GROUPS), "shape")
  end
  self:add(self.all, inputs)
  self.group_count = group_count
  local start = 0
  for i, key in ipairs(grouping and grouping.keys or {}) do
    ---@cast grouping -?
    local stop = start + grouping.sizes[i - 1]
    self.groups[key] = self.groups[key] or self:new_slice()
    self:add(self.groups[key], rows.take(inputs, grouping.order:slice(0, start, stop)))
    start = stop
  end
end

---Whether the metric gives the same on both.
---@param inputs lumet.Inputs
---@param others lumet.Inputs
---@return boolean
function Evaluation:agrees(inputs, others)
  local function result_on(batch)
    local model = self.metric:blank(true)
    rows.feed(model, batch, "y_pred")
    return model:result()
  end
  local ok, difference = core.attempt(function()
    return differ.find(result_on(inputs), result_on(others), 1e-9)
  end)
  return ok and not difference
end

---@param slice lumet.Slice
---@return table<integer, any>[][] samples By instance and by model, the result of each resample that has one.
function Evaluation:resample(slice)
  local plan, samples, keeps_order = self.plan, {}, false
  for i, instance in ipairs(self.metric.instances) do
    samples[i] = { {}, {} }
    keeps_order = keeps_order
      or instance.definition.fields.batch_dependent
      or instance:breaks("row_order")
  end
  if slice.count == 0 then
    slice.units = 0
    return samples
  end
  slice.parts = { rows.join(slice.parts) }
  local inputs = slice.parts[1]
  local unit = plan.resample or rows.length(inputs.query) == slice.count and "query" or nil
  slice.drew_rows = not unit
  local sampler, units = bootstrap.sampler(inputs, unit, keeps_order, function(renamed)
    return unit ~= "y_true" and self:agrees(inputs, renamed)
  end)
  slice.units = units
  for turn = 1, units >= bootstrap.fewest_units(plan.ci) and plan.resamples or 0 do
    local models = self:new_slice().models
    self.work_done = self.work_done + slice.count / plan.resamples
    if console.progress then
      console.progress(self.work_done / self.all.count / (plan.by and 2 or 1))
    end
    self:feed(models, sampler(plan.seed * MOST_RESAMPLES + turn))
    for which, model in ipairs(models) do
      for i, instance in ipairs(model.instances) do
        local ok, result = core.attempt(instance.result, instance)
        samples[i][which][turn] = ok and result or core.stopped() and error(result, 0) or nil
      end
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
---@param slice lumet.Slice
---@param instance lumet.Instance
---@param found table<string, any>
---@param samples table<integer, any>[] By model.
function Evaluation:add_interval(slice, instance, found, samples)
  local plan, figures, doubts = self.plan, samples[1], { undefined = 0 }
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

---@param slice lumet.Slice
---@return any[] findings One for each instance.
function Evaluation:judge(slice)
  local plan, findings = self.plan, {}
  for i, instance in ipairs(slice.models[1].instances) do
    local value = instance:result()
    local baseline = plan.baseline and slice.models[2].instances[i]:result()
    findings[i] = baseline
        and {
          model = value,
          baseline = baseline,
          difference = bootstrap.difference(value, baseline),
        }
      or plan.ci and { value = value }
      or value
  end
  for i, samples in ipairs(plan.ci and errors.muted(self.resample, self, slice) or {}) do
    self:add_interval(slice, slice.models[1].instances[i], findings[i], samples)
  end
  return findings
end

---`judge`, with the group's name in any message.
---@param key string|number
---@return any[]
function Evaluation:judge_group(key)
  local warn, prefix = core.warn, ("where %s is %s: "):format(self.plan.by, tostring(key))
  rawset(core, "warn", function(message)
    warn(prefix .. message)
  end)
  local ok, findings = pcall(self.judge, self, self.groups[key])
  rawset(core, "warn", warn)
  return ok and findings or error(prefix .. tostring(findings), 0)
end

---@return any
function Evaluation:result()
  self.work_done = 0
  local findings = self:judge(self.all)
  if self.plan.by then
    for i, found in ipairs(findings) do
      findings[i] = { all = found, by = {}, rows = {} }
    end
    for key, slice in pairs(self.groups) do
      for i, found in ipairs(self:judge_group(key)) do
        findings[i].by[key], findings[i].rows[key] = found, slice.count
      end
    end
  end
  local by_label = {}
  for i, label in ipairs(self.labels or {}) do
    by_label[label] = findings[i]
  end
  return self.labels and by_label or findings[1]
end

---@param value any
---@param least integer
---@param most integer
---@return boolean
local function is_whole(value, least, most)
  return type(value) == "number" and value % 1 == 0 and value >= least and value <= most
end

local evaluation = {}

---Something to update like a metric, and whose result follows the plan.
---@param metric lumet.Collection Its state is not used.
---@param given table The fields of a lumet.Plan.
---@return lumet.Evaluation
function evaluation.start(metric, given)
  local plan = { resamples = 1000, seed = 0 }
  for _, name in ipairs(SETTINGS) do
    plan[name] = given[name] or plan[name]
  end
  local fault = plan.ci ~= nil
      and not (type(plan.ci) == "number" and plan.ci > 0 and plan.ci < 1)
      and "ci must be between 0 and 1, as in 0.95"
    or not is_whole(plan.resamples, 2, MOST_RESAMPLES) and "resamples must be from 2 to a million"
    or not is_whole(plan.seed, 0, 2 ^ 32) and "the seed must be a whole number from 0 to 2^32"
    or plan.resample and not plan.ci and "resampling groups needs an interval; give ci"
  if fault then
    core.fail(fault, "usage")
  end
  metric = metric:blank()
  local self =
    { metric = metric, plan = plan, labels = metric.labels, instances = metric.instances }
  setmetatable(self, Evaluation):reset()
  return self
end

---@class lumet.EvaluationSettings
---@field options? table<string, any>
---@field y_true? lumet.Operand|string[]
---@field y_pred? lumet.Operand|string[]
---@field weight? lumet.Operand
---@field extra? table<string, any>
---@field by? lumet.Operand|string[]|string Each row's group, or the name of an input with them.
---@field resample? lumet.Operand|string[]|string The same, for groups to draw whole.
---@field baseline? lumet.Operand|string A second model's predictions, or their name.
---@field ci? number
---@field resamples? integer
---@field seed? integer

---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings lumet.EvaluationSettings
---@return any
function evaluation.run(metric, settings)
  local known = { y_true = 1, y_pred = 1, weight = 1, extra = 1, options = 1 }
  local plan, extra = {}, setmetatable({}, intake.traits_of(settings.extra))
  for name, value in pairs(settings.extra or {}) do
    extra[name] = value
  end
  for _, name in ipairs(SETTINGS) do
    known[name], plan[name] = 1, settings[name]
    if type(settings[name]) == "table" or type(settings[name]) == "userdata" then
      extra[name], plan[name] = settings[name], name
    end
  end
  for name in pairs(settings) do
    if not known[name] then
      local advice = suggest.instead(tostring(name), suggest.names(known))
      core.fail(("there is no setting '%s'; %s"):format(tostring(name), advice), "usage")
    end
  end
  local running = collections.is_one(metric) and metric or collections.new(metric, settings.options)
  local started = evaluation.start(running --[[@as lumet.Collection]], plan)
  started:update(settings.y_true, settings.y_pred, settings.weight, extra)
  return started:result()
end

return evaluation
