---Says where a NaN or an infinity came from. That takes a second, traced run of the batch on a copy
---of the state, so it costs nothing until one has been seen.
local core = require("lumet.core")
local inputs = require("lumet.runtime.inputs")
local notes = require("lumet.runtime.notes")

local nan_tracing = {}

---@param instance lumet.Instance
---@param batch lumet.Batch
---@param first_row integer
---@param retrace? fun(state: table, batch: lumet.Batch): lumet.Tensor Gives what is not finite.
---@return string?
local function find_operation(instance, batch, first_row, retrace)
  local sites, found = {}, {}
  notes.sites = sites
  pcall(instance.rehearse, instance, instance.state, batch, function(state, given)
    core.trace(true)
    local suspect = retrace and retrace(state, given)
    local values, mask
    if not retrace then
      values, mask = instance:call_update(state, given)
    end
    if values and (instance.mean or instance.definition.is_loss) then
      core.accumulator("Mean"):add(values, values:ndim() > 0 and given.weight or nil, mask)
    end
    found = { core.nan_origin(suspect) }
  end)
  core.trace(false)
  notes.sites = nil
  local site, is_derivative, value, row = found[1], found[2], found[3], found[4]
  if not (site and sites[site]) or sites[site] == "" then
    return nil
  end
  return ("%s%s'%s' gave %s%s"):format(
    sites[site],
    is_derivative and "the derivative of " or "",
    sites[site + 1],
    value,
    row and (" in row %d (counting from 0)"):format(first_row + row) or ""
  )
end

---Warns, once for each instance and subject.
---@param instance lumet.Instance
---@param subject string What is not finite, as in "'s gradient", or "" for the value.
---@param batch lumet.Batch
---@param first_row integer
---@param retrace? fun(state: table, batch: lumet.Batch): lumet.Tensor
function nan_tracing.warn(instance, subject, batch, first_row, retrace)
  if instance.warned["nan" .. subject] then
    return
  end
  local cause = inputs.first_not_finite(batch.y_true, batch.y_pred, batch.weight, first_row)
    or find_operation(instance, batch, first_row, retrace)
    or instance.definition.place
      .. "it came from an extra input, the state, or plain Lua arithmetic"
  instance:warn_once(
    "nan" .. subject,
    ("%s%s met NaN or infinity: %s"):format(instance.name, subject, cause)
  )
end

return nan_tracing
