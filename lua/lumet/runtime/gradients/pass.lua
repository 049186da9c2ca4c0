---One call of a loss's `update`, and the ways back from what it returned to its inputs.
local batches = require("lumet.runtime.gradients.batches")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local notes = require("lumet.runtime.notes")
local numeric = require("lumet.runtime.gradients.numeric")
local reading = require("lumet.runtime.gradients.reading")
local scales = require("lumet.tensor.scales")
local suggest = require("lumet.runtime.suggest")

local ops = core.methods
local unpack = table.unpack or rawget(_G, "unpack")

local WEIGHT = "sample_weight"
local WAYS_OUT = [[
  fix: compute it with tensor operations; or add a hook `gradient(self, y_true, y_pred, weight, extra)`; or, for plain Lua as it stands, set gradient = "numeric"]]

---@class lumet.Pass
---@field instance lumet.Instance
---@field batch lumet.Batch
---@field names string[] The inputs to differentiate by: "y_pred", then any others.
---@field values lumet.Tensor
---@field mask lumet.Tensor?
---@field read_at string? Where the script first read a number that depends on those inputs.
---@field fingerprint number? If it did, that of the numbers it went on to use.
---@field is_numeric boolean
---@field before table? The state that `update` started from, if it must run again.
---@field by_hand lumet.Tensor? What the `gradient` hook gave.
---@field second_by_hand lumet.Tensor|number|nil What `hessian` gave.
---@field unit number? What a mean's weights were divided by, since their total was extreme.
---@field is_sum boolean? Whether the loss is the sum over the samples, and not their mean.
local Pass = {}
Pass.__index = Pass

local MEAN = core.accumulator("Mean")

---@param x lumet.Operand
---@return string
local function shape_of(x)
  return "(" .. table.concat({ ops.shape(x) }, ", ") .. ")"
end

---@param message string
function Pass:fail(message)
  error(self.instance.definition.place .. message, 0)
end

---@param hook "gradient"|"hessian"
---@param state table
---@return lumet.Tensor
function Pass:call_hook(hook, state)
  local batch, definition = self.batch, self.instance.definition
  local given =
    definition.fields[hook](state, batch.y_true, batch.y_pred, batch.weight, batch.extra)
  local ok, tensor = core.attempt(core.tensor, given)
  if ok and hook == "hessian" and tensor:ndim() == 0 then
    return tensor * core.full({ batch.y_pred:shape() }, 1)
  elseif
    ok
    and tensor:size() == batch.y_pred:size()
    and (tensor:ndim() == 1 or shape_of(tensor:squeeze()) == shape_of(batch.y_pred:squeeze()))
  then
    return tensor:reshape({ batch.y_pred:shape() })
  end
  local found = ok and "shape " .. shape_of(tensor)
    or given == nil and "nothing"
    or "a " .. type(given)
  local message =
    "%s%s returned %s; it must return each sample's derivative, with y_pred's shape, %s"
  error(message:format(definition.places[hook], hook, found, shape_of(batch.y_pred)), 0)
end

---@param batch lumet.Batch
---@param name string
local function watch(batch, name)
  local source = batches.get(batch, name)
  if source == nil then
    local advice = suggest.instead(name, suggest.names(batch.extra))
    core.fail(
      ("there is no extra input '%s' to differentiate by; %s"):format(name, advice),
      "usage"
    )
  end
  batches.set(batch, name, core.watch(source))
end

---Calls `update`. This runs inside the instance's batch.
---@param instance lumet.Instance
---@param state table
---@param batch lumet.Batch
---@param names string[]
---@param wants_hessian boolean?
---@return lumet.Pass
function Pass.new(instance, state, batch, names, wants_hessian)
  local fields = instance.definition.fields
  local self = { instance = instance, batch = batch, names = names }
  self.is_numeric = fields.gradient == "numeric"
  setmetatable(self, Pass)
  for i = 2, #names do
    watch(batch, names[i])
  end
  local sees_zero_weight = #names > 1
    and batch.weight
    and instance.definition.inputs >= 3
    and core.is_tracked(batch.weight)
    and batch.weight:all() == 0
  self.before = (self.is_numeric or sees_zero_weight) and copy(state) or nil
  notes.wants_hessian = wants_hessian
  core.listen()
  self.values, self.mask = instance:call_update(state, batch)
  self.fingerprint = core.stop_listening()
  notes.wants_hessian = nil
  self.read_at = self.fingerprint and notes.read_at
  self.by_hand = type(fields.gradient) == "function" and self:call_hook("gradient", state) or nil
  if wants_hessian then
    local is_hook = type(fields.hessian) == "function"
    self.second_by_hand = is_hook and self:call_hook("hessian", state) or fields.hessian
  end
  return self
end

---What a sum multiplies one value for the whole batch by.
---@param weight lumet.Tensor?
---@return lumet.Operand
function Pass:batch_weight(weight)
  return weight and weight:sum() or #self.batch.y_pred
end

---@param weight lumet.Tensor?
---@return lumet.Tensor?
function Pass:in_unit(weight)
  return weight and self.unit and weight:astype("float64") / self.unit or weight
end

---The batch's loss is `total / weight`, or 0 if that weight is.
---@param is_sum boolean?
---@return lumet.Tensor total
---@return lumet.Tensor weight
function Pass:contribution(is_sum)
  local values, weight = self.values, self.batch.weight
  self.is_sum = is_sum
  if values:ndim() > 0 then
    local total, count = core.contribution(MEAN, values, weight, self.mask)
    if weight and not is_sum and not core.are_moderate(count) then
      self.unit = scales.unit(weight)
      total, count = core.contribution(MEAN, values, self:in_unit(weight), self.mask)
    end
    return total, is_sum and core.tensor(1) or count
  elseif is_sum then
    return core.times(self:batch_weight(weight), values), core.tensor(1)
  end
  return values, core.tensor(weight and weight:any() or 1)
end

---@param values lumet.Tensor
---@param mask lumet.Tensor?
---@param weight lumet.Tensor?
---@return lumet.Operand
local function factor_of(values, mask, weight)
  local lined_up = weight and values:ndim() > 0 and core.line_up(weight, values) or 1
  return mask and core.times(lined_up, core.line_up(mask, values)) or lined_up
end

---The values, with 0 wherever the mask is.
---@param values lumet.Tensor
---@param mask lumet.Tensor?
---@return lumet.Tensor
local function masked(values, mask)
  return mask and ops.where(core.line_up(mask, values), values, 0) or values
end

---The values for a host that will multiply them by the mask, which to it is a constant. So where
---the mask is a factor that moves with the inputs, they carry its slope too.
---@param values lumet.Tensor? By default, this pass's own; or else with the inputs moved.
---@param mask lumet.Tensor?
---@return lumet.Tensor
function Pass:for_host(values, mask)
  local is_moved = values ~= nil
  values, mask = values or self.values, mask or self.mask
  if mask and (core.is_tracked(mask) or is_moved and mask:dtype():find("float")) then
    values = (values * core.line_up(mask / self.mask:detach(), values)):astype((values * 1):dtype())
  end
  return masked(values, self.mask)
end

---What a sample's derivative is multiplied by, given how much each value counts.
---@param counts lumet.Tensor With the values' shape.
---@return lumet.Tensor
function Pass:over_predictions(counts)
  local y_pred, weight = self.batch.y_pred, self.batch.weight
  if counts:ndim() == 0 then
    if not weight or self.instance.definition.inputs < 3 then
      return counts / #y_pred
    end
    return core.times(counts / weight:sum(), core.line_up(weight, y_pred))
  end
  local fits, lined_up = core.attempt(core.line_up, counts, y_pred)
  if fits then
    return lined_up
  end
  local rows = counts:reshape(#y_pred, -1)
  if rows:ne(rows:slice(1, 0, 1)):any() == 1 then
    self:fail(
      "a sample's values count unequally, so one derivative from a hook cannot serve them all; return one value for each sample, or for each element of y_pred"
    )
  end
  return core.line_up(rows:take(0, 1), y_pred)
end

---@param output lumet.Tensor
---@param seed lumet.Operand
---@param again boolean
---@param names string[]
---@return lumet.Tensor[]
function Pass:backward(output, seed, again, names)
  local sources = {}
  for i, name in ipairs(names) do
    sources[i] = batches.get(self.batch, name)
  end
  local gradients = { core.backward(output, seed, again, unpack(sources)) }
  for i, name in ipairs(names) do
    if not gradients[i] and name == WEIGHT then -- most scripts leave the weights to the host
      gradients[i] = core.full({ sources[i]:shape() }, 0, (sources[i] * 1):dtype())
    elseif not gradients[i] then
      local cause = self.read_at and "the numbers read from it here are constants"
        or "numbers read out of tensors, comparisons, round and argmax are constants"
      local message = "%sthe loss has no gradient, since nothing ties it to %s: %s\n%s"
      error(
        message:format(self.read_at or self.instance.definition.place, name, cause, WAYS_OUT),
        0
      )
    end
  end
  return gradients
end

---@param objective lumet.Objective
function Pass:refuse_lost_gradient(objective)
  local is_all_by_hand = self.by_hand and #self.names == 1
  if not is_all_by_hand and not self.is_numeric and reading.cuts_gradient(self, objective) then
    local message =
      "%sthe loss depends on numbers read out of tensors, first here, so part of its gradient would be lost\n%s; or, if they are meant as constants, read them from x:detach()"
    error(message:format(self.read_at, WAYS_OUT), 0)
  end
end

---@param objective lumet.Objective
---@param wants_hessian boolean?
---@return lumet.Tensor[] gradients
---@return lumet.Tensor? hessian
function Pass:by_differences(objective, wants_hessian)
  local gradients, hessian = {}, nil
  local wide = batches.with(self.batch, "y_pred", self.batch.y_pred:astype("float64"))
  for i, name in ipairs(self.names) do
    local function probe(moved)
      local batch = batches.with(wide, name, moved)
      local values, mask = self.instance:rehearse(self.before, batch)
      return objective(values, mask, batch.weight and batch.weight:detach())
    end
    local source, place = batches.get(self.batch, name), self.instance.definition.place
    local differences = numeric.new(probe, source, place, name == WEIGHT)
    gradients[i] = differences:first()
    hessian = hessian or wants_hessian and differences:second() or nil
  end
  return gradients, hessian
end

---@param counts lumet.Tensor
---@param output lumet.Tensor For the weights' gradient, which the hook does not give.
---@param seed lumet.Operand
---@return lumet.Tensor[]
function Pass:from_hook(counts, output, seed)
  local dtype = (self.batch.y_pred * 1):dtype()
  local gradients = { core.times(self:over_predictions(counts), self.by_hand):astype(dtype) }
  for i = 2, #self.names do
    if self.names[i] ~= WEIGHT then
      self:fail(
        'the gradient hook serves y_pred alone; for extra inputs, remove it or make it "numeric"'
      )
    end
    gradients[i] = self:backward(output, seed, false, { WEIGHT })[1]
  end
  return gradients
end

---A script may skip a row of weight 0, or take the weight's logarithm, and so lose its slope. That
---comes from a second run, in which such weights are just above 0.
---@param gradients lumet.Tensor[]
---@param output_of fun(pass: lumet.Pass): lumet.Tensor
---@param seed lumet.Operand
function Pass:mend_zero_weights(gradients, output_of, seed)
  local raised, slopes = batches.raised_weights(self.batch), nil
  local function run(state, batch)
    local pass = Pass.new(self.instance, state, batch, self.names)
    slopes = core.deliver(pass:backward(output_of(pass), seed, false, { WEIGHT })[1])
  end
  local batch = batches.with(self.batch, WEIGHT, raised)
  local ok, failure = core.attempt(self.instance.rehearse, self.instance, self.before, batch, run)
  if not ok then
    local message =
      "%s\n  fix: a weight of 0 has a gradient only if its row could count; correct or drop such rows, or detach the weights"
    error(message:format((failure:gsub("\n  fix: .*", ""))), 0)
  end
  for i, name in ipairs(self.names) do
    if name == WEIGHT then
      local mended = ops.where(raised:ne(self.batch.weight), assert(slopes), gradients[i])
      gradients[i] = mended:astype(gradients[i]:dtype())
    end
  end
end

---How much each value counts in the batch's loss.
---@param count lumet.Tensor From `contribution`.
---@param values lumet.Tensor
---@param mask lumet.Tensor?
---@param weight lumet.Tensor?
---@return lumet.Tensor
function Pass:shares(count, values, mask, weight)
  local scale = self.is_sum and values:ndim() == 0 and self:batch_weight(weight) or 1
  local share = ops.where(count, scale / count, 0):detach() * core.full({ values:shape() }, 1)
  return core.times(share, factor_of(values, mask, self:in_unit(weight)))
end

---@param total lumet.Tensor
---@param count lumet.Tensor
---@return lumet.Tensor
local function quotient(total, count)
  return ops.where(count, total / count, 0)
end

---Terms whose sum moves as the batch's loss does.
---@param loss lumet.Tensor
---@param count lumet.Tensor
---@return lumet.Objective
function Pass:objective(loss, count)
  -- A mean moves with its weights and factors only as far as their values lie from it.
  local weight = self.batch.weight
  local may_move = self.mask or weight and self.values:ndim() > 0 and core.is_tracked(weight)
  local centre = may_move and not self.is_sum and loss:detach() or 0
  return function(values, mask, weights)
    return core.times(self:shares(count, values, mask, weights), values - centre)
  end
end

---The derivatives of the batch's loss.
---@param total lumet.Tensor
---@param count lumet.Tensor
---@param wants_hessian boolean?
---@return lumet.Tensor[] gradients
---@return lumet.Tensor? hessian
function Pass:derivatives(total, count, wants_hessian)
  local y_pred, weight, second = self.batch.y_pred, self.batch.weight, self.second_by_hand
  local loss = quotient(total, count)
  local is_automatic = wants_hessian and not second
  local shares = (self.by_hand or second) and self:shares(count, self.values, self.mask, weight)
  local gradients, hessian
  if self.is_numeric then
    gradients, hessian = self:by_differences(self:objective(loss, count), is_automatic)
  elseif self.by_hand then
    ---@cast shares lumet.Tensor
    gradients = self:from_hook(shares:detach(), loss, 1)
    if is_automatic and not core.is_tracked(self.by_hand) then
      self:fail(
        "what the gradient hook returned cannot be differentiated again; add a `hessian` hook, or a constant such as hessian = 1"
      )
    end
  else
    gradients = self:backward(loss, 1, is_automatic or false, self.names)
  end
  if self.read_at then
    self:refuse_lost_gradient(self:objective(loss, count))
  end
  if self.before and not self.is_numeric and count:item() ~= 0 then
    self:mend_zero_weights(gradients, function(pass)
      return quotient(pass:contribution(self.is_sum))
    end, 1)
  end
  if second then
    ---@cast shares lumet.Tensor
    hessian = core.times(self:over_predictions(shares), second) * core.full({ y_pred:shape() }, 1)
    hessian = hessian:astype(gradients[1]:dtype())
  elseif is_automatic and not hessian then
    hessian = core.jacobian_diagonal(gradients[1], y_pred)
  end
  return gradients, hessian
end

---The gradients of `sum(cotangent * values)`, where masked values are 0.
---@param values lumet.Tensor From `for_host`.
---@param cotangent lumet.Tensor
---@return lumet.Tensor[]
function Pass:pull_back(values, cotangent)
  if shape_of(cotangent) ~= shape_of(values) then
    local message = "the cotangent has shape %s, but the values have shape %s"
    core.fail(message:format(shape_of(cotangent), shape_of(values)), "shape")
  end
  local function objective(moved, mask)
    return core.times(cotangent, self:for_host(moved, mask))
  end
  if self.is_numeric then
    return (self:by_differences(objective))
  end
  local gradients = self.by_hand and self:from_hook(masked(cotangent, self.mask), values, cotangent)
    or self:backward(values, cotangent, false, self.names)
  if self.read_at then
    self:refuse_lost_gradient(objective)
  end
  if self.before then
    self:mend_zero_weights(gradients, Pass.for_host, cotangent)
  end
  return gradients
end

return Pass
