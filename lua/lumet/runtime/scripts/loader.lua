---Finds a script's source and runs it in an environment of its own.
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local sandbox = require("lumet.runtime.scripts.sandbox")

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

local loader = {}

---@type table
local lumet

---What a C host has defined with lumet_define_function.
---@type table<string, function>
loader.host_functions = {}

---What `require("lumet.host")` gives. Names are looked up late, so that a host may define them late.
---@return table
local function host_module()
  local function find(_, name)
    local message = "the host has no function '%s'; a C host gives one with lumet_define_function"
    return loader.host_functions[name] or core.fail(message:format(tostring(name)))
  end
  return setmetatable({}, { __index = find })
end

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
    or require("lumet.runtime.scripts.catalogue").advise(name) -- loaded late, to spare start-up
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

---A script's source, followed by comments that hold the modules that it requires.
---@param script lumet.Script
---@return string
function loader.bundle(script)
  return script.is_stock and script.source
    or require("lumet.runtime.scripts.modules").bundle(script)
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
    error(errors.syntax(failure --[[@as string]], part.name), 0)
  elseif not part.is_stock then
    require("lumet.runtime.scripts.modules").vet(script, name, trusted)
  end
  return (errors.call(chunk))
end

---@param script lumet.Script
---@param trusted? boolean
---@return any returned
function loader.run(script, trusted)
  local environment = sandbox.environment(trusted)
  ---@type table<string, any>
  local loaded = { lumet = sandbox.copy(lumet) }
  if script.source:find("%.explain%s*%(") then -- it shows lines, which are slow to keep for all
    core.note_lines()
  end
  local modules = not script.is_stock and require("lumet.runtime.scripts.modules")
  if modules then
    modules.read_named(script, script.source)
  end
  environment.require = function(name)
    if loaded[name] ~= nil then
      return loaded[name]
    elseif name == "lumet.host" then
      loaded[name] = host_module()
    elseif modules and modules.get(script, name) then
      loaded[name] = true -- one that requires itself must not loop
      local ok, returned = pcall(run, script, name, environment, trusted)
      loaded[name] = ok and (returned or true) or nil
      if not ok then
        error(returned, 0)
      end
    elseif modules and trusted then
      loaded[name] = modules.require_installed(script, name)
    else
      local message =
        "cannot require '%s': a script may require only lumet and .lua files in its own folder, unless it is trusted (%s)"
      core.fail(message:format(tostring(name), errors.how_to_trust()))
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
