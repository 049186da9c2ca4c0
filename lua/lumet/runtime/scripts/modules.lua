---The files that a user's script requires. A stock script has none, and loads without this.
local loader = require("lumet.runtime.scripts.loader")
local suggest = require("lumet.runtime.suggest")

local BUNDLE_START, BUNDLE_END = "\n--[=======[ lumet module %s\n", "\n]=======]"
local BUNDLED = "\n%-%-%[=======%[ lumet module (%S+)\n(.-)\n%]=======%]"

local modules = {}

---@param source string
---@return string
function modules.without_bundle(source)
  return source:find(BUNDLED) and source:gsub(BUNDLED, "") or source
end

---A module that a script may require: one in its bundle, or else a file in its folder.
---@param script lumet.Script
---@param name any
---@return lumet.Script?
local function find_module(script, name)
  if type(name) ~= "string" or not name:find("^[%w_-][%w_.-]*$") then
    return nil
  end
  local file_name = name:gsub("%.", "/") .. ".lua"
  for bundled, source in script.source:gmatch(BUNDLED) do
    if bundled == name then
      return { name = file_name, source = source }
    end
  end
  local path = script.folder and ("%s/%s"):format(script.folder, file_name)
  local file = path and io.open(path)
  return file and file:close() and loader.file(path --[[@as string]]) or nil
end

---Reads the modules that a source names, and theirs in turn. A hook may not require one until much
---later, and by then the script's identity must cover it.
---@param script lumet.Script
---@param source string
function modules.read_named(script, source)
  for name in source:gmatch("require%s*%(?%s*[\"']([%w_.-]+)[\"']") do
    modules.get(script, name)
  end
end

---@param script lumet.Script
---@param name any
---@return lumet.Script?
function modules.get(script, name)
  script.modules = script.modules or {}
  local module = name ~= "lumet" and not script.modules[name] and find_module(script, name)
  if module then
    script.modules[name] = module
    modules.read_named(script, module.source)
  end
  return script.modules[name]
end

---A script's source, followed by comments that hold the modules that it requires.
---@param script lumet.Script
---@return string
function modules.bundle(script)
  local parts = { script.source }
  for _, name in ipairs(suggest.names(script.modules or {})) do
    if not script.source:find(BUNDLE_START:format(name), 1, true) then
      parts[#parts + 1] = BUNDLE_START:format(name) .. script.modules[name].source .. BUNDLE_END
    end
  end
  return table.concat(parts)
end

---Lua's own `require`, for a trusted script.
---@param script lumet.Script
---@param name string
---@return any
function modules.require_installed(script, name)
  local loaded, path = require(name), package.searchpath(name, package.path)
  script.installed = script.installed or {}
  script.installed[name] = script.installed[name] or path and loader.file(path)
  return loaded
end

---Whether it is worth parsing a source to look for tensors that are used as conditions.
---@param source string
---@return boolean
local function has_conditions(source)
  for _, word in ipairs({ "and", "or", "not", "if", "elseif", "while", "until", "assert" }) do
    if source:find("%f[%a_]" .. word .. "%f[^%w_]") then
      return true
    end
  end
  return source:find("[=~]=") ~= nil
end

---Refuses a script, or one of its modules, that has a mask or a number written as a condition.
---@param script lumet.Script
---@param name string That of the module, or "".
---@param trusted boolean?
function modules.vet(script, name, trusted)
  if has_conditions((name == "" and script or script.modules[name]).source) then
    local conditions = require("lumet.runtime.scripts.conditions")
    if not (script.faults and script.faults[name]) then
      script.faults = conditions.in_script(script, { is_open = trusted })
    end
    conditions.refuse(script.faults[name])
  end
end

return modules
