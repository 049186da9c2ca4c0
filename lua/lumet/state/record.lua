---An instance's state, with what is needed to tell whose it is. Merging and saving both go through it.
local Numbering = require("lumet.runtime.labels.numbering")
local accumulators = require("lumet.state.accumulators")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local identity = require("lumet.state.identity")
local merge = require("lumet.state.merge")
local options = require("lumet.runtime.scripts.options")
local suggest = require("lumet.runtime.suggest")

---@class lumet.Record
---@field label string
---@field name string? A stock name, or a script's file name without its ending.
---@field is_stock boolean
---@field digest integer Of the source.
---@field modules table<string, integer>? The digest of each file that it requires.
---@field version integer The script's `state_version`.
---@field options table<string, any>
---@field classes (string|false)[]? The text that the class ids stand for.
---@field labels { is_listed: boolean?, are_numbers: boolean?, axes: lumet.ClassAxes?, evidence: table? }?
---@field rows integer
---@field mean lumet.Accumulator? The short form's result.
---@field state table

local record = {}

---Functions and objects cannot be saved, so among options they are known only by their type.
---@param value any
---@return any
local function comparable(value)
  local class = getmetatable(value)
  if type(value) == "table" and not class then
    local plain = {}
    for key, item in pairs(value) do
      plain[key] = comparable(item)
    end
    return plain
  end
  local is_data = class == "lumet.Tensor" or type(value) == "number" or type(value) == "string"
  return (is_data or type(value) == "boolean") and value or value and ("a " .. type(value))
end

---A record with no rows and no state.
---@param instance lumet.Instance
---@param label string
---@return lumet.Record
function record.identity(instance, label)
  local origin, digest, modules = instance.origin, identity.of(instance)
  return {
    label = label,
    name = origin.name,
    is_stock = origin.is_stock or false,
    digest = digest,
    modules = modules,
    version = instance.definition.fields.state_version or 1,
    options = comparable(instance.stated),
    mean = instance.mean,
    rows = 0,
    state = {},
  }
end

---@param made lumet.Record
---@param numbering lumet.Numbering?
---@param axes lumet.ClassAxes?
---@param evidence table<string, lumet.Accumulator>?
local function keep_labels(made, numbering, axes, evidence)
  local kept = { axes = axes, evidence = evidence }
  if numbering then
    kept.is_listed, kept.are_numbers = numbering.is_listed, numbering.are_numbers
  end
  made.classes, made.labels = numbering and numbering.names, next(kept) and kept or nil
end

---@param made lumet.Record
---@return lumet.Numbering?
local function numbering_in(made)
  local kept = made.labels or {}
  return made.classes and Numbering.new(made.classes, kept.is_listed, kept.are_numbers)
end

---@param made lumet.Record
---@param instance lumet.Instance
---@return lumet.LabelState
function record.labels_in(made, instance)
  local labels, kept = instance:fresh_labels(), made.labels or {}
  labels.numbering, labels.axes, labels.evidence = numbering_in(made), kept.axes, kept.evidence
  return labels
end

---It shares the instance's accumulators and tables.
---@param instance lumet.Instance
---@param label string
---@return lumet.Record
function record.of(instance, label)
  local made, rows = record.identity(instance, label), core.progress(instance.native)
  made.rows = rows
  keep_labels(made, instance.labels.numbering, instance.labels.axes, instance.labels.evidence)
  for key, value in next, instance.state do
    made.state[key] = value
  end
  return made
end

---@param value any
---@return string
local function show(value)
  if type(value) ~= "table" then
    return value == nil and "unset" or tostring(value)
  end
  local ok, tensor = core.attempt(core.tensor, value)
  return ok and tostring(tensor) or "{...}"
end

---@param instance lumet.Instance
---@param ours lumet.Record
---@param theirs lumet.Record
---@return string?
local function describe_other_options(instance, ours, theirs)
  local defaults = instance.definition.fields.options or {}
  for _, name in ipairs(suggest.names(defaults)) do
    local our, their = ours.options[name], theirs.options[name]
    local is_later = their == nil and identity.change(instance, ours, theirs) -- than the state
    if is_later and not rawequal(defaults[name], options.optional) then
      their = rawequal(defaults[name], options.required) and our or comparable(defaults[name])
    end
    if differ.find(our, their) then
      return ("its option %s is %s, not %s"):format(name, show(their), show(our))
    end
  end
end

---Why a record is not of this instance's metric, if it is not.
---@param instance lumet.Instance
---@param ours lumet.Record
---@param theirs lumet.Record
---@return string?
function record.mismatch(instance, ours, theirs)
  local same_name = ours.name == theirs.name and ours.is_stock == theirs.is_stock
  local is_kin = same_name and (ours.name or instance.definition.fields.state_version)
  local same_form = (ours.mean == nil) == (theirs.mean == nil) or ours.version ~= theirs.version
  if not (same_form and (is_kin or not identity.change(instance, ours, theirs))) then
    return "it is the state of " .. (theirs.name ~= ours.name and theirs.name or "another script")
  elseif theirs.version > ours.version then
    return ("its state_version is %d, and this script's only %d"):format(
      theirs.version,
      ours.version
    )
  elseif theirs.version < ours.version and not instance.definition.fields.migrate then
    local message =
      "its state_version is %d, not %d; add `function Metric:migrate(version)` to bring it up to date"
    return message:format(theirs.version, ours.version)
  end
  return describe_other_options(instance, ours, theirs)
end

---Gives `made` what both records know of the labels.
---@param instance lumet.Instance
---@param made lumet.Record
---@param ours lumet.Record? Absent if `made` replaces it.
local function join_labels(instance, made, ours)
  local their, our = made.labels or {}, ours and ours.labels or {}
  local evidence = their.evidence or {}
  for name, noted in pairs(our.evidence or {}) do
    evidence[name] = evidence[name] or accumulators.empty_like(noted)
    accumulators.merge(evidence[name], noted)
  end
  local held, numbering =
    ours and numbering_in(ours) or instance:fresh_labels().numbering, numbering_in(made)
  local is_moved = instance.settings.classes and held and held:moves_numbers()
  if held and is_moved and not numbering and made.rows > 0 then
    local message =
      "%s has the classes %s, but that state was counted without them; give every part the same classes"
    core.fail(message:format(instance.name, held:example()), "file")
  elseif held and numbering and not (held.is_listed or numbering.is_listed) then
    numbering =
      require("lumet.runtime.labels.renumbering").match(instance, made.state, numbering, held)
  elseif ours and ours.rows > 0 and (held == nil) ~= (numbering == nil) then
    local order, only = require("lumet.runtime.labels.order"), held or numbering --[[@as lumet.Numbering]]
    order.expect_for_mixture(instance, only, made.state)
    order.expect_read_alike(instance, only)
  end
  keep_labels(
    made,
    Numbering.join(held, numbering),
    their.axes or our.axes,
    next(evidence) and evidence
  )
end

---A record that the instance can have as its own, in its script's version.
---@param instance lumet.Instance
---@param ours lumet.Record
---@param theirs lumet.Record
---@return lumet.Record
local function adopted(instance, ours, theirs)
  local made = copy(theirs)
  setmetatable(made.state, instance.class)
  if theirs.version < ours.version then
    errors.call(instance.definition.fields.migrate, made.state, theirs.version)
    if ours.mean and not made.mean then
      core.fail(instance.name .. " has no result hook now, so no older state can give its result")
    end
    made.mean = ours.mean and made.mean
  elseif not ours.is_stock and identity.change(instance, ours, theirs) then
    local message =
      "%s has changed since that state was made; if the state now means something else, raise its state_version"
    instance:warn_once("changed", message:format(identity.change(instance, ours, theirs)))
  end
  return made
end

---What the instance would hold after taking in a record that matches it. Nothing is changed.
---@param instance lumet.Instance
---@param ours lumet.Record
---@param theirs lumet.Record
---@param merging boolean? Otherwise theirs replaces ours.
---@return lumet.Record
function record.combine(instance, ours, theirs, merging)
  if merging and theirs.rows == 0 then
    return ours
  end
  local made = adopted(instance, ours, theirs)
  made.modules = ours.modules
  made.digest, made.version, made.options = ours.digest, ours.version, ours.options
  join_labels(instance, made, merging and ours or nil)
  if merging and ours.rows > 0 then
    made.state, made.rows = merge.states(instance, ours.state, made.state), ours.rows + made.rows
    if made.mean then
      accumulators.merge(made.mean, ours.mean)
    end
  end
  return made
end

return record
