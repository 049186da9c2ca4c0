---A batch's inputs by name, and the changed batches on which a loss is tried again.
local core = require("lumet.core")

local ops = core.methods

---@class lumet.Batch
---@field y_true lumet.Tensor?
---@field y_pred lumet.Tensor
---@field weight lumet.Tensor?
---@field extra table<string, any>

local FIELDS = { y_pred = "y_pred", sample_weight = "weight" }

local batches = {}

---@param batch lumet.Batch
---@param name string
---@return any
function batches.get(batch, name)
  if FIELDS[name] then
    return batch[FIELDS[name]]
  end
  return batch.extra[name]
end

---@param batch lumet.Batch
---@param name string
---@param value lumet.Tensor
function batches.set(batch, name, value)
  local owner = FIELDS[name] and batch or batch.extra
  owner[FIELDS[name] or name] = value
end

---A copy with one input replaced.
---@param batch lumet.Batch
---@param name string
---@param value lumet.Tensor
---@return lumet.Batch
function batches.with(batch, name, value)
  local twin = { y_true = batch.y_true, y_pred = batch.y_pred, weight = batch.weight, extra = {} }
  for key, input in pairs(batch.extra) do
    twin.extra[key] = input
  end
  batches.set(twin, name, value)
  return twin
end

---For each weight, whether it applies to a NaN of `x`.
---@param weight lumet.Tensor
---@param x any
---@return lumet.Operand
local function covers_nan(weight, x)
  local fits, lined_up = core.attempt(core.line_up, weight, x)
  if not fits then
    return 0
  end
  local spanned = {}
  for axis = 0, lined_up:ndim() - 1 do
    spanned[#spanned + 1] = lined_up:size(axis) == 1 and axis or nil
  end
  return ops.isnan(x):any(spanned, true):reshape({ weight:shape() })
end

---A mask of the weights that are not 0, or that hide a NaN.
---@param batch lumet.Batch
---@return lumet.Tensor
function batches.staying_weights(batch)
  local weight = ops.detach(batch.weight)
  local stays = weight:logical_or(covers_nan(weight, batch.y_pred))
  for _, group in ipairs({ { batch.y_true }, batch.extra }) do
    for _, input in pairs(group) do
      stays = stays:logical_or(covers_nan(weight, input))
    end
  end
  return stays
end

---The weights with each other 0 raised too little to change the loss.
---@param batch lumet.Batch
---@return lumet.Tensor
function batches.raised_weights(batch)
  local weight, stays = ops.detach(batch.weight):astype("float64"), batches.staying_weights(batch)
  local least = weight:any() == 1 and weight:filter(weight):min() or 1
  return ops.where(stays, weight, math.max(least * 2 ^ -60, 2 ^ -1074))
end

return batches
