---The objects that hosts drive: one metric, or a collection that shares each batch.
local Member = require("lumet.member")
local core = require("lumet.core")
local explain = require("lumet.explain")
local intake = require("lumet.intake")
local loader = require("lumet.loader")
local naming = require("lumet.naming")
local suggest = require("lumet.suggest")

---@class lumet.Runner: lumet.Differentiable, lumet.Stateful, lumet.Reloadable
---@field [integer] userdata The native part of each member.
---@field members lumet.Member[]
---@field label string? The name of a single metric in reports.
---@field labels string[]? Those of a collection's members.
---@field options table<string, any>? A single metric's options in force.
---@field better "higher"|"lower"|nil
---@field has_classes boolean Whether even plain arrays have to be read for their labels.
local Runner = {}
Runner.__index = Runner

---Adds one batch. Any input may be nil. If it fails, nothing has changed.
---@type fun(self: lumet.Runner, y_true?: lumet.Operand, y_pred?: lumet.Operand, weight?: lumet.Operand, extra?: table<string, any>)
Runner.update = core.update

---The engine hands over a batch that is more than plain arrays.
Runner._read_and_update = intake.update

---@param self lumet.Runner
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
---@param extra table<string, any>
---@param first_row integer
local function blame_members(self, y_true, y_pred, weight, extra, first_row)
  for _, member in ipairs(self.members) do
    local value = not member.warned.nan
      and (member.mean and member.mean:value() or #self == 1 and 0 / 0)
    if value and value * 0 ~= 0 then
      local batch = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
      require("lumet.blame").warn(member, "", batch, first_row)
    end
  end
end

---The engine calls this after a batch whose totals were not finite.
---@param ... any The inputs, and the number of their first row.
function Runner:_explain_nan(...)
  explain.if_memory_allows(blame_members, self, ...)
end

---Gives runners a module's functions as methods. It loads when one is called, as most runs need none.
---@param module string
---@param names string
local function borrow_methods(module, names)
  for name in names:gmatch("%S+") do
    Runner[name] = function(...)
      return require(module)[name](...)
    end
  end
end

borrow_methods("lumet.gradients", "derive value_and_grad forward")
borrow_methods("lumet.state", "merge copy save load save_bytes load_bytes name_classes")
borrow_methods("lumet.reloading", "reload")

if core.lend then
  for name in ("update derive value_and_grad forward"):gmatch("%S+") do
    Runner[name] = require("lumet.ffi").in_place(Runner[name])
  end
end

---@param self lumet.Runner
---@param is_provisional boolean
---@return any
local function results_of(self, is_provisional)
  if not self.labels then
    return self.members[1]:result(is_provisional)
  end
  local results = {}
  for i, member in ipairs(self.members) do
    results[self.labels[i]] = member:result(is_provisional)
  end
  return results
end

---A metric's result, or a collection's results by label.
---@return any
function Runner:result()
  return results_of(self, false)
end

---The result for a progress bar. It does not refuse rows that are unclear until more have come.
---@return any
function Runner:result_so_far()
  return results_of(self, true)
end

---The classes that results by class are in the order of, if the labels have names.
---@return string[]?
function Runner:classes()
  local numbering = self.members[1].labels.numbering
  return numbering and numbering:shown()
end

---Says whether a model is being trained, which scripts see as `self.training`. At first it is.
---@param is_training boolean
function Runner:set_training(is_training)
  for _, member in ipairs(self.members) do
    member:set_training(is_training and true or false)
  end
end

---To be called when a member's labels or options may have changed.
function Runner:_note_classes()
  self.has_classes = next(intake.texts) ~= nil
  for _, member in ipairs(self.members) do
    self.has_classes = self.has_classes or member:has_classes()
  end
end

function Runner:reset()
  for _, member in ipairs(self.members) do
    member:reset()
  end
  self:_note_classes()
end

---@class lumet.Settings
---@field trusted? boolean Whether the script may use `io`, `os` and any module.
---@field labels? lumet.LabelSettings For those that the options leave out.

local runner = {}

---@param value any
---@return boolean
function runner.is_one(value)
  return getmetatable(value) == Runner
end

---@param members lumet.Member[]
---@return lumet.Runner
local function running(members)
  local self = setmetatable({ members = members }, Runner)
  for i, member in ipairs(members) do
    self[i] = member.native
  end
  self:_note_classes()
  return self
end

---A runner of the same scripts and options that has seen no data.
---@param sharing boolean? Whether it is to get some of this one's rows, and know what that does of the labels.
---@return lumet.Runner
function Runner:blank(sharing)
  local members = {}
  for i, member in ipairs(self.members) do
    members[i] = member:blank(sharing and member.labels or nil)
  end
  local twin = running(members)
  twin.label, twin.labels, twin.better = self.label, self.labels, self.better
  twin.options = self.options and members[1].options
  return twin
end

---@param returned any What a script returned.
---@param given table<string, any> Options.
---@param name string
---@param label string
---@param origin lumet.Origin
---@return lumet.Runner
function runner.of(returned, given, name, label, origin)
  local member = Member.of(returned, given, name, origin)
  local self = running({ member })
  self.label, self.options, self.better = label, member.options, member:direction()
  return self
end

---@param metric string|table|function A name or path with options, or a definition.
---@param given? table<string, any> Options, which override those in the name.
---@param settings? lumet.Settings
---@return lumet.Runner
function runner.new(metric, given, settings)
  if given ~= nil and type(given) ~= "table" then
    core.fail("options go in a table, as in { max_value = 255 }", "usage")
  elseif type(metric) == "table" or type(metric) == "function" then
    local made = runner.of(metric, given or {}, "the metric", "metric", {})
    local conditions = require("lumet.conditions")
    conditions.refuse(conditions.in_hooks(made.members[1].definition))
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
  return runner.of(origin.load(), named.options, named.target, named.label, origin)
end

---Metrics that read each batch once between them. They go in a list, or under their labels.
---@param metrics table<integer|string, string|table|function>
---@param settings? lumet.Settings
---@return lumet.Runner
function runner.collection(metrics, settings)
  if type(metrics) ~= "table" or next(metrics) == nil then
    core.fail('a collection needs metrics, as in { "mse", error = "mae" }', "usage")
  end
  local members, labels, taken = {}, {}, {}
  local function add(metric, label)
    if not runner.is_one(metric) then
      metric = runner.new(metric, nil, settings)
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
    members[#members + 1], labels[#labels + 1] = metric.members[1], label
  end
  for _, metric in ipairs(metrics) do
    add(metric)
  end
  for _, label in ipairs(suggest.names(metrics)) do
    add(metrics[label], label)
  end
  local self = running(members)
  self.labels = labels
  return self
end

return runner
