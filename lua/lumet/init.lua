---The module `lumet`: everything that scripts and Lua hosts can name.
local accumulators = require("lumet.state.accumulators")
local classification = require("lumet.families.classification")
local core = require("lumet.core")
local definition = require("lumet.runtime.scripts.definition")
local intake = require("lumet.runtime.intake")
local loader = require("lumet.runtime.scripts.loader")
local options = require("lumet.runtime.scripts.options")
local sandbox = require("lumet.runtime.scripts.sandbox")
local tensors = require("lumet.tensor.init")

local collections = require("lumet.runtime.collection") -- under LuaJIT, it needs the tensors' methods complete

---A table of helpers that is loaded when it is first used, since start-up time counts.
---@param name string
---@return any
local function lazy(name)
  local function load_helper(helpers, key)
    helpers[key] = require(name)[key]
    return rawget(helpers, key)
  end
  return setmetatable({}, { __index = load_helper })
end

---@class lumet: lumet.Operations, lumet.Makers, lumet.ColumnMakers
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
  By = accumulators.By,
  Distinct = accumulators.Distinct,
  Top = accumulators.Top,
  expect = core.expect,
  expect_choice = options.expect_choice,
  is_given = options.is_given,
  expect_same_shape = core.expect_same_shape,
  classification = classification,
  clustering = lazy("lumet.families.clustering"), ---@type lumet.Clustering
  detection = lazy("lumet.families.detection"), ---@type lumet.Detection
  fairness = lazy("lumet.families.fairness"), ---@type lumet.Fairness
  forecasting = lazy("lumet.families.forecasting"), ---@type lumet.Forecasting
  images = lazy("lumet.families.images"), ---@type lumet.Images
  language = lazy("lumet.families.language"), ---@type lumet.Language
  losses = lazy("lumet.families.losses"), ---@type lumet.Losses
  regression = lazy("lumet.families.regression"), ---@type lumet.Regression
  segmentation = lazy("lumet.families.segmentation"), ---@type lumet.Segmentation
  signals = lazy("lumet.families.signals"), ---@type lumet.Signals
  collection = collections.collection,
  new = collections.new,
}

---Tells the user something that is not an error, with the script's line in front.
---@param message string
function lumet.warn(message)
  core.warn(core.place() .. tostring(message))
end

---Whether `update` is running on placeholders, whose values it cannot read, to be replayed on a device.
---@return boolean
function lumet.is_lowering()
  return require("lumet.runtime.notes").stand_ins ~= nil
end

---Opens a prompt inside a hook, with its locals and the batch. With no terminal, it only warns.
---@type fun()
lumet.breakpoint = core.public("breakpoint", function()
  require("lumet.tools.repl.breakpoint").stop()
end)

---Prints the passes over memory and the operations that it takes to compute a tensor, or to run a function.
---@type fun(subject: lumet.Tensor|function)
lumet.explain = core.public("explain", function(subject)
  require("lumet.tools.explain").print(subject)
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
  local checked = collections.is_one(metric) and metric
    or collections.new(metric, settings.options, settings)
  return require("lumet.check.init").run(
    intake.for_check(checked --[[@as lumet.Collection]], settings)
  )
end

---A metric's result on some rows: for each group with `by`, with an interval with `ci`, and with the `worst` rows.
---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings lumet.EvaluationSettings
---@return any
function lumet.evaluate(metric, settings)
  return (require("lumet.tools.evaluation").run(metric, settings))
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
  lumet.wrap = core.public("wrap", require("lumet.tensor.ffi").wrap)
end
package.loaded.lumet = lumet -- for the helpers, also where the host has not required it

return lumet
