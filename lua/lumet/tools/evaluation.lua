---Any metric by group, with a bootstrap interval, or against a baseline.
local GroupStates = require("lumet.tools.evaluation.groups")
local Journal = require("lumet.runtime.journal")
local bootstrap = require("lumet.tools.evaluation.bootstrap")
local by = require("lumet.state.accumulators.by")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local intake = require("lumet.runtime.intake")
local resampling = require("lumet.tools.evaluation.resampling")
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
---@field count integer
---@field inputs lumet.Inputs? If they are to be resampled.
---@field drew_rows boolean? Whether its resamples were of single rows, and not of groups.
---@field units integer? How many of those there were to draw.

---@class lumet.Evaluation
---@field metric lumet.Collection It reads the labels for all the others, and counts nothing itself.
---@field plan lumet.Plan
---@field labels string[]?
---@field instances lumet.Instance[]
---@field predictions string[] The inputs that hold those of the model, and of any baseline.
---@field models lumet.Collection[] One for each of those.
---@field count integer Of rows.
---@field parts lumet.Inputs[] The batches, if they are to be resampled;
---@field part_ids lumet.Tensor[] and their rows' groups.
---@field keys userdata The groups' names.
---@field group_count integer
---@field sizes lumet.Counts Their rows.
---@field groups lumet.GroupStates[][] By model and by instance.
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

---@return lumet.Collection
function Evaluation:new_model()
  local model = self.metric:blank(true)
  for i, instance in ipairs(model.instances) do
    instance.warned = self.instances[i].warned -- once is enough, however many groups there are
  end
  return model
end

function Evaluation:make_models()
  self.models, self.groups = {}, {}
  for which, predictions in ipairs(self.predictions) do
    self.models[which], self.groups[which] = self:new_model(), {}
    for i, instance in ipairs(self.plan.by and self:new_model().instances or {}) do
      self.groups[which][i] = GroupStates.new(instance, predictions)
    end
  end
end

function Evaluation:set_training(is_training)
  self.metric:set_training(is_training)
end

function Evaluation:reset()
  self.metric:reset()
  self.count, self.parts, self.part_ids = 0, {}, {}
  self.keys, self.group_count, self.sizes = core.keys(), 0, core.counts()
  self:make_models()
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
  local is_first = plan.baseline and self.count == 0
  for _, name in ipairs({ "y_pred", plan.baseline, is_first and "y_pred" or nil }) do
    local batch =
      { y_true = y_true, y_pred = given[name], weight = inputs.sample_weight, extra = extra }
    intake.read(journal, self.metric, batch, traits, name)
    inputs.y_true, inputs[name] = batch.y_true, batch.y_pred
  end
end

---@param keys any
---@param count integer Of rows.
---@return lumet.Tensor ids
---@return integer groups
function Evaluation:number_groups(keys, count)
  rows.expect_groups(keys, self.plan.by, count)
  local ids, groups = core.number_keys(self.keys, keys)
  if groups > MOST_GROUPS then
    local known = core.keys_by_id(self.keys) -- the refused batch's keys must not count later
    self.keys = core.keys()
    core.number_keys(
      self.keys,
      rows.take({ y_true = known }, core.iota(self.group_count, 0)).y_true
    )
    local message = "'%s' has more than %d groups; if it is a measurement, put it in bins first"
    core.fail(message:format(self.plan.by, MOST_GROUPS), "shape")
  end
  return ids, groups
end

---@param y_true any
---@param y_pred any
---@param weight any
---@param extra table<string, any>?
function Evaluation:update(y_true, y_pred, weight, extra)
  local batch, plan = { y_true = y_true, y_pred = y_pred, extra = extra }, self.plan
  intake.conform(self.metric, batch, plan.baseline)
  extra = batch.extra
  local inputs = rows.named(batch.y_true, batch.y_pred, weight, extra)
  local keys = inputs[plan.by] -- by y_true, the groups keep the labels' names
  Journal.attempt(read, self, inputs, extra)
  local count, ids = rows.count(inputs), nil
  if count == 0 then
    return
  elseif self.count == 0 then -- the options that name classes have their ids only now
    self:make_models()
  end
  if plan.by then
    ids, self.group_count = self:number_groups(keys, count)
  end
  for which, model in ipairs(self.models) do
    rows.feed(model, inputs, self.predictions[which])
  end
  self.count = self.count + count
  if plan.ci then
    self.parts[#self.parts + 1], self.part_ids[#self.parts + 1] = rows.own(inputs), ids
  end
  if ids then
    self.sizes:add(ids)
  end
  for _, of_model in ipairs(self.groups) do
    for _, states in ipairs(of_model) do
      states:add(inputs, assert(ids), self.group_count)
    end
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
---@return lumet.Sampler
function Evaluation:sampler(slice)
  local inputs, keeps_order = assert(slice.inputs), false
  for _, instance in ipairs(self.instances) do
    keeps_order = keeps_order
      or instance.definition.fields.batch_dependent
      or instance:breaks("row_order")
  end
  local function agrees(others)
    return self:agrees(inputs, others)
  end
  local unit = self.plan.resample or rows.length(inputs.query) == slice.count and "query" or nil
  slice.drew_rows = not unit
  return unit and resampling.of_groups(inputs, unit, agrees)
    or resampling.of_rows(inputs, keeps_order, agrees)
end

---@param slice lumet.Slice
---@param results any[][] By instance and by model.
---@return table<integer, any>[][] samples Likewise, the result of each resample that has one.
function Evaluation:resample(slice, results)
  local plan, samples, jobs = self.plan, {}, {}
  local sampler = slice.count > 0 and self:sampler(slice) or { units = 0 }
  slice.units = sampler.units
  for i in ipairs(self.instances) do
    samples[i] = { {}, {} }
  end
  if sampler.units < bootstrap.fewest_units(plan.ci) then
    return samples
  end
  for which, predictions in ipairs(self.predictions) do
    for i, instance in ipairs(self:new_model().instances) do
      local feed =
        resampling.feeder(instance, slice.inputs, predictions, results[i][which], sampler)
      jobs[#jobs + 1] = { feed = feed, instance = instance, samples = samples[i][which] }
    end
  end
  for turn = 1, plan.resamples do
    self.work_done = self.work_done + slice.count / plan.resamples
    if console.progress then
      console.progress(self.work_done / self.count / (plan.by and 2 or 1))
    end
    for _, job in ipairs(jobs) do
      job.feed(plan.seed * MOST_RESAMPLES + turn)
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
---@param result_of fun(model: integer, instance: integer): any
---@return any[] findings One for each instance.
function Evaluation:judge(slice, result_of)
  local plan, findings, results = self.plan, {}, self.plan.ci and {}
  for i = 1, #self.instances do
    local value, baseline = result_of(1, i), plan.baseline and result_of(2, i)
    findings[i] = baseline
        and {
          model = value,
          baseline = baseline,
          difference = bootstrap.difference(value, baseline),
        }
      or plan.ci and { value = value }
      or value
    if results then
      results[i] = { value, baseline }
    end
  end
  if results then
    for i, samples in ipairs(errors.muted(self.resample, self, slice, results)) do
      self:add_interval(slice, self.instances[i], findings[i], samples)
    end
  end
  return findings
end

---Adds each group's findings, with its name in any message.
---@param findings { by: table, rows: table }[] One for each instance.
function Evaluation:judge_groups(findings)
  local keys, sizes, readers =
    by.listed(core.keys_by_id(self.keys)), self.sizes:value():astype("int64"):totable(), { {}, {} }
  for which, of_model in ipairs(self.groups) do
    for i, states in ipairs(of_model) do
      readers[which][i] = states:results(sizes)
    end
  end
  local current, warn = 0, core.warn
  local function placed(message)
    return ("where %s is %s: %s"):format(
      self.plan.by,
      tostring(keys[current + 1]),
      tostring(message)
    )
  end
  local function result_of(which, i)
    return readers[which][i](current)
  end
  local function judge(group, inputs)
    current = group
    local key, size = keys[group + 1], sizes[group + 1]
    for i, found in ipairs(self:judge({ count = size, inputs = inputs }, result_of)) do
      findings[i].by[key], findings[i].rows[key] = found, size
    end
  end
  rawset(core, "warn", function(message)
    warn(placed(message))
  end)
  local ok, failure = pcall(function()
    if self.plan.ci then
      for group, inputs in rows.each_group(self.parts[1], self.part_ids[1]) do
        judge(group, inputs)
      end
    end
    for group = 0, self.plan.ci and -1 or #sizes - 1 do
      if sizes[group + 1] > 0 then
        judge(group)
      end
    end
  end)
  rawset(core, "warn", warn)
  if not ok then
    error(placed(failure), 0)
  end
end

---@return any
function Evaluation:result()
  self.work_done = 0
  if #self.parts > 1 then
    self.parts, self.part_ids =
      { rows.join(self.parts) }, { self.plan.by and core.methods.concat(self.part_ids) }
  end
  local findings = self:judge({ count = self.count, inputs = self.parts[1] }, function(which, i)
    return self.models[which].instances[i]:result()
  end)
  for i, found in ipairs(self.plan.by and findings or {}) do
    findings[i] = { all = found, by = {}, rows = {} }
  end
  if self.plan.by and self.count > 0 then
    self:judge_groups(findings)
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
  self.predictions = { "y_pred", plan.baseline }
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
