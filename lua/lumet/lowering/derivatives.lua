---A loss's value on placeholders, and its derivatives. Each order is the pullback of the one before:
---it takes a cotangent for each of that one's outputs, and gives a gradient for each of its inputs.
---A framework must not differentiate the steps itself, since it lacks the engine's exact zeros.
local Pass = require("lumet.runtime.gradients.pass")
local batches = require("lumet.runtime.gradients.batches")
local core = require("lumet.core")
local faults = require("lumet.lowering.faults")
local notes = require("lumet.runtime.notes")

local ops = core.methods
local unpack = table.unpack or rawget(_G, "unpack")

local WEIGHT = "sample_weight"

---@class lumet.Output
---@field tensor lumet.Tensor
---@field dtype string

local derivatives = {}

---@param total lumet.Tensor
---@param count lumet.Operand
---@return lumet.Tensor
local function quotient(total, count)
  return ops.where(count, total / count, 0)
end

---@type table<string, fun(pass: lumet.Pass): lumet.Tensor>
derivatives.REDUCTIONS = {
  none = Pass.for_host,
  mean = function(pass)
    return quotient(pass:contribution(false))
  end,
  sum = function(pass)
    return (pass:contribution(true))
  end,
  -- The mean times the mean weight, in a form that has a slope where all weights are 0.
  scaled_mean = function(pass)
    local weight, total, count = pass.batch.weight, pass:contribution(false)
    if not weight then
      return quotient(total, count)
    elseif pass.values:ndim() == 0 then
      return core.times(weight:mean(), total)
    end
    return pass.mask and quotient(total, count) * weight:mean() or total / pass.values:size()
  end,
}

---@param trace lumet.Trace
---@param instance lumet.Instance
---@param state table
---@param batch lumet.Batch
---@return lumet.Tensor value
---@return lumet.Pass
local function run(trace, instance, state, batch)
  local pass = setmetatable({ instance = instance, batch = batch }, Pass)
  notes.wants_hessian = trace.request.order > 1 or nil
  pass.values, pass.mask = trace:call_update(instance, state, batch)
  local value = derivatives.REDUCTIONS[trace.request.reduction](pass)
  if trace.is_open and value:ndim() == 0 then -- a replica may get no rows
    value = ops.where(core.full(trace.rows, 1):sum(), value, 0)
  end
  return value, pass
end

---@param outputs lumet.Tensor[]
---@param cotangents lumet.Tensor[]
---@param sources lumet.Tensor[]
---@param again boolean
---@return table<integer, lumet.Tensor> # Nothing for a source that no output depends on.
local function pull_back(outputs, cotangents, sources, again)
  local gradients = {}
  for i, output in ipairs(outputs) do
    local terms = { core.backward(output, cotangents[i], again, unpack(sources)) }
    for k = 1, #sources do
      gradients[k] = gradients[k] and terms[k] and gradients[k] + terms[k]
        or gradients[k]
        or terms[k]
    end
  end
  return gradients
end

---A script may skip a row of weight 0, and so lose that weight's slope. As in the engine, that comes
---from a second run, in which such weights are just above 0.
---@param trace lumet.Trace
---@param instance lumet.Instance
---@param state table
---@param batch lumet.Batch
---@return lumet.Tensor value
---@return lumet.Tensor is_raised
local function run_with_raised_weights(trace, instance, state, batch)
  local weight, checks = assert(batch.weight), trace.heard.checks
  local largest, is_raised = weight:detach():max(), batches.staying_weights(batch):logical_not()
  local raised = weight + is_raised * ops.where(largest, largest, 1) * 2 ^ -40
  trace.heard.checks = {}
  local value = run(trace, instance, state, batches.with(batch, WEIGHT, raised))
  trace.heard.checks = checks
  return value, is_raised
end

---Runs inside the instance's batch, in which y_pred is on the tape.
---@param trace lumet.Trace
---@param instance lumet.Instance
---@param state table
---@param batch lumet.Batch
---@return table<string, lumet.Output> outputs
---@return table messages
function derivatives.outputs(trace, instance, state, batch)
  local request, sources, like, weight_at = trace.request, {}, {}, nil
  for i, name in ipairs(request.order > 0 and request.names or {}) do
    like[i] = name ~= "y_true" and trace.given[name]
      or core.fail(("there is no input '%s' to differentiate by"):format(name), "usage")
    batches.set(batch, name, name == "y_pred" and batch.y_pred or core.watch(like[i]))
    sources[i], weight_at = batches.get(batch, name), name == WEIGHT and i or weight_at
  end
  local value, pass = run(trace, instance, state, batch)
  local before = trace:placeholder("totals", { faults.SIZE }, trace.real)
  local after, failed, messages = faults.after(trace.heard.checks, trace.rows, before)
  local function unless_failed(x)
    return failed and ops.where(failed, 0 / 0, x) or x
  end
  value = unless_failed(value)
  if request.order == 0 then
    local outputs = { value = { tensor = value }, totals = { tensor = after } }
    if request.reduction == "none" and pass.mask then
      outputs.mask = { tensor = core.line_up(pass.mask, value) * core.full({ value:shape() }, 1) }
    end
    return outputs, messages
  elseif not core.is_tracked(value) then
    core.fail(
      instance.definition.place .. "the loss has no gradient, since nothing ties it to y_pred"
    )
  end
  local outputs, dtypes, cotangents = { value }, { trace.real }, {}
  for order = 1, request.order do
    for _, cotangent in ipairs(cotangents) do
      sources[#sources + 1], like[#like + 1] = cotangent, cotangent
    end
    cotangents = {}
    for i, output in ipairs(outputs) do
      local name = ("cotangent %d"):format(#sources - #request.names + i)
      cotangents[i] = core.watch(trace:placeholder(name, { output:shape() }, dtypes[i]))
    end
    core.take_curvature(order > 1)
    local again = order < request.order
    local gradients = pull_back(outputs, cotangents, sources, again)
    if order == 1 and weight_at and instance.definition.inputs >= 3 then
      local other, is_raised = run_with_raised_weights(trace, instance, state, batch)
      local slope = core.backward(unless_failed(other), cotangents[1], again, sources[weight_at])
      gradients[weight_at] = slope and ops.where(is_raised, slope, gradients[weight_at] or 0)
    end
    for i, source in ipairs(like) do
      local shape = { source:shape() }
      outputs[i], dtypes[i] =
        gradients[i] and gradients[i]:reshape(shape) or core.full(shape, 0), source:dtype()
    end
  end
  local named = {}
  for i, output in ipairs(outputs) do
    named[("gradient %d"):format(i)] = { tensor = output, dtype = dtypes[i] }
  end
  return named, {}
end

return derivatives
