---The objects that hosts drive: one metric, or a collection that shares each batch.
local Instance = require("lumet.runtime.instance")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local intake = require("lumet.runtime.intake")
local kinds = require("lumet.runtime.kinds")
local loader = require("lumet.runtime.scripts.loader")
local naming = require("lumet.runtime.scripts.naming")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Collection: lumet.Differentiable, lumet.Stateful, lumet.Reloadable
---@field [integer] userdata The native part of each instance.
---@field instances lumet.Instance[]
---@field label string? The name of a single metric in reports.
---@field labels string[]? Those of a collection's instances.
---@field options table<string, any>? A single metric's options in force.
---@field better "higher"|"lower"|nil
---@field declared table<string, lumet.Declared> What the scripts take, by input.
---@field needs_intake boolean Whether even plain arrays have to be read, for labels or as columns.
local Collection = {}
Collection.__index = Collection

---Adds one batch. Any input may be nil. If it fails, nothing has changed.
---@type fun(self: lumet.Collection, y_true?: lumet.Operand, y_pred?: lumet.Operand, weight?: lumet.Operand, extra?: table<string, any>)
Collection.update = core.update

---The engine hands over a batch that is more than plain arrays.
Collection._read_and_update = intake.update

---@param self lumet.Collection
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
---@param extra table<string, any>
---@param first_row integer
local function trace_instances(self, y_true, y_pred, weight, extra, first_row)
  for _, instance in ipairs(self.instances) do
    local value = not instance.warned.nan
      and (instance.mean and instance.mean:value() or #self == 1 and 0 / 0)
    if value and value * 0 ~= 0 then
      local batch = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
      require("lumet.runtime.nan_tracing").warn(instance, "", batch, first_row)
    end
  end
end

---The engine calls this after a batch whose totals were not finite.
---@param ... any The inputs, and the number of their first row.
function Collection:_explain_nan(...)
  errors.if_memory_allows(trace_instances, self, ...)
end

---Gives collections a module's functions as methods. It loads when one is called, as most runs need none.
---@param module string
---@param names string
local function borrow_methods(module, names)
  for name in names:gmatch("%S+") do
    Collection[name] = function(...)
      return require(module)[name](...)
    end
  end
end

borrow_methods("lumet.runtime.gradients", "derive value_and_grad forward")
borrow_methods("lumet.state.init", "merge copy save load save_bytes load_bytes name_classes")
borrow_methods("lumet.runtime.scripts.reloading", "reload")

if core.lend then
  for name in ("update derive value_and_grad forward"):gmatch("%S+") do
    Collection[name] = require("lumet.tensor.ffi").in_place(Collection[name])
  end
end

---@param self lumet.Collection
---@param is_provisional boolean
---@return any
local function results_of(self, is_provisional)
  if not self.labels then
    return self.instances[1]:result(is_provisional)
  end
  local results = {}
  for i, instance in ipairs(self.instances) do
    results[self.labels[i]] = instance:result(is_provisional)
  end
  return results
end

---A metric's result, or a collection's results by label.
---@return any
function Collection:result()
  return results_of(self, false)
end

---The result for a progress bar. It does not refuse rows that are unclear until more have come.
---@return any
function Collection:result_so_far()
  return results_of(self, true)
end

---The classes that results by class are in the order of, if the labels have names.
---@return string[]?
function Collection:classes()
  local numbering = self.instances[1].labels.numbering
  return numbering and numbering:shown()
end

---Says whether a model is being trained, which scripts see as `self.training`. At first it is.
---@param is_training boolean
function Collection:set_training(is_training)
  for _, instance in ipairs(self.instances) do
    instance:set_training(is_training and true or false)
  end
end

---To be called when an instance's labels or options may have changed.
function Collection:_note_classes()
  self.declared, self.needs_intake = kinds.declared(self.instances), next(intake.texts) ~= nil
  for _, instance in ipairs(self.instances) do
    self.needs_intake = self.needs_intake or instance:has_classes()
  end
  for _, declared in pairs(self.declared) do
    self.needs_intake = self.needs_intake or kinds.is_column[declared.kind] or false
  end
end

function Collection:reset()
  for _, instance in ipairs(self.instances) do
    instance:reset()
  end
  self:_note_classes()
end

---@class lumet.Settings
---@field trusted? boolean Whether the script may use `io`, `os` and any module.
---@field labels? lumet.LabelSettings For those that the options leave out.

local collections = {}

---@param value any
---@return boolean
function collections.is_one(value)
  return getmetatable(value) == Collection
end

---@param instances lumet.Instance[]
---@return lumet.Collection
local function running(instances)
  local self = setmetatable({ instances = instances }, Collection)
  for i, instance in ipairs(instances) do
    self[i] = instance.native
  end
  self:_note_classes()
  return self
end

---A collection of the same scripts and options that has seen no data.
---@param sharing boolean? Whether it is to get some of this one's rows, and know what that does of the labels.
---@return lumet.Collection
function Collection:blank(sharing)
  local instances = {}
  for i, instance in ipairs(self.instances) do
    instances[i] = instance:blank(sharing and instance.labels or nil)
  end
  local twin = running(instances)
  twin.label, twin.labels, twin.better = self.label, self.labels, self.better
  twin.options = self.options and instances[1].options
  return twin
end

---@param returned any What a script returned.
---@param given table<string, any> Options.
---@param name string
---@param label string
---@param origin lumet.Origin
---@return lumet.Collection
function collections.of(returned, given, name, label, origin)
  local instance = Instance.of(returned, given, name, origin)
  local self = running({ instance })
  self.label, self.options, self.better = label, instance.options, instance:direction()
  return self
end

---@param metric string|table|function A name or path with options, or a definition.
---@param given? table<string, any> Options, which override those in the name.
---@param settings? lumet.Settings
---@return lumet.Collection
function collections.new(metric, given, settings)
  if given ~= nil and type(given) ~= "table" then
    core.fail("options go in a table, as in { max_value = 255 }", "usage")
  elseif type(metric) == "table" or type(metric) == "function" then
    local made = collections.of(metric, given or {}, "the metric", "metric", {})
    local conditions = require("lumet.runtime.scripts.conditions")
    conditions.refuse(conditions.in_hooks(made.instances[1].definition))
    return made
  elseif type(metric) ~= "string" then
    core.fail("lumet.new takes a metric's name, its path, or its table of hooks", "usage")
  end
  local named = naming.parse(metric --[[@as string]])
  for key, value in pairs(given or {}) do
    named.options[key] = value
  end
  local script = (named.is_path and loader.file or loader.stock)(named.target)
  local trusted = settings and settings.trusted
  if trusted then
    core.refuse_in_script("trust a script")
  end
  local origin = loader.origin(script, named.stem, trusted)
  origin.is_stock, origin.settings = not named.is_path, settings and settings.labels
  return collections.of(origin.load(), named.options, named.target, named.label, origin)
end

---Metrics that read each batch once between them. They go in a list, or under their labels.
---@param metrics table<integer|string, string|table|function>
---@param settings? lumet.Settings
---@return lumet.Collection
function collections.collection(metrics, settings)
  if type(metrics) ~= "table" or next(metrics) == nil then
    core.fail('a collection needs metrics, as in { "mse", error = "mae" }', "usage")
  end
  local instances, labels, taken = {}, {}, {}
  local function add(metric, label)
    if not collections.is_one(metric) then
      metric = collections.new(metric, nil, settings)
    end
    label = label or metric.label
    if metric.labels or taken[metric] then
      core.fail("a collection holds single metrics, each once", "usage")
    elseif taken[label] then
      core.fail(
        ("two metrics have the label '%s'; give one another, as in other=%s"):format(label, label),
        "usage"
      )
    end
    taken[label], taken[metric] = true, true
    instances[#instances + 1], labels[#labels + 1] = metric.instances[1], label
  end
  for _, metric in ipairs(metrics) do
    add(metric)
  end
  for _, label in ipairs(suggest.names(metrics)) do
    add(metrics[label], label)
  end
  local self = running(instances)
  self.labels = labels
  return self
end

return collections
