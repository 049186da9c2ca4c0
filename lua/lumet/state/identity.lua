---Whether a state was made by a script as it is now, with the files that it requires.
local core = require("lumet.core")
local modules = require("lumet.runtime.scripts.modules")

local identity = {}

---The checksums are the same for a script in its files and for its bundle.
---@param instance lumet.Instance
---@return integer digest Of the script's own source.
---@return table<string, integer>? modules Of each file that it requires, by name.
function identity.of(instance)
  local origin, digests = instance.origin, {}
  if not origin.script then
    return core.checksum(origin.source or string.dump(instance.definition.update, true))
  end
  for _, required in ipairs({ origin.script.modules or {}, origin.script.installed or {} }) do
    for name, module in pairs(required) do
      digests[name] = core.checksum(module.source)
    end
  end
  return core.checksum(modules.without_bundle(origin.script.source)), next(digests) and digests
end

---@param instance lumet.Instance
---@param ours lumet.Record The instance's.
---@param theirs lumet.Record
---@return string? name Of a file that has changed since `theirs` was made, if any has.
function identity.change(instance, ours, theirs)
  local script = instance.origin.script
  if ours.digest ~= theirs.digest then
    -- A state that lists no modules may be known by the checksum of a whole bundle.
    local is_bundle = script and theirs.digest == core.checksum(modules.bundle(script))
    return not is_bundle and instance.name or nil
  end
  for name, digest in pairs(script and type(theirs.modules) == "table" and theirs.modules or {}) do
    ---@cast script -?
    local module = modules.get(script, name) or (script.installed or {})[name]
    if module and core.checksum(module.source) ~= digest then
      return module.name
    end
  end
end

return identity
