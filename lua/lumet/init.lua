---The module `lumet`: everything that scripts and Lua hosts can name.
local accumulators = require("lumet.accumulators")
local classification = require("lumet.classification")
local core = require("lumet.core")
local definition = require("lumet.definition")
local intake = require("lumet.intake")
local loader = require("lumet.loader")
local options = require("lumet.options")
local sandbox = require("lumet.sandbox")
local tensors = require("lumet.tensors")

local runner = require("lumet.runner") -- under LuaJIT, it needs the tensors' methods complete

---A table of helpers that is loaded when it is first used, since start-up time counts.
---@param name string
---@return any
local function lazy(name)
  local function load_member(helpers, key)
    helpers[key] = require(name)[key]
    return rawget(helpers, key)
  end
  return setmetatable({}, { __index = load_member })
end

---@class lumet: lumet.Operations, lumet.Makers
local lumet = {
  version = core.version,
  metric = definition.metric,
  loss = definition.loss,
  required = options.required,
  optional = options.optional,
  Sum = accumulators.Sum,
  Mean = accumulators.Mean,
  Min = accumulators.Min,
  Max = accumulators.Max,
  List = accumulators.List,
  Window = accumulators.Window,
  Counts = accumulators.Counts,
  Moments = accumulators.Moments,
  Comoments = accumulators.Comoments,
  Sketch = accumulators.Sketch,
  expect = core.expect,
  expect_choice = options.expect_choice,
  is_given = options.is_given,
  expect_same_shape = core.expect_same_shape,
  classification = classification,
  clustering = lazy("lumet.clustering"), ---@type lumet.Clustering
  losses = lazy("lumet.losses"), ---@type lumet.Losses
  regression = lazy("lumet.regression"), ---@type lumet.Regression
  signals = lazy("lumet.signals"), ---@type lumet.Signals
  collection = runner.collection,
  new = runner.new,
}

---Tells the user something that is not an error, with the script's line in front.
---@param message string
function lumet.warn(message)
  core.warn(core.place() .. tostring(message))
end

---Opens a prompt inside a hook, with its locals and the batch. With no terminal, it only warns.
---@type fun()
lumet.breakpoint = core.public("breakpoint", function()
  require("lumet.repl.breakpoint").stop()
end)

---Warns that the result is NaN and why, and gives NaN.
---@param reason string
---@return number
function lumet.undefined(reason)
  lumet.warn("the result is NaN: " .. reason)
  return 0 / 0
end

---Tries a script against the laws that metrics should obey: `assert(lumet.check("my.lua"))`.
---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings? lumet.CheckSettings
---@return boolean passed
---@return string report
---@return lumet.Finding[] findings
function lumet.check(metric, settings)
  settings = settings or {}
  local checked = runner.is_one(metric) and metric or runner.new(metric, settings.options, settings)
  return require("lumet.check").run(intake.for_check(checked --[[@as lumet.Runner]], settings))
end

---A metric's result on some rows: for each group with `by`, and with an interval with `ci`.
---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings lumet.EvaluationSettings
---@return any
function lumet.evaluate(metric, settings)
  return require("lumet.evaluation").run(metric, settings)
end

---The results of y_pred and of `baseline`, their difference, and its paired interval.
---@param metric string|table|function
---@param settings lumet.EvaluationSettings
---@return any
function lumet.compare(metric, settings)
  settings = sandbox.copy(settings)
  settings.baseline, settings.ci = settings.baseline or "baseline", settings.ci or 0.95
  return lumet.evaluate(metric, settings)
end

---Limits every script in this Lua state: each call of a hook, in seconds, and the memory of Lua and
---of tensors together, in MB. What is left out has no limit.
---@param limits { time_limit: number?, memory_limit: number? }
function lumet.set_limits(limits)
  core.refuse_in_script("set limits")
  for name in pairs(limits) do
    if name ~= "time_limit" and name ~= "memory_limit" then
      core.fail(
        ("there is no limit '%s'; they are time_limit and memory_limit"):format(name),
        "usage"
      )
    end
  end
  core.set_limits(limits.time_limit, limits.memory_limit)
end

tensors.export(lumet)
loader.offer(sandbox.copy(lumet))
if core.wrap then -- for hosts alone, since it reads any address
  lumet.wrap = core.public("wrap", require("lumet.ffi").wrap)
end
package.loaded.lumet = lumet -- for the helpers, also where the host has not required it

return lumet
