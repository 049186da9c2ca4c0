---`run` and `compare` at the prompt.
local Key = require("lumet.tools.evaluation.keys")
local collections = require("lumet.runtime.collection")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local evaluation = require("lumet.tools.evaluation")
local findings = require("lumet.tools.report.findings")
local frames = require("lumet.tools.repl.frames")
local host = require("lumet.runtime.host")
local intake = require("lumet.runtime.intake")
local plans = require("lumet.tools.evaluation.plan")
local sandbox = require("lumet.runtime.scripts.sandbox")
local scripts = require("lumet.tools.repl.scripts")
local text = require("lumet.tools.report.text")

local running = {}

---What is known of the results that `run` has given, for printing, plotting and saving them.
---@type table<table|userdata, lumet.View>
running.views = setmetatable({}, { __mode = "k" })

---The prompt's inputs, or those of some rows. The table's other columns are spare.
---@param environment table
---@param chosen lumet.Frame?
---@return lumet.EvaluationSettings
local function inputs_in(environment, chosen)
  local parts, traits =
    frames.parts(chosen or environment.data), sandbox.copy(intake.traits_of(environment.extra))
  if chosen and not parts then
    core.fail("data must be some rows of the table, as in data[mask]", "usage")
  end
  local extra, columns =
    sandbox.copy(not chosen and environment.extra or {}), parts and parts.columns or {}
  traits.spare = sandbox.copy(traits.spare or {})
  for name, column in pairs(columns) do
    if extra[name] == nil or traits.spare[name] then
      extra[name], traits.spare[name] = extra[name] or column, true
    end
  end
  extra.y_true, extra.y_pred, extra.sample_weight = nil, nil, nil
  local source = chosen and columns or environment
  local weight = source[chosen and "sample_weight" or "weight"]
  return {
    y_true = source.y_true,
    y_pred = source.y_pred,
    weight = weight,
    extra = setmetatable(extra, traits),
  }
end

---A spare column's empty cells are read as "". As a key's, they are missing.
---@param settings { extra: table<any, any>, by: any }
local function mark_missing(settings)
  local extra, by = settings.extra, settings.by
  for _, key in ipairs(type(by) == "string" and { by } or type(by) == "table" and by or {}) do
    local name, spare =
      type(key) == "string" and Key.new(key).input or "", intake.traits_of(extra).spare or {}
    if intake.is_text(extra[name]) and spare[name] then
      local marked = {}
      for i, cell in ipairs(extra[name]) do
        marked[i] = cell == "" and text.MISSING or cell
      end
      extra[name] = marked
    end
  end
end

---@param environment table
---@param trusted boolean
---@param metric string|table|function What `lumet.new` takes, or a list of that.
---@param given table? The metric's options, and the settings of an evaluation.
---@return any
function running.run(environment, trusted, metric, given)
  if given ~= nil and type(given) ~= "table" then
    core.fail('options go in a table, as in run("f1", { by = "region" })', "usage")
  end
  local options, how =
    sandbox.copy(given or {}), { trusted = trusted, labels = host.label_settings }
  local settings, is_plain = inputs_in(environment, options.data), true
  options.data = nil
  for _, name in ipairs(plans.SETTINGS) do
    settings[name], options[name] = options[name], nil
  end
  local function make(member)
    member = type(member) == "function" and scripts.definition(member, environment) or member
    local made = collections.new(member, options, how)
    for _, name in ipairs(plans.SETTINGS) do -- a script's own option of that name comes first
      if
        settings[name] ~= nil and (made.instances[1].definition.fields.options or {})[name] ~= nil
      then
        options[name], settings[name] = settings[name], nil
        return make(member)
      end
    end
    return made
  end
  local members = {}
  for i, member in ipairs(type(metric) == "table" and metric or {}) do
    members[i] = make(member)
  end
  local runner = members[1] and collections.collection(members) or make(metric) ---@type any
  local result
  for _, name in ipairs(plans.SETTINGS) do
    is_plain = is_plain and settings[name] == nil
  end
  if is_plain then
    runner:update(settings.y_true, settings.y_pred, settings.weight, settings.extra)
    result = runner:result()
  else
    mark_missing(settings)
    result, runner = evaluation.run(runner, settings)
  end
  if type(result) ~= "number" then
    running.views[result] = findings.view(runner, result)
    running.views[result].columns = console.columns
  end
  return result
end

return running
