---Finds a script's source and runs it in an environment of its own.
local core = require("lumet.core")
local explain = require("lumet.explain")
local sandbox = require("lumet.sandbox")
local suggest = require("lumet.suggest")

---@class lumet.Script
---@field name string For messages: a stock name, a path, or what the host calls it.
---@field source string
---@field folder string? Where `require` looks.
---@field modules table<string, lumet.Script>? Those that it requires, as they were first read.
---@field installed table<string, lumet.Script>? Those that, being trusted, it found on Lua's path.
---@field is_stock boolean?
---@field faults table<string, string[]>? See `conditions.in_script`.

---Where a script came from, by which its saved states are known.
---@class lumet.Origin
---@field name string? A stock name, or a file's name without its ending.
---@field source string?
---@field script lumet.Script?
---@field expression lumet.Script? In place of a script, the code around an expression.
---@field settings lumet.LabelSettings? From the command line.
---@field is_stock boolean?
---@field trusted boolean?
---@field load (fun(): any)? Runs the script afresh, and gives what it returns.

local LARGEST_SCRIPT = 16 * 1024 * 1024
local BUNDLE_START, BUNDLE_END = "\n--[=======[ lumet module %s\n", "\n]=======]"
local BUNDLED = "\n%-%-%[=======%[ lumet module (%S+)\n(.-)\n%]=======%]"

local loader = {}

---@type table
local lumet

---Sets the module that scripts get from `require("lumet")`.
---@param module table
function loader.offer(module)
  lumet = module
end

---@param name string
---@return lumet.Script
function loader.stock(name)
  local ending = "." .. name
  for _, path in ipairs(core.stock_names()) do
    if path:sub(-#ending) == ending then
      return { name = name .. ".lua", source = core.stock_source(path), is_stock = true }
    end
  end
  local file = io.open(name .. ".lua")
  local advice = file and file:close() and ("for your script, write %s.lua"):format(name)
    or require("lumet.catalogue").advise(name) -- loaded late, to spare start-up
  return core.fail(("there is no stock metric '%s'; %s"):format(name, advice), "usage")
end

---@param path string
---@return lumet.Script
function loader.file(path)
  local file, failure = io.open(path, "rb")
  if not file then
    core.fail(("cannot open %s; check the path"):format(failure), "file")
  end
  ---@cast file file*
  local source, unreadable = file:read(LARGEST_SCRIPT + 1)
  file:close()
  if unreadable or #(source or "") > LARGEST_SCRIPT then
    core.fail(
      ("cannot read %s: %s"):format(path, unreadable or "a script may be 16 MB at most"),
      "file"
    )
  end
  return { name = path, source = source or "", folder = path:match("^(.*)/") or "." }
end

---As in Lua's own loader, a byte order mark and a #! line are not code.
---@param source string
---@return string
function loader.code_in(source)
  return (source:gsub("^\239\187\191", ""):gsub("^#![^\n]*", ""))
end

---@param source string
---@return string
function loader.without_bundle(source)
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
local function read_modules(script, source)
  for name in source:gmatch("require%s*%(?%s*[\"']([%w_.-]+)[\"']") do
    loader.module(script, name)
  end
end

---@param script lumet.Script
---@param name any
---@return lumet.Script?
function loader.module(script, name)
  script.modules = script.modules or {}
  local module = name ~= "lumet" and not script.modules[name] and find_module(script, name)
  if module then
    script.modules[name] = module
    read_modules(script, module.source)
  end
  return script.modules[name]
end

---A script's source, followed by comments that hold the modules that it requires.
---@param script lumet.Script
---@return string
function loader.bundle(script)
  local parts = { script.source }
  for _, name in ipairs(suggest.names(script.modules or {})) do
    if not script.source:find(BUNDLE_START:format(name), 1, true) then
      parts[#parts + 1] = BUNDLE_START:format(name) .. script.modules[name].source .. BUNDLE_END
    end
  end
  return table.concat(parts)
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

---Runs a script, or one of its modules.
---@param script lumet.Script
---@param name string That of the module, or "".
---@param environment table
---@param trusted boolean?
---@return any
local function run(script, name, environment, trusted)
  local part = name == "" and script or script.modules[name]
  local chunk, failure = load(loader.code_in(part.source), "@" .. part.name, "t", environment)
  if not chunk then
    error(explain.syntax(failure --[[@as string]], part.name), 0)
  elseif not part.is_stock and has_conditions(part.source) then
    local conditions = require("lumet.conditions")
    if not (script.faults and script.faults[name]) then
      script.faults = conditions.in_script(script, { is_open = trusted })
    end
    conditions.refuse(script.faults[name])
  end
  return (explain.call(chunk))
end

---Lua's own `require`, for a trusted script.
---@param script lumet.Script
---@param name string
---@return any
local function require_installed(script, name)
  local loaded, path = require(name), package.searchpath(name, package.path)
  script.installed = script.installed or {}
  script.installed[name] = script.installed[name] or path and loader.file(path)
  return loaded
end

---@param script lumet.Script
---@param trusted? boolean
---@return any returned
function loader.run(script, trusted)
  local environment = sandbox.environment(trusted)
  ---@type table<string, any>
  local loaded = { lumet = sandbox.copy(lumet) }
  if not script.is_stock then
    read_modules(script, script.source)
  end
  environment.require = function(name)
    if loaded[name] ~= nil then
      return loaded[name]
    elseif loader.module(script, name) then
      loaded[name] = true -- one that requires itself must not loop
      local ok, returned = pcall(run, script, name, environment, trusted)
      loaded[name] = ok and (returned or true) or nil
      if not ok then
        error(returned, 0)
      end
    elseif trusted then
      loaded[name] = require_installed(script, name)
    else
      local message =
        "cannot require '%s': a script may require only lumet and .lua files in its own folder, unless it is trusted (--trusted, or trusted=True in Python)"
      core.fail(message:format(tostring(name)))
    end
    return loaded[name]
  end
  return run(script, "", environment, trusted)
end

---@param script lumet.Script
---@param name string?
---@param trusted boolean?
---@return lumet.Origin
function loader.origin(script, name, trusted)
  local origin = { name = name, script = script, source = script.source, trusted = trusted }
  function origin.load()
    return loader.run(script, trusted)
  end
  return origin
end

return loader
