---One call of a loss's `update`, and the ways back from what it returned to its inputs.
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local notes = require("lumet.notes")
local numeric = require("lumet.gradients.numeric")
local suggest = require("lumet.suggest")

local ops = core.methods
local unpack = table.unpack or rawget(_G, "unpack")

local WAYS_OUT = [[
  fix: compute it with tensor operations; or add a hook `gradient(self, y_true, y_pred, weight, extra)`; or, for plain Lua as it stands, set gradient = "numeric"]]

---@class lumet.Batch
---@field y_true lumet.Tensor?
---@field y_pred lumet.Tensor
---@field weight lumet.Tensor?
---@field extra table<string, any>

---@class lumet.Pass
---@field member lumet.Member
---@field batch lumet.Batch
---@field names string[] The inputs to differentiate by: "y_pred", then extra ones.
---@field values lumet.Tensor
---@field mask lumet.Tensor?
---@field read_at string? Where the script first read a number that depends on those inputs.
---@field before table? The state that `update` started from, if the gradient is numeric.
---@field by_hand lumet.Tensor? What the `gradient` hook gave.
---@field second_by_hand lumet.Tensor|number|nil What `hessian` gave.
---@field is_sum boolean?
---@field scale number? What a sum multiplies one value for the whole batch by.
local Pass = {}
Pass.__index = Pass

local MEAN = core.accumulator("Mean")

---@param x lumet.Operand
---@return string
local function shape_of(x)
  return "(" .. table.concat({ ops.shape(x) }, ", ") .. ")"
end

---@param name string
---@return lumet.Tensor
function Pass:source(name)
  return name == "y_pred" and self.batch.y_pred or self.batch.extra[name]
end

---@param message string
function Pass:fail(message)
  error(self.member.definition.place .. message, 0)
end

---@param hook "gradient"|"hessian"
---@param state table
---@return lumet.Tensor
function Pass:call_hook(hook, state)
  local batch, definition = self.batch, self.member.definition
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

---Calls `update`. This runs inside the member's batch.
---@param member lumet.Member
---@param state table
---@param batch lumet.Batch
---@param names string[]
---@param wants_hessian boolean?
---@return lumet.Pass
function Pass.new(member, state, batch, names, wants_hessian)
  local self = setmetatable({ member = member, batch = batch, names = names }, Pass)
  local fields = member.definition.fields
  for i = 2, #names do
    if batch.extra[names[i]] == nil then
      local advice = suggest.instead(names[i], suggest.names(batch.extra))
      core.fail(
        ("there is no extra input '%s' to differentiate by; %s"):format(names[i], advice),
        "usage"
      )
    end
    batch.extra[names[i]] = core.watch(batch.extra[names[i]])
  end
  self.before = fields.gradient == "numeric" and copy(state) or nil
  notes.read_at = nil
  core.hear_reading(true)
  self.values, self.mask = member:call_update(state, batch)
  core.hear_reading(false)
  self.read_at = notes.read_at
  self.by_hand = type(fields.gradient) == "function" and self:call_hook("gradient", state) or nil
  if wants_hessian then
    local is_hook = type(fields.hessian) == "function"
    self.second_by_hand = is_hook and self:call_hook("hessian", state) or fields.hessian
  end
  return self
end

---The batch's loss is `total / weight`, or 0 if that weight is.
---@return lumet.Tensor total
---@return lumet.Tensor weight
function Pass:tally()
  local weight = self.batch.weight
  if self.values:ndim() > 0 then
    return core.tally(MEAN, self.values, weight, self.mask)
  end
  return self.values, core.tensor(weight and weight:any() or 1)
end

---Makes the loss a sum over the samples, where it was their mean.
---@param total lumet.Tensor From `tally`.
---@return lumet.Tensor
function Pass:summed(total)
  local weight = self.batch.weight
  self.is_sum = true
  self.scale = self.values:ndim() == 0 and (weight and weight:sum() or #self.batch.y_pred) or nil
  return self.scale and total * self.scale or total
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
  values, mask = values or self.values, mask or self.mask
  if mask and (core.is_tracked(mask) or self.before and mask:dtype():find("float")) then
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
    if not weight or self.member.definition.inputs < 3 then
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
---@return lumet.Tensor[]
function Pass:backward(output, seed, again)
  local sources = {}
  for i, name in ipairs(self.names) do
    sources[i] = self:source(name)
  end
  local gradients = { core.backward(output, seed, again, unpack(sources)) }
  for i, name in ipairs(self.names) do
    if not gradients[i] then
      local cause = self.read_at and "the numbers read from it here are constants"
        or "numbers read out of tensors, comparisons, round and argmax are constants"
      local message = "%sthe loss has no gradient, since nothing ties it to %s: %s\n%s"
      error(message:format(self.read_at or self.member.definition.place, name, cause, WAYS_OUT), 0)
    end
  end
  if self.read_at then
    local message =
      "%snumbers read here are constants, so no gradient flows through them; if that is meant, read them from x:detach()"
    self.member:warn_once("reading", message:format(self.read_at))
  end
  return gradients
end

---@param objective lumet.Objective
---@param wants_hessian boolean?
---@return lumet.Tensor[] gradients
---@return lumet.Tensor? hessian
function Pass:by_differences(objective, wants_hessian)
  local gradients, hessian = {}, nil
  for i, name in ipairs(self.names) do
    local function probe(moved)
      local batch = {
        y_true = self.batch.y_true,
        y_pred = self.batch.y_pred,
        weight = self.batch.weight,
        extra = {},
      }
      for key, value in pairs(self.batch.extra) do
        batch.extra[key] = key == name and i > 1 and moved or value
      end
      batch.y_pred = i == 1 and moved or batch.y_pred:astype("float64")
      return objective(self.member:rehearse(self.before, batch))
    end
    local differences = numeric.new(probe, self:source(name), self.member.definition.place)
    gradients[i] = differences:first()
    hessian = hessian or wants_hessian and differences:second() or nil
  end
  return gradients, hessian
end

---@param counts lumet.Tensor
---@return lumet.Tensor[]
function Pass:from_hook(counts)
  if #self.names > 1 then
    self:fail(
      'the gradient hook serves y_pred alone; for other inputs, remove it or make it "numeric"'
    )
  end
  local y_pred = self.batch.y_pred
  local dtype = (y_pred * 1):dtype()
  return { core.times(self:over_predictions(counts), self.by_hand):astype(dtype) }
end

---The derivatives of the batch's loss.
---@param total lumet.Tensor
---@param weight lumet.Tensor
---@param wants_hessian boolean?
---@return lumet.Tensor[] gradients
---@return lumet.Tensor? hessian
function Pass:derivatives(total, weight, wants_hessian)
  local y_pred, second = self.batch.y_pred, self.second_by_hand
  local loss = ops.where(weight, total / weight, 0)
  local function shares(values, mask)
    local share = ops.where(weight, (self.scale or 1) / weight, 0):detach()
      * core.full({ values:shape() }, 1)
    return core.times(share, factor_of(values, mask, self.batch.weight))
  end
  local is_automatic = wants_hessian and not second
  local gradients, hessian
  if self.before then
    local centre = self.mask and not self.is_sum and loss:detach() or 0 -- as a factor may move with y_pred too
    gradients, hessian = self:by_differences(function(values, mask)
      return core.times(shares(values, mask), values - centre)
    end, is_automatic)
  elseif self.by_hand then
    gradients = self:from_hook(shares(self.values, self.mask):detach())
    if is_automatic and not core.is_tracked(self.by_hand) then
      self:fail(
        "what the gradient hook returned cannot be differentiated again; add a `hessian` hook, or a constant such as hessian = 1"
      )
    end
  else
    gradients = self:backward(loss, 1, is_automatic or false)
  end
  if second then
    local counts = self:over_predictions(shares(self.values, self.mask))
    hessian = (core.times(counts, second) * core.full({ y_pred:shape() }, 1)):astype(
      gradients[1]:dtype()
    )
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
  elseif self.by_hand then
    return self:from_hook(masked(cotangent, self.mask))
  elseif not self.before then
    return self:backward(values, cotangent, false)
  end
  return (
    self:by_differences(function(moved, mask)
      return core.times(cotangent, self:for_host(moved, mask))
    end)
  )
end

return Pass
