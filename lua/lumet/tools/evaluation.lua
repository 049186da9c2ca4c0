---Any metric by group, with a bootstrap interval, against baselines, or with its worst rows.
local GroupStates = require("lumet.tools.evaluation.groups")
local Journal = require("lumet.runtime.journal")
local Key = require("lumet.tools.evaluation.keys")
local Segments = require("lumet.tools.evaluation.segments")
local bootstrap = require("lumet.tools.evaluation.bootstrap")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local expect_isolated = require("lumet.tools.evaluation.isolation")
local intake = require("lumet.runtime.intake")
local intervals = require("lumet.tools.evaluation.intervals")
local plans = require("lumet.tools.evaluation.plan")
local rows = require("lumet.tools.evaluation.rows")
local collections = require("lumet.runtime.collection")
local sandbox = require("lumet.runtime.scripts.sandbox")
local spellings = require("lumet.runtime.labels.spellings")
local suggest = require("lumet.runtime.suggest")
local text = require("lumet.tools.report.text")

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
---@field predictions string[] The inputs that hold those of the model, and of any baselines.
---@field models lumet.Collection[] One for each of those.
---@field count integer Of rows.
---@field parts lumet.Inputs[] The batches, if they are to be resampled;
---@field part_ids lumet.Tensor[] and their rows' groups.
---@field waiting { inputs: lumet.Inputs, given: lumet.Inputs }[] The batches, if quantiles make the groups.
---@field segments lumet.Segments
---@field sizes lumet.Counts Their rows.
---@field groups lumet.GroupStates[][] By model and by instance.
---@field worst lumet.Worst[] By instance.
---@field dropped lumet.Tensor? The positions of the rows that a reader has left out.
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

function Evaluation:start_groups()
  self.segments, self.sizes = Segments.new(self.plan.keys), core.counts()
  self.part_ids, self.groups, self.worst = {}, {}, {}
  for which, predictions in ipairs(self.plan.by and self.predictions or {}) do
    self.groups[which] = {}
    for i, instance in ipairs(self:new_model().instances) do
      self.groups[which][i] = GroupStates.new(instance, predictions)
    end
  end
  for i, instance in ipairs(self.plan.worst and self:new_model().instances or {}) do
    self.worst[i] = require("lumet.tools.evaluation.worst").new(instance, self.plan)
  end
end

function Evaluation:make_models()
  self.models = {}
  for which in ipairs(self.predictions) do
    self.models[which] = self:new_model()
  end
  self:start_groups()
end

function Evaluation:set_training(is_training)
  self.metric:set_training(is_training)
end

function Evaluation:reset()
  self.metric:reset()
  self.count, self.parts, self.waiting = 0, {}, {}
  self:make_models()
end

---Checks the names of inputs and of groups.
---@param journal lumet.Journal
---@param inputs lumet.Inputs
---@param extra table<string, any>?
---@return table<string, boolean> used The inputs that the plan has a use for.
function Evaluation:check_inputs(journal, inputs, extra)
  local plan, first = self.plan, self.instances[1]
  local used = { query = plan.ci and not plan.resample }
  local function use(name, setting, names_groups)
    if inputs[name] == nil then
      core.fail(("there is no input '%s' for %s"):format(name, setting), "usage")
    end
    used[name] = true
    local is_label = name == "y_true" or name == "y_pred"
    if
      names_groups
      and intake.is_text(inputs[name])
      and not (is_label or first.settings.exact_text)
    then
      spellings.note_all(journal, first.labels, name, inputs[name])
    end
  end
  for _, name in ipairs(plan.baselines) do
    use(name, "baseline")
  end
  for _, key in ipairs(plan.keys) do
    use(key.input, "by", not key.cut)
    for _, instance in ipairs(self.instances) do
      if instance:signature().names[key.input] and rows.has_missing(inputs[key.input]) then
        local message = "%s reads '%s', which has missing values; fill them in, or drop those rows"
        core.fail(message:format(instance.name, key.input), "shape")
      end
    end
  end
  if plan.resample then
    use(plan.resample, "resample", true)
  end
  intake.expect_read(self.instances, extra or {}, used)
  return used
end

---The inputs that scripts or the plan need, with ids for the labels.
---@param journal lumet.Journal
---@param self lumet.Evaluation
---@param given lumet.Inputs
---@param extra table<string, any>?
---@param inputs lumet.Inputs To fill.
local function read(journal, self, given, extra, inputs)
  local used, traits = self:check_inputs(journal, given, extra), intake.traits_of(extra)
  for name, input in pairs(given) do
    if not (traits.spare or {})[name] or used[name] or intake.is_read(self.instances, name) then
      inputs[name] = intake.paired(input, name, traits)
    end
  end
  -- A baseline's columns may be the first to say what the classes are, so y_pred is read again.
  local count = #self.predictions
  for turn = 1, count + (count > 1 and self.count == 0 and 1 or 0) do
    local name = self.predictions[turn] or "y_pred"
    local batch =
      { y_true = given.y_true, y_pred = given[name], weight = inputs.sample_weight, extra = extra }
    intake.read(journal, self.metric, batch, traits, name)
    inputs.y_true, inputs[name] = batch.y_true, batch.y_pred
  end
end

---@param inputs lumet.Inputs
---@param given lumet.Inputs
---@param ids lumet.Tensor? Each row's group.
function Evaluation:add_to_groups(inputs, given, ids)
  if ids then
    self.sizes:add(ids)
    self.part_ids[#self.part_ids + 1] = self.plan.ci and ids or nil
  end
  for _, of_model in ipairs(self.groups) do
    for _, states in ipairs(of_model) do
      states:add(inputs, assert(ids), self.segments.count)
    end
  end
  for _, worst in ipairs(self.worst) do
    worst:add(inputs, given, ids or core.full(rows.count(inputs), 0, "int64"))
  end
end

---@param y_true any
---@param y_pred any
---@param weight any
---@param extra table<string, any>?
function Evaluation:update(y_true, y_pred, weight, extra)
  local batch, plan = { y_true = y_true, y_pred = y_pred, extra = extra }, self.plan
  intake.conform(self.metric, batch, plan.baselines)
  local given, inputs = rows.named(batch.y_true, batch.y_pred, weight, batch.extra), {}
  Journal.attempt(read, self, given, batch.extra, inputs)
  local count = rows.count(inputs)
  if count == 0 then
    return
  elseif self.count == 0 then -- the options that name classes have their ids only now
    expect_isolated(self.instances, inputs)
    self:make_models()
  end
  -- By y_true, the groups keep the labels' names.
  local ids = plan.by and not plan.has_quantiles and self.segments:number(given, count) or nil
  for which, model in ipairs(self.models) do
    rows.feed(model, inputs, self.predictions[which])
  end
  self.count = self.count + count
  self.parts[#self.parts + 1] = plan.ci and rows.own(inputs) or nil
  if plan.has_quantiles then
    table.insert(self.waiting, { inputs = rows.own(inputs), given = rows.own(given) })
  else
    self:add_to_groups(inputs, given, ids)
  end
end

function Evaluation:group_by_quantiles()
  for _, key in ipairs(self.plan.keys) do
    local columns = {}
    for i, batch in ipairs(key.quantiles and self.waiting or {}) do
      columns[i] = batch.given[key.input]
      rows.expect_column(columns[i], key.input, rows.count(batch.inputs))
    end
    if key.quantiles then
      key:settle(columns)
    end
  end
  self:start_groups()
  for _, batch in ipairs(self.waiting) do
    local ids = self.segments:number(batch.given, rows.count(batch.inputs))
    self:add_to_groups(batch.inputs, batch.given, ids)
  end
end

---@param slice lumet.Slice
---@param result_of fun(model: integer, instance: integer): any
---@return any[] findings One for each instance.
function Evaluation:judge(slice, result_of)
  local plan, findings, results = self.plan, {}, {}
  for i = 1, #self.instances do
    results[i] = {}
    for which in ipairs(self.predictions) do
      results[i][which] = result_of(which, i)
    end
  end
  local samples = plan.ci and errors.muted(intervals.resample, self, slice, results)
  for i, instance in ipairs(self.instances) do
    local value, compared = results[i][1], text.named({})
    for k, name in ipairs(plan.baselines) do
      local baseline = results[i][k + 1]
      compared[name] =
        { model = value, baseline = baseline, difference = bootstrap.difference(value, baseline) }
      if samples then
        intervals.add(self, slice, instance, compared[name], { samples[i][1], samples[i][k + 1] })
      end
    end
    findings[i] = type(plan.baseline) == "table" and { model = value, baselines = compared }
      or compared[plan.baseline]
      or (plan.ci or plan.worst) and { value = value }
      or value
    if samples and not plan.baseline then
      intervals.add(self, slice, instance, findings[i], samples[i])
    end
  end
  return findings
end

---@param tree table With a level for each key.
---@param names (string|number)[]
---@param value any
local function place(tree, names, value)
  for level = 1, #names - 1 do
    tree[names[level]] = tree[names[level]] or text.named({})
    tree = tree[names[level]]
  end
  tree[names[#names]] = value
end

---Adds each group's findings, with its name in any message.
---@param findings { by: table, rows: table }[] One for each instance.
---@param worst table<integer, lumet.WorstRow[]>[] Likewise, and then by group.
function Evaluation:judge_groups(findings, worst)
  local names, sizes, readers =
    self.segments:names(), self.sizes:value():astype("int64"):totable(), {}
  for which, of_model in ipairs(self.groups) do
    readers[which] = {}
    for i, states in ipairs(of_model) do
      readers[which][i] = states:results(sizes)
    end
  end
  local current, warn = 0, core.warn
  local function placed(message)
    local by = type(self.plan.by) == "table" and self.plan.by or { self.plan.by } --[[@as any]]
    local group = require("lumet.tools.report.findings").describe(by, names[current + 1])
    return ("where %s: %s"):format(group, tostring(message))
  end
  local function result_of(which, i)
    return readers[which][i](current)
  end
  local function judge(group, inputs)
    current = group
    local size = sizes[group + 1]
    for i, found in ipairs(self:judge({ count = size, inputs = inputs }, result_of)) do
      if worst[i] then
        found.worst = worst[i][group] or text.list({})
      end
      place(findings[i].by, names[group + 1], found)
      place(findings[i].rows, names[group + 1], size)
    end
  end
  rawset(core, "warn", function(message)
    warn(placed(message))
  end)
  local ok, failure = pcall(function()
    if self.plan.ci then
      for group, inputs in rows.each_group(self.parts[1], core.methods.concat(self.part_ids)) do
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
    self.parts = { rows.join(self.parts) }
  end
  if self.waiting[1] then
    self:group_by_quantiles()
  end
  local findings = self:judge({ count = self.count, inputs = self.parts[1] }, function(which, i)
    return self.models[which].instances[i]:result()
  end)
  local worst, by = {}, self.plan.by
  for i, found in ipairs(findings) do
    if self.worst[i] then
      found.worst, worst[i] = self.worst[i]:result(self.dropped)
    end
    if by then
      findings[i] = { all = found, by = text.named({}), rows = text.named({}) }
      findings[i].keys = type(by) == "table" and text.list(sandbox.copy(by)) or nil
    end
  end
  if self.plan.by and self.count > 0 then
    self:judge_groups(findings, worst)
  end
  local by_label = {}
  for i, label in ipairs(self.labels or {}) do
    by_label[label] = findings[i]
  end
  return self.labels and by_label or findings[1]
end

local evaluation = {}

---Something to update like a metric, and whose result follows the plan.
---@param metric lumet.Collection Its state is not used.
---@param given table The fields of a lumet.Plan.
---@return lumet.Evaluation
function evaluation.start(metric, given)
  local plan = plans.of(given)
  metric = metric:blank()
  local self =
    { metric = metric, plan = plan, labels = metric.labels, instances = metric.instances }
  self.predictions = { "y_pred" }
  for i, name in ipairs(plan.baselines) do
    self.predictions[i + 1] = name
  end
  setmetatable(self, Evaluation):reset()
  return self
end

---@class lumet.EvaluationSettings
---@field options? table<string, any>
---@field y_true? lumet.Operand|string[]
---@field y_pred? lumet.Operand|string[]
---@field weight? lumet.Operand
---@field extra? table<string, any>
---@field by? lumet.Operand|string[]|string Each row's group; or a key, such as `date:month`, or a list of keys.
---@field resample? lumet.Operand|string[]|string Groups to draw whole, or the name of an input with them.
---@field baseline? lumet.Operand|string[]|string Another model's predictions, their name, or a list of names.
---@field ci? number
---@field resamples? integer
---@field seed? integer
---@field worst? integer How many of the worst rows to give.

---Whether a list names inputs, and is not a column of text.
---@param list any
---@param inputs lumet.Inputs
---@return boolean
local function are_names(list, inputs)
  local known = 0
  for i, name in ipairs(intake.is_text(list) and list or {}) do
    known = known + (inputs[Key.new(name).input] ~= nil and 1 or 0)
    if known < i and #list == rows.count(inputs) then
      return false
    end
  end
  return known > 0
end

---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings lumet.EvaluationSettings
---@return any result
---@return lumet.Evaluation
function evaluation.run(metric, settings)
  local known = { y_true = 1, y_pred = 1, weight = 1, extra = 1, options = 1 }
  local plan, extra = {}, setmetatable({}, intake.traits_of(settings.extra))
  for name, value in pairs(settings.extra or {}) do
    extra[name] = value
  end
  local inputs = sandbox.copy(extra)
  inputs.y_true, inputs.y_pred = settings.y_true, settings.y_pred
  inputs.sample_weight = settings.weight
  for _, name in ipairs(plans.SETTINGS) do
    known[name], plan[name] = 1, settings[name]
    local is_array = type(settings[name]) == "table" or type(settings[name]) == "userdata"
    if is_array and (name == "resample" or not are_names(settings[name], inputs)) then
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
  return started:result(), started
end

return evaluation
