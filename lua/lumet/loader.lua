---Finds a script's source and runs it in an environment of its own.
local core = require("lumet.core")
local explain = require("lumet.explain")
local sandbox = require("lumet.sandbox")
local suggest = require("lumet.suggest")

---@class lumet.Script
---@field name string For messages: a stock name, a path, or what the host calls it.
---@field source string
---@field folder string? Where `require` looks.
---@field modules table<string, lumet.Script>? Those that it has required, as they were then.

---Where a script came from, by which its saved states are known.
---@class lumet.Origin
---@field name string? A stock name, or a file's name without its ending.
---@field source string?
---@field script lumet.Script?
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
      return { name = name .. ".lua", source = core.stock_source(path) }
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

---@param script lumet.Script
---@param environment table
---@return any
local function run(script, environment)
  -- As in Lua's own loader, a byte order mark and a #! line are not code.
  local source = script.source:gsub("^\239\187\191", ""):gsub("^#![^\n]*", "")
  local chunk, failure = load(source, "@" .. script.name, "t", environment)
  if not chunk then
    error(explain.syntax(failure --[[@as string]], script.name), 0)
  end
  return (explain.call(chunk))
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

---A script's source, followed by comments that hold the modules that it requires.
---@param script lumet.Script
---@return string
function loader.bundle(script)
  local parts, seen = { script.source }, { lumet = true }
  local function add(name, module)
    module = not seen[name] and (module or find_module(script, name))
    seen[name] = true
    if module and not script.source:find(BUNDLE_START:format(name), 1, true) then
      parts[#parts + 1] = BUNDLE_START:format(name) .. module.source .. BUNDLE_END
    end
  end
  for _, name in ipairs(suggest.names(script.modules or {})) do
    add(name, script.modules[name])
  end
  for _, part in ipairs(parts) do -- a hook may require more than the script has so far
    for name in part:gmatch("require%s*%(?%s*[\"']([%w_.-]+)[\"']") do
      add(name)
    end
  end
  return table.concat(parts)
end

---@param script lumet.Script
---@param trusted? boolean
---@return any returned
function loader.run(script, trusted)
  local environment = sandbox.environment(trusted)
  ---@type table<string, any>
  local loaded = { lumet = sandbox.copy(lumet) }
  script.modules = script.modules or {}
  environment.require = function(name)
    if loaded[name] == nil then
      local module = script.modules[name] or find_module(script, name)
      if module then
        script.modules[name], loaded[name] = module, true -- one that requires itself must not loop
        loaded[name] = run(module, environment) or true
      elseif trusted then
        loaded[name] = require(name)
      else
        local message =
          "cannot require '%s': a script may require only lumet and .lua files in its own folder, unless it is trusted (--trusted)"
        core.fail(message:format(tostring(name)))
      end
    end
    return loaded[name]
  end
  return run(script, environment)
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
