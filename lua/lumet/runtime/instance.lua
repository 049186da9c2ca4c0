---One script at work: its state, and the calls to its hooks.
local accumulators = require("lumet.state.accumulators")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local definitions = require("lumet.runtime.scripts.definition")
local errors = require("lumet.runtime.errors")
local inputs = require("lumet.runtime.inputs")
local notes = require("lumet.runtime.notes")
local options = require("lumet.runtime.scripts.options")
local sandbox = require("lumet.runtime.scripts.sandbox")

local DEEPEST_RESULT = 16

local function ignore() end

---@class lumet.LabelSettings
---@field classes? (string|number)[] The labels, in order.
---@field exact_text? boolean Whether labels that differ only in case or spaces are different.

---What has been learnt about the labels since the last reset.
---@class lumet.LabelState
---@field numbering? lumet.Numbering
---@field axes? lumet.ClassAxes
---@field needs_order? boolean
---@field reach? integer How many classes the last two hold for.
---@field by_position? boolean Whether the labels are known not to be those in the columns' names.
---@field suits_ids? boolean Whether class ids are known to give what the numbers that they replace do.
---@field knows_axis? boolean Whether a batch has shown that the class axis is the last.
---@field evidence? table<string, lumet.Accumulator> See classification/ambiguity.lua.
---@field spellings? table<string, table<string, string>> By extra input.

---@class lumet.Instance
---@field origin lumet.Origin
---@field name string
---@field definition lumet.Definition
---@field given table<string, any> The options that were not left to their defaults.
---@field stated table<string, any> Those and the defaults, with classes as the user named them.
---@field options table<string, any> The same with class ids, as the hooks see them.
---@field settings lumet.LabelSettings
---@field labels lumet.LabelState
---@field class table The metatable of `state`.
---@field state table The `self` of the hooks.
---@field mean lumet.Accumulator? The short form's running result.
---@field native userdata The part that the engine updates.
---@field is_training boolean
---@field warned table<string, boolean>
local Instance = {}
Instance.__index = Instance

---@param owner lumet.Instance
---@param old userdata?
---@return userdata
local function new_native(owner, old)
  local definition = owner.definition
  return core.instance(owner, definition.hook, definition.is_formula, definition.is_loss, old)
end

---@param self lumet.Instance With its script, options and settings.
---@param is_training boolean
---@param labels lumet.LabelState?
---@return lumet.Instance
local function start(self, is_training, labels)
  local fields = self.definition.fields
  local methods = setmetatable(sandbox.copy(fields), { __index = fields })
  self.options, self.class, self.warned = sandbox.copy(self.stated), { __index = methods }, {}
  methods.options, options.owners[self.options] = self.options, self
  self.native = new_native(self)
  setmetatable(self, Instance):set_training(is_training)
  self:reset(labels)
  return self
end

---@param definition lumet.Definition
---@param given table<string, any> Options.
---@param name string
---@param origin lumet.Origin
---@return lumet.Instance
function Instance.new(definition, given, name, origin)
  local defaults = definition.fields.options or {}
  options.expect_spelled(not origin.is_stock and origin.source or "", defaults, name)
  local stated, settings = options.resolve(defaults, given, name, definition.class_options)
  for key, value in pairs(origin.settings or {}) do
    settings[key] = settings[key] == nil and value or settings[key]
  end
  local self = { definition = definition, name = name, origin = origin, given = given }
  self.stated, self.settings = stated, settings
  return start(self, true)
end

---An instance with the same script and options that has seen no data.
---@param labels lumet.LabelState? To share with another, whose rows it is to get some of.
---@return lumet.Instance
function Instance:blank(labels)
  local twin = { definition = self.definition, name = self.name, origin = self.origin }
  twin.given, twin.stated, twin.settings = self.given, copy(self.stated), self.settings
  return start(twin, self.is_training, labels)
end

---What `update` takes. It is worked out when weights or extra inputs first come.
---@return lumet.Signature
function Instance:signature()
  local definition = self.definition
  definition.signature = definition.signature
    or require("lumet.runtime.scripts.signature")(definition, self.origin, self.stated)
  return definition.signature
end

---Enough of a collection to update this instance with a prepared batch.
---@return lumet.Collection
function Instance:alone()
  return { self.native, _explain_nan = ignore }
end

---@param is_training boolean
function Instance:set_training(is_training)
  self.is_training = is_training
  if self.definition.fields.training == nil then
    self.class.__index.training = is_training
  end
end

---@param returned any What a script returned.
---@param given table<string, any> Options.
---@param name string
---@param origin lumet.Origin
---@return lumet.Instance
function Instance.of(returned, given, name, origin)
  return Instance.new(definitions.check(returned, name), given, name, origin)
end

---Takes over another instance's script and state. The collections that hold this one need not know.
---@param other lumet.Instance
function Instance:become(other)
  local native, is_training, rows = self.native, self.is_training, core.progress(other.native)
  for key, value in pairs(other) do
    self[key] = value
  end
  self.native, options.owners[self.options] = new_native(self, native), self
  self:install(other.state, other.mean, rows)
  self:set_training(is_training)
end

---@return "higher"|"lower"|nil
function Instance:direction()
  return self.definition.fields.better or self.definition.is_loss and "lower" or nil
end

---Whether the script says that it breaks a law of `lumet check` on purpose.
---@param law string
---@return boolean
function Instance:breaks(law)
  for _, name in ipairs(self.definition.fields.skip_laws or {}) do
    if name == law then
      return true
    end
  end
  return false
end

---@param topic string
---@param message string
function Instance:warn_once(topic, message)
  if not self.warned[topic] and not core.mute() then
    self.warned[topic] = true
    core.warn(message)
  end
end

---@param previous table?
---@return table
function Instance:fresh_state(previous)
  local reset, fresh = self.definition.fields.reset, setmetatable({}, self.class)
  if reset then
    errors.call(reset, fresh, previous)
  end
  return fresh
end

---@param state table
---@param mean lumet.Accumulator?
---@param rows integer
function Instance:install(state, mean, rows)
  self.state, self.mean = state, mean
  core.install_state(self.native, state, mean, rows)
end

---Whether the user gave an option whose values are classes.
---@param self lumet.Instance
---@return boolean
local function has_class_option(self)
  for name in pairs(self.definition.class_options) do
    if self.given[name] ~= nil then
      return true
    end
  end
  return false
end

---Gives the options that name classes their ids.
---@param numbering lumet.Numbering?
---@param journal lumet.Journal?
---@return boolean changed
function Instance:resolve_classes(numbering, journal)
  local may_change = numbering or self.labels and self.labels.numbering or has_class_option(self)
  return may_change
      and require("lumet.runtime.labels.class_options").apply(self, numbering, journal)
    or false
end

---Says which id each label has. If that changes an option, the state is made anew for it.
---@param numbering lumet.Numbering
---@param journal lumet.Journal
function Instance:number(numbering, journal)
  journal:set(self.labels, "numbering", numbering)
  if self:resolve_classes(numbering, journal) and core.progress(self.native) == 0 then
    self:install(self:fresh_state(self.state), self.mean, 0)
  end
end

---Whether even plain arrays have to be read for their labels.
---@return boolean
function Instance:has_classes()
  return self.labels.numbering ~= nil
    or has_class_option(self)
      and require("lumet.runtime.labels.class_options").names(self)[1] ~= nil
end

---What is known of the labels before any have come.
---@return lumet.LabelState
function Instance:fresh_labels()
  local classes = self.settings.classes
  return {
    numbering = classes and require("lumet.runtime.labels.numbering").listed(classes),
    knows_axis = self.labels and self.labels.knows_axis,
  }
end

---An empty accumulator for the short form's result.
---@return lumet.Accumulator
function Instance:new_mean()
  local summed = self.definition.fields.summed
  return core.accumulator(summed and summed(self.options) and "Sum" or "Mean")
end

---@param labels lumet.LabelState? In place of fresh ones.
function Instance:reset(labels)
  core.progress(self.native) -- for `previous` to be whole after a failed update
  labels = labels or self:fresh_labels()
  self:resolve_classes(labels.numbering)
  local mean = not self.definition.fields.result and self:new_mean() or nil
  self:install(self:fresh_state(self.state), mean, 0)
  self.labels = labels
end

---Takes the state in a record for its own.
---@param made lumet.Record
function Instance:restore(made)
  local labels = require("lumet.state.record").labels_in(made, self)
  self:resolve_classes(labels.numbering)
  self.labels = labels
  self:install(setmetatable(made.state, self.class), made.mean, made.rows)
end

---A fault that the engine found after `update` had returned has no line of its own.
---@param message string
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param extra table<string, any>
---@return string
function Instance:place_failure(message, y_true, y_pred, _, extra)
  local numbering = self.labels.numbering
  message = inputs.add_missing_extra(message, self.origin.source, extra)
  message = inputs.add_missing_input(message, self.definition, { y_true, y_pred })
  if numbering and message:find("class") then
    message = ("%s\n  the class ids are: %s"):format(message, numbering.describe(numbering.names))
  end
  return message:find(":%d+: ") and message or self.definition.place .. message
end

---@param width integer Of y_true's last axis.
function Instance:refuse_spreading(width)
  local message =
    "%seach prediction was compared with all %d columns of y_true; if some are not labels, name them apart (in Keras with columns=), and if all are, return :mean(-1)"
  core.fail(message:format(self.definition.place, width), "shape")
end

---Says why what `update` returned is not a row for each sample.
---@param values any
---@param rows integer
---@return string
function Instance:describe_wrong_values(values, rows)
  if values == nil then
    return self.definition.is_loss and "a loss's update must return the batch's loss"
      or "update returned nothing, and there is no result hook; return a value for each sample, or add `function Metric:result()`"
  elseif values:size() == 1 then
    return "update returned one value for the whole batch, and a mean of batch values depends on the batch size; return a value for each sample, or keep totals in self and add a result hook"
  end
  local shape = table.concat({ values:shape() }, ", ")
  return ("update returned shape (%s), but the batch has %d rows; return a row for each sample"):format(
    shape,
    rows
  )
end

---What `update` returned, as tensors.
---@param values any
---@param mask any
---@param rows integer
---@return lumet.Tensor values With a row for each sample, or for a loss perhaps no axes.
---@return lumet.Tensor? mask
function Instance:check_values(values, mask, rows)
  local ok, tensor = true, nil ---@type boolean, any
  if values ~= nil then
    ok, tensor = core.attempt(core.tensor, values)
  end
  if ok and mask ~= nil then
    ok, mask = core.attempt(core.tensor, mask)
    tensor = ok and tensor or mask
  end
  ---@type string|false
  local fault = not ok and "what update returned is no use: " .. tensor:gsub("^.-in 'tensor': ", "")
  if
    not fault
    and not (
      tensor
      and (tensor:ndim() == 0 and self.definition.is_loss or tensor:ndim() > 0 and #tensor == rows)
    )
  then
    fault = self:describe_wrong_values(tensor, rows)
  elseif not fault and mask and tensor:ndim() == 0 then
    fault = "update returned one value and a mask; a mask needs a value for each sample"
  end
  if fault then
    error(self.definition.place .. fault, 0)
  end
  return tensor, mask
end

---Takes what `update` returned, unless that was simply a tensor with a row for each sample.
---@param values any
---@param mask any
---@param weight lumet.Tensor?
---@param rows integer
function Instance:absorb(values, mask, weight, rows)
  local definition, mean = self.definition, self.mean
  if mean or definition.is_loss then
    values, mask = self:check_values(values, mask, rows)
  end
  if mean and values:ndim() > 0 then
    return mean:add(values, weight, mask)
  elseif mean then -- a batch with no weight has no loss to count
    mean:add(values, weight and weight:any() * rows or rows)
  end
  if weight and self:signature().drops_weight then
    local message =
      "%ssample weights were given, but update never uses them; take them as update(y_true, y_pred, weight) and pass them on, or to ignore them, name that parameter _"
    core.fail(message:format(definition.place), "usage")
  end
end

---Calls `update` from inside a batch.
---@param state table
---@param batch lumet.Batch
---@return lumet.Tensor values Checked, if the engine has a use for them.
---@return lumet.Tensor? mask
function Instance:call_update(state, batch)
  local definition = self.definition
  local values, mask
  if definition.is_formula then
    values, mask = definition.hook(batch.y_true, batch.y_pred, batch.weight, batch.extra)
  else
    values, mask = definition.hook(state, batch.y_true, batch.y_pred, batch.weight, batch.extra)
  end
  if self.mean or definition.is_loss then
    return self:check_values(values, mask, core.batch_rows())
  end
  return values, mask
end

---Runs a batch on a copy of some state, with the script's messages muted. Nothing is counted.
---@param state table
---@param batch lumet.Batch
---@param action? fun(state: table, batch: lumet.Batch): any, any In place of `call_update`.
---@return lumet.Tensor values With no gradient.
---@return lumet.Tensor? mask
function Instance:rehearse(state, batch, action)
  local owner = setmetatable({ absorb = ignore }, { __index = self })
  owner.native = new_native(owner)
  local collection, values, mask = owner:alone(), nil, nil
  state = copy(state)
  core.install_state(collection[1], {}, nil, (core.progress(self.native)))
  local function around(_, y_true, y_pred, weight, extra)
    local given = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
    if action then
      return action(state, given)
    end
    values, mask = self:call_update(state, given)
    values, mask = core.deliver(values), mask and core.deliver(mask)
  end
  local y_true, y_pred = batch.y_true, batch.y_pred
  errors.muted(core.update_prepared, collection, y_true, y_pred, batch.weight, batch.extra, around)
  ---@cast values lumet.Tensor
  return values, mask
end

---A copy of a result that later updates cannot change.
---@param value any
---@param path string
---@param depth integer
---@return any
function Instance:checked_result(value, path, depth)
  local class = getmetatable(value)
  if type(value) == "number" then
    return value
  elseif class == "lumet.Tensor" or class == "lumet.Buffer" then
    return value:ndim() == 0 and value:detach():item() or value:detach()
  elseif type(value) == "table" and not accumulators.is_one(value) and depth < DEEPEST_RESULT then
    local checked = {}
    for key, item in pairs(value) do
      checked[key] = self:checked_result(item, ("%s.%s"):format(path, tostring(key)), depth + 1)
    end
    return checked
  end
  local found = accumulators.is_one(value) and "an accumulator; read it with :value()"
    or ("%s; it must be a number, a tensor, or a table of those"):format(
      value == nil and "nil"
        or type(value) == "table" and "nested too deeply"
        or "a " .. type(value)
    )
  error(("%s: the %s is %s"):format(self.name, path, found), 0)
end

---Whether a result has the keys that a `By` gave, and no other array that could be their values.
---@param result any
---@return boolean
local function is_only_keys(result)
  local has_keys = notes.keys_of_by[result or false] or false
  for _, field in pairs(type(result) == "table" and not has_keys and result or {}) do
    if not notes.keys_of_by[field] and type(field) ~= "number" then
      return false
    end
    has_keys = has_keys or notes.keys_of_by[field] or false
  end
  return has_keys
end

---The result as the script gives it: by class id, and whatever doubt remains about the inputs.
---@return any
function Instance:raw_result()
  local rows = core.progress(self.native)
  local ok, result
  if self.mean then
    ok, result = true, self.mean:value()
  else
    ok, result = core.attempt(errors.call, function()
      local given = self.definition.fields.result(self.state)
      if next(notes.keys_of_by) and is_only_keys(given) then
        local message =
          "%s: the result is only the keys of a By, which :value() gives first; write :totable()"
        error(message:format(self.name), 0)
      end
      return self:checked_result(given, "result", 0)
    end)
  end
  if not ok and (rows > 0 or core.stopped()) then
    error(result, 0)
  elseif rows == 0 and (not ok or result ~= result) then
    core.warn(
      ("%s has had no data, so its result is NaN%s"):format(
        self.name,
        ok and "" or (" (%s)"):format(result:match("[^\n]*"))
      )
    )
    return 0 / 0
  elseif self.mean and result ~= result and not self.warned.nan then
    core.warn(self.name .. " is NaN: no value has counted, since every weight or mask was 0")
  end
  return result
end

---@param is_provisional boolean? Whether more rows may come, and settle what these leave unclear.
---@return any
function Instance:result(is_provisional)
  local labels = self.labels
  if labels.evidence and not is_provisional then
    require("lumet.families.classification.ambiguity").expect_settled(self)
  end
  if not labels.numbering then
    return self:raw_result()
  elseif not is_provisional then
    require("lumet.runtime.labels.class_options").expect_positive_seen(self)
  end
  return require("lumet.runtime.labels.results").arrange(self, self:raw_result())
end

return Instance
