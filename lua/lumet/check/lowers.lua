---Whether a script can stay on a device. It is no law, so a script that cannot is only told why.
local core = require("lumet.core")
local lowering = require("lumet.lowering.init")
local suggest = require("lumet.runtime.suggest")

---The inputs as a model would give them: floats in 32 bits, and any number of rows.
---@param rows lumet.Rows
---@return lumet.Placeholder[]?
local function placeholders(rows)
  local given, inputs =
    { y_true = rows.y_true, y_pred = rows.y_pred, sample_weight = rows.weight }, {}
  for name, value in pairs(rows.extra or {}) do
    given[name] = type(value) == "number" and core.tensor(value) or value
  end
  for i, name in ipairs(suggest.names(given)) do
    local x = given[name]
    if getmetatable(x) ~= "lumet.Tensor" then
      return nil
    end
    local shape = { x:shape() }
    shape[1] = shape[1] == rows.count and -1 or shape[1]
    inputs[i] = { name = name, dtype = (x:dtype():gsub("float64", "float32")), shape = shape }
  end
  return inputs
end

---@param collection lumet.Collection
---@param rows lumet.Rows
---@return string
return function(collection, rows)
  local inputs, is_loss = placeholders(rows), collection.instances[1].definition.is_loss
  local reason = not inputs and "its inputs are not all arrays of numbers" or nil
  for order = 0, is_loss and 1 or 0 do
    local request =
      { inputs = inputs, order = order, names = { "y_pred" }, ids = {}, is_wide = false }
    request.reduction = is_loss and "mean" or nil
    reason = reason or lowering.program(collection, request).reason
  end
  return reason
      and "It does not lower, so on a device its batches go to the host: " .. reason:match("[^\n]*")
    or "It lowers, so its batches can stay on a device."
end
