---One script at work: its state, and the calls to its hooks.
local accumulators = require("lumet.accumulators")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local definitions = require("lumet.definition")
local explain = require("lumet.explain")
local inputs = require("lumet.inputs")
local options = require("lumet.options")
local sandbox = require("lumet.sandbox")

local DEEPEST_RESULT = 16

---@class lumet.Member
---@field origin lumet.Origin
---@field classes string[]? The text that class ids stand for, if the host has said.
---@field name string
---@field definition lumet.Definition
---@field given table<string, any> The options that were not left to their defaults.
---@field options table<string, any>
---@field class table The metatable of `state`.
---@field state table The `self` of the hooks.
---@field mean lumet.Accumulator? The short form's running result.
---@field native userdata The part that the engine updates.
---@field warned table<string, boolean>
local Member = {}
Member.__index = Member

---@param owner table
---@param definition lumet.Definition
---@param old userdata?
---@return userdata
local function new_native(owner, definition, old)
  local is_formula, is_loss = definition.is_formula, definition.is_loss
  return core.member(owner, definition.update, is_formula, is_loss, definition.inputs >= 3, old)
end

---@param definition lumet.Definition
---@param given table<string, any> Options.
---@param name string
---@param origin lumet.Origin
---@return lumet.Member
function Member.new(definition, given, name, origin)
  local values = options.resolve(definition.fields.options or {}, given, name)
  local methods = setmetatable(sandbox.copy(definition.fields), { __index = definition.fields })
  methods.options = values
  local self = {
    name = name,
    origin = origin,
    definition = definition,
    given = given,
    options = values,
    class = { __index = methods },
    warned = {},
  }
  self.native = new_native(self, definition)
  setmetatable(self, Member):reset()
  return self
end

---@param returned any What a script returned.
---@param given table<string, any> Options.
---@param name string
---@param origin lumet.Origin
---@return lumet.Member
function Member.of(returned, given, name, origin)
  return Member.new(definitions.check(returned, name), given, name, origin)
end

---Takes over another member's script and state. The runners that hold this one need not know.
---@param other lumet.Member
function Member:become(other)
  local native, rows = self.native, core.progress(other.native)
  for key, value in pairs(other) do
    self[key] = value
  end
  self.native, self.classes = new_native(self, other.definition, native), other.classes
  self:install(other.state, other.mean, rows)
end

---@return "higher"|"lower"|nil
function Member:direction()
  return self.definition.fields.better or self.definition.is_loss and "lower" or nil
end

---Whether the script says that it breaks a law of `lumet check` on purpose.
---@param law string
---@return boolean
function Member:breaks(law)
  for _, name in ipairs(self.definition.fields.skip_laws or {}) do
    if name == law then
      return true
    end
  end
  return false
end

---@param topic string
---@param message string
function Member:warn_once(topic, message)
  if not self.warned[topic] and not core.mute() then
    self.warned[topic] = true
    core.warn(message)
  end
end

---@param previous table?
---@return table
function Member:fresh_state(previous)
  local reset, fresh = self.definition.fields.reset, setmetatable({}, self.class)
  if reset then
    explain.call(reset, fresh, previous)
  end
  return fresh
end

---@param state table
---@param mean lumet.Accumulator?
---@param rows integer
function Member:install(state, mean, rows)
  self.state, self.mean = state, mean
  core.install_state(self.native, state, mean, rows)
end

function Member:reset()
  local mean = not self.definition.fields.result and core.accumulator("Mean") or nil
  self:install(self:fresh_state(self.state), mean, 0)
  self.classes = nil
end

function Member:refuse()
  local reason = "an update failed half way, and its state is too large to put back"
  error(("%s must be reset: %s"):format(self.name, reason), 0)
end

---A fault that the engine found after `update` had returned has no line of its own.
---@param message string
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param extra table<string, any>
---@return string
function Member:place_failure(message, y_true, y_pred, _, extra)
  message = inputs.blame_extra(message, self.origin.source, extra)
  message = inputs.blame_absence(message, self.definition, { y_true, y_pred })
  return message:find(":%d+: ") and message or self.definition.place .. message
end

---@param width integer Of y_true's last axis.
function Member:warn_of_spreading(width)
  local message =
    "%seach prediction was compared with all %d columns of y_true; if some are not labels, name them apart (in Keras with columns=), and if all are, return :mean(-1)"
  self:warn_once("spreading", message:format(self.definition.place, width))
end

---Says why what `update` returned is not a row for each sample.
---@param values any
---@param rows integer
---@return string
function Member:describe_wrong_values(values, rows)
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
function Member:check_values(values, mask, rows)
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
function Member:absorb(values, mask, weight, rows)
  local definition, mean = self.definition, self.mean
  if mean or definition.is_loss then
    values, mask = self:check_values(values, mask, rows)
  end
  if mean and values:ndim() > 0 then
    return mean:add(values, weight, mask)
  elseif mean then -- a batch with no weight has no loss to count
    mean:add(values, weight and weight:any() * rows or rows)
  end
  if weight and definition.inputs < 3 then
    local advice = "take them as update(y_true, y_pred, weight), and pass them on"
    self:warn_once(
      "weights",
      ("%supdate ignores the sample weights; %s"):format(definition.place, advice)
    )
  end
end

---Calls `update` from inside a batch.
---@param state table
---@param batch lumet.Batch
---@return lumet.Tensor values Checked, if the engine has a use for them.
---@return lumet.Tensor? mask
function Member:call_update(state, batch)
  local definition = self.definition
  local values, mask
  if definition.is_formula then
    values, mask = definition.update(batch.y_true, batch.y_pred, batch.weight, batch.extra)
  else
    values, mask = definition.update(state, batch.y_true, batch.y_pred, batch.weight, batch.extra)
  end
  if self.mean or definition.is_loss then
    return self:check_values(values, mask, core.batch_rows())
  end
  return values, mask
end

local function ignore() end

---Runs a batch on a copy of some state, with the script's messages muted. Nothing is counted.
---@param state table
---@param batch lumet.Batch
---@param action? fun(state: table, batch: lumet.Batch): any, any In place of `call_update`.
---@return lumet.Tensor values With no gradient.
---@return lumet.Tensor? mask
function Member:rehearse(state, batch, action)
  local owner = setmetatable({ absorb = ignore }, { __index = self })
  local runner, values, mask =
    { new_native(owner, self.definition), _explain_nan = ignore }, nil, nil
  state = copy(state)
  core.install_state(runner[1], {}, nil, (core.progress(self.native)))
  local function around(_, y_true, y_pred, weight, extra)
    local given = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
    if action then
      return action(state, given)
    end
    values, mask = self:call_update(state, given)
    values, mask = core.deliver(values), mask and core.deliver(mask)
  end
  local y_true, y_pred = batch.y_true, batch.y_pred
  explain.muted(core.update_around, runner, y_true, y_pred, batch.weight, batch.extra, around)
  ---@cast values lumet.Tensor
  return values, mask
end

---A copy of a result that later updates cannot change.
---@param value any
---@param path string
---@param depth integer
---@return any
function Member:checked_result(value, path, depth)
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

---@return any
function Member:result()
  local rows, broken = core.progress(self.native)
  if broken then
    self:refuse()
  end
  local ok, result
  if self.mean then
    ok, result = true, self.mean:value()
  else
    ok, result = core.attempt(explain.call, function()
      return self:checked_result(self.definition.fields.result(self.state), "result", 0)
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

return Member
