---Finds a script's source and runs it in an environment of its own.
local core = require("lumet.core")
local explain = require("lumet.explain")
local sandbox = require("lumet.sandbox")

---@class lumet.Script
---@field name string For messages: a stock name, a path, or what the host calls it.
---@field source string
---@field folder string? Where `require` looks.

local LARGEST_SCRIPT = 16 * 1024 * 1024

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

---@param script lumet.Script
---@param trusted? boolean
---@return any returned
function loader.run(script, trusted)
  local environment = sandbox.environment(trusted)
  ---@type table<string, any>
  local loaded = { lumet = sandbox.copy(lumet) }
  environment.require = function(name)
    if loaded[name] == nil then
      local is_local = script.folder and type(name) == "string" and name:find("^[%w_-][%w_.-]*$")
      local path = is_local and ("%s/%s.lua"):format(script.folder, (name:gsub("%.", "/")))
      local file = path and io.open(path)
      if file and file:close() then
        loaded[name] = true -- a module that requires itself must not loop
        loaded[name] = run(loader.file(path --[[@as string]]), environment) or true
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

return loader
