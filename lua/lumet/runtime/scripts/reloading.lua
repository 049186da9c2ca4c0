---Swapping an edited script into a running metric.
local Instance = require("lumet.runtime.instance")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local identity = require("lumet.state.identity")
local loader = require("lumet.runtime.scripts.loader")
local record = require("lumet.state.record")

---@class lumet.Reloadable
local reloading = {}

---@param value any
---@return string
local function kind_of(value)
  return accumulators.is_one(value) and accumulators.pack(value).kind or type(value)
end

---A field that the new `reset` makes, and that the old state lacks or has as another kind.
---@param fresh table
---@param old table
---@param seen table<table, boolean>
---@return string? path
local function first_misfit(fresh, old, seen)
  seen[fresh] = true
  for key, made in next, fresh do
    local kind, held = kind_of(made), rawget(old, key)
    local is_plain = kind == "number" or kind == "boolean" -- as in a total that starts from 0
    local path = (held == nil or not is_plain and kind ~= kind_of(held)) and ""
      or kind == "table" and not seen[made] and first_misfit(made, held, seen)
    if path then
      return differ.field(key) .. path
    end
  end
end

---Gives the successor the instance's state, if it accepts it.
---@param instance lumet.Instance
---@param successor lumet.Instance
---@return string? reason Why it does not.
---@return string? changed A file that has been edited, unless `migrate` has seen to that.
local function hand_over(instance, successor)
  local ours, theirs = record.identity(successor, ""), record.of(instance, "")
  if (ours.mean == nil) ~= (theirs.mean == nil) then
    return "the result hook has come or gone"
  end
  local changed = ours.version == theirs.version and identity.change(successor, ours, theirs)
  theirs.digest, theirs.modules = ours.digest, ours.modules -- a reload says whose successor it is
  local reason = record.mismatch(successor, ours, theirs)
  if reason then
    return reason
  end
  local made = record.combine(successor, ours, theirs)
  local misfit = first_misfit(successor.state, made.state, {})
  if misfit then
    return ("it has no self%s of the kind that reset now makes"):format(misfit)
  end
  for key, value in next, made.state do -- functions are the script's, not the data's
    made.state[key] = type(value) == "function" and rawget(successor.state, key) or value
  end
  successor:restore(made)
  return nil, changed or nil
end

---Swaps in the script as its file is now, or as `source` says. A script that fails to load is an
---error, and the old one goes on. Collections that hold the metric get the new script too.
---@param self lumet.Collection
---@param source? string
---@return boolean kept Whether the state carried over. If not, a warning says why.
function reloading.reload(self, source)
  if self.labels then
    core.fail("reload each of a collection's metrics by itself", "usage")
  end
  local instance = self.instances[1]
  local old = instance.origin.script
  if not old or not (source or old.folder) then
    core.fail(instance.name .. " has no file to read again; give the new source", "usage")
  end
  ---@cast old -?
  local script = source and { name = old.name, source = source, folder = old.folder }
    or loader.file(old.name)
  local origin = loader.origin(script, instance.origin.name, instance.origin.trusted)
  origin.is_stock = instance.origin.is_stock
  local successor = Instance.of(origin.load(), instance.given, instance.name, origin)
  local rows, reason, changed = core.progress(instance.native), nil, nil
  if rows > 0 then
    reason, changed = hand_over(instance, successor)
  end
  instance:become(successor)
  self.options, self.better = instance.options, instance:direction()
  if reason then
    core.warn(
      ("%s starts afresh, since its state no longer suits it: %s"):format(instance.name, reason)
    )
  elseif changed then
    local message =
      "%s has changed, and its state holds %d rows as the old script counted them; reset it, unless they mean the same now"
    core.warn(message:format(changed, rows))
  end
  return not reason
end

return reloading
