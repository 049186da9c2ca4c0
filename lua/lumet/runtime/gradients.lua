---The methods of a collection that differentiate a loss. Each also counts the batch, exactly once.
local Pass = require("lumet.runtime.gradients.pass")
local batches = require("lumet.runtime.gradients.batches")
local nan_tracing = require("lumet.runtime.nan_tracing")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local hints = require("lumet.runtime.hints")
local kinds = require("lumet.runtime.kinds")

local SETTINGS = {
  gradient = true,
  hessian = true,
  inputs = true,
  into = true,
  ready = true,
  sum = true,
  value = true,
}

---@class lumet.DeriveSettings
---@field hessian? boolean Whether to give the diagonal of the Hessian with respect to y_pred.
---@field gradient? boolean With false, only the loss is found.
---@field value? boolean With false, the loss is not found: it is NaN, and `result` leaves the batch out.
---@field sum? boolean Whether to take the weighted sum of the values, as boosters do, and not the mean.
---@field inputs? string[] Others to give gradients for: "sample_weight", or extra inputs.
---@field package into? table<string, lightuserdata>[] A host's buffers, by order and then by name.
---@field package ready? fun(values: lumet.Tensor, pullback: lumet.Pullback, mask: lumet.Tensor?) Is given the results of `forward` while the batch can still fail.

---@class lumet.Derivatives
---@field loss number
---@field gradient lumet.Tensor
---@field hessian lumet.Tensor?
---@field gradients table<string, lumet.Tensor> Those of `inputs`, by name.

---@class lumet.Differentiable
local gradients = {}

---@param collection lumet.Collection
---@param y_pred any
---@param weight any
---@param settings any
---@return lumet.Instance
---@return string[] names
local function check_request(collection, y_pred, weight, settings)
  local instance = type(collection) == "table" and collection.instances and collection.instances[1]
  if not instance then
    core.fail("call it with a colon, as in loss:value_and_grad(y_true, y_pred)", "usage")
  elseif #collection.instances > 1 then
    core.fail("a gradient is of one loss; add several up in a script of their own", "usage")
  elseif not instance.definition.is_loss then
    core.fail(
      instance.name .. " is a metric, which has no gradient; a loss is made with lumet.loss",
      "usage"
    )
  elseif y_pred == nil then
    core.fail("a gradient needs y_pred" .. hints.either("; name it with --pred", ""), "usage")
  elseif kinds.is_column[instance.definition.kinds.y_pred] then
    core.fail(
      "only a tensor gets a gradient; take y_pred padded, with a mask or lengths beside it",
      "usage"
    )
  end
  for key in pairs(settings) do
    if not SETTINGS[key] then
      core.fail(
        ("there is no setting '%s'; they are gradient, hessian, inputs, sum and value"):format(
          tostring(key)
        ),
        "usage"
      )
    end
  end
  local names = { "y_pred" }
  local others = settings.inputs or {}
  if type(others) ~= "table" or next(others) and #others == 0 then
    core.fail('inputs is a list of names, as in inputs = { "sample_weight" }', "usage")
  end
  for i, name in ipairs(others) do
    if name == "y_true" then
      core.fail("y_true gets no gradient; for one, pass it as an extra input", "usage")
    elseif name == "sample_weight" and weight == nil then
      core.fail("a gradient for sample_weight needs weights", "usage")
    end
    names[i + 1] = name
  end
  ---@cast instance lumet.Instance
  return instance, names
end

---A derivative, and how many of its values are finite.
---@alias lumet.Delivery { [1]: lumet.Tensor, [2]: lumet.Tensor }

---Gives derivatives the shapes of their inputs as given, and has them computed.
---@param result table
---@param names string[]
---@param found lumet.Tensor[]
---@param y_pred lumet.Tensor
---@param into table<string, lightuserdata>?
---@return lumet.Delivery[]
local function deliver(result, names, found, y_pred, into)
  local delivered = { { core.deliver(found[1]:reshape({ y_pred:shape() }), into and into.y_pred) } }
  result.gradient, result.gradients = delivered[1][1], {}
  for i = 2, #names do
    delivered[i] = { core.deliver(found[i], into and into[names[i]]) }
    result.gradients[names[i]] = delivered[i][1]
  end
  return delivered
end

---@param delivered lumet.Delivery[]
---@return integer?
local function first_not_finite(delivered)
  for i, delivery in ipairs(delivered) do
    if delivery[2]:item() < delivery[1]:size() then
      return i
    end
  end
end

---If another loss is calling, what it gets back from here is constant, like numbers that it reads.
---@param y_pred lumet.Operand
---@return lumet.Tensor
local function predictions_of(y_pred)
  local given = core.tensor(y_pred)
  if core.is_tracked(given) then
    given = core.stored(given)
    core.note_fetching()
  end
  return given
end

---@param names string[]
---@param y_pred lumet.Tensor
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@return lumet.Tensor[]
local function zeros(names, y_pred, weight, extra)
  local found, batch = {}, { y_pred = y_pred, weight = weight, extra = extra or {} }
  for i, name in ipairs(names) do
    local source = core.tensor(batches.get(batch, name))
    found[i] = core.full({ source:shape() }, 0, (source * 1):dtype())
  end
  return found
end

---@param instance lumet.Instance
---@param names string[]
---@param fault integer Which input's gradient is not finite. Past the last, it is the Hessian.
---@param batch lumet.Batch
---@param first_row integer
---@param settings lumet.DeriveSettings
local function trace_derivative(instance, names, fault, batch, first_row, settings)
  local subject = names[fault] and "'s gradient" or "'s Hessian"
  nan_tracing.warn(instance, subject, batch, first_row, function(state, again)
    local pass = Pass.new(instance, state, again, names, settings.hessian)
    local total, count = pass:contribution(settings.sum)
    local found, hessian = pass:derivatives(total, count, not names[fault])
    return found[fault] or hessian
  end)
end

---The batch's loss, its gradient, and whatever else the settings ask for.
---@param self lumet.Collection
---@param y_true? lumet.Operand
---@param y_pred lumet.Operand
---@param weight? lumet.Operand
---@param extra? table<string, any>
---@param settings? lumet.DeriveSettings
---@return lumet.Derivatives
function gradients.derive(self, y_true, y_pred, weight, extra, settings)
  settings = settings or {}
  local instance, names = check_request(self, y_pred, weight, settings)
  local given, into, first_row =
    predictions_of(y_pred), settings.into or {}, core.progress(instance.native)
  local result, delivered, batch, loss = { loss = 0 }, {}, nil, nil
  local function finish(found, hessian)
    delivered = deliver(result, names, found, given, into[1])
    if settings.hessian then
      delivered[#delivered + 1] =
        { core.deliver(hessian:reshape({ given:shape() }), into[2] and into[2].y_pred) }
      result.hessian = delivered[#delivered][1]
    end
  end
  core.update_around(
    self,
    y_true,
    given,
    weight,
    extra,
    function(state, labels, predictions, weights, others)
      batch = { y_true = labels, y_pred = predictions, weight = weights, extra = others }
      local pass = Pass.new(instance, state, batch, names, settings.hessian)
      local total, count = pass:contribution(settings.sum)
      loss = settings.value ~= false and core.deliver_mean(total, count)
      if settings.gradient ~= false then
        finish(pass:derivatives(total, count, settings.hessian))
      end
      if not loss then
        local nothing = core.full(#predictions, 0, "float32")
        return nothing, nothing
      end
      return pass.values, pass.mask
    end
  )
  if not batch then
    local found = zeros(names, given, weight, extra)
    finish(found, found[1])
    return result
  end
  -- The batch has been counted, so nothing from here on may fail for lack of memory.
  result.loss = loss and loss:item() or 0 / 0
  local fault = first_not_finite(delivered)
  if loss and result.loss * 0 ~= 0 then
    errors.if_memory_allows(nan_tracing.warn, instance, "", batch, first_row)
  elseif fault then
    errors.if_memory_allows(trace_derivative, instance, names, fault, batch, first_row, settings)
  end
  return result
end

---@param self lumet.Collection
---@param y_true? lumet.Operand
---@param y_pred lumet.Operand
---@param weight? lumet.Operand
---@param extra? table<string, any>
---@return number loss
---@return lumet.Tensor gradient
function gradients.value_and_grad(self, y_true, y_pred, weight, extra)
  local result = gradients.derive(self, y_true, y_pred, weight, extra)
  return result.loss, result.gradient
end

---@alias lumet.Pullback fun(cotangent: lumet.Operand, into?: table<string, lightuserdata>): lumet.Tensor, table<string, lumet.Tensor>

---For a host that weights and reduces the values itself. The pullback may be called any number of
---times, even after other batches. It gives the gradient of `sum(cotangent * values)` with respect to
---y_pred, then those for `settings.inputs` by name.
---@param self lumet.Collection
---@param y_true? lumet.Operand
---@param y_pred lumet.Operand
---@param weight? lumet.Operand For the script and its result; the values are not multiplied by it.
---@param extra? table<string, any>
---@param settings? lumet.DeriveSettings
---@return lumet.Tensor values What `update` returned, with 0 wherever its mask is.
---@return lumet.Pullback pullback
---@return lumet.Tensor? mask Its mask or factor, in the values' shape.
function gradients.forward(self, y_true, y_pred, weight, extra, settings)
  local instance, names = check_request(self, y_pred, weight, settings or {})
  local given, first_row = predictions_of(y_pred), core.progress(instance.native)
  for _, group in ipairs({ { y_true, given, weight }, type(extra) == "table" and extra or {} }) do
    for _, input in pairs(group) do
      core.own(input)
    end
  end
  local ready = settings and settings.ready or function(_, _, _) end
  local pass, tracked, values, mask = nil, nil, core.full(0, 0), nil
  local function pullback(cotangent, into)
    local result, seed = {}, core.tensor(cotangent)
    core.keep_history(true)
    local found = pass and pass:pull_back(tracked, seed) or zeros(names, given, weight, extra)
    local fault = first_not_finite(deliver(result, names, found, given, into))
    core.keep_history(false)
    if pass and fault and seed:isfinite():all() == 1 then
      nan_tracing.warn(instance, "'s gradient", pass.batch, first_row, function(state, again)
        local traced = Pass.new(instance, state, again, names)
        return traced:pull_back(traced:for_host(), seed)[fault]
      end)
    end
    return result.gradient, result.gradients
  end
  core.update_around(
    self,
    y_true,
    given,
    weight,
    extra,
    function(state, labels, predictions, weights, others)
      local batch = { y_true = labels, y_pred = predictions, weight = weights, extra = others }
      pass = Pass.new(instance, state, batch, names)
      tracked = pass:for_host()
      values = core.deliver(tracked)
      mask = pass.mask
        and core.deliver(
          core.line_up(pass.mask, tracked)
            * core.full({ tracked:shape() }, 1, (tracked * 1):dtype())
        )
      ready(values, pullback, mask)
      return pass.values, pass.mask
    end
  )
  if not pass then
    ready(values, pullback, mask)
  end
  return values, pullback, mask
end

return gradients
