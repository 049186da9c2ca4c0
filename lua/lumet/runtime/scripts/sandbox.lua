---The globals that a script sees. Each script has its own, so none can disturb another.
local core = require("lumet.core")

local FUNCTIONS =
  "assert error ipairs next pairs pcall rawequal rawget rawlen rawset select tonumber tostring type _VERSION"
local LIBRARIES = "coroutine math string table utf8"

local sandbox = {}

---@param original table
---@return table
function sandbox.copy(original)
  local copy = {}
  for key, value in pairs(original) do
    copy[key] = value
  end
  return copy
end

---A script's print goes to the host, never among the results.
local function print_to_host(...)
  local words = { ... }
  for i = 1, select("#", ...) do
    words[i] = tostring(words[i])
  end
  core.print(table.concat(words, "\t"))
end

---@param environment table
local function add_guarded_functions(environment)
  environment.string.dump = nil
  environment.load = function(chunk, name, _, given)
    local loaded, failure = load(chunk, name, "t", given or environment)
    if loaded and type(chunk) == "string" then
      local conditions, code =
        require("lumet.runtime.scripts.conditions"), { name = name or "load", source = chunk }
      conditions.refuse(conditions.in_chunk(code, given or environment))
    end
    return loaded, failure
  end
  environment.getmetatable = function(value) -- that of strings is shared with the engine
    return type(value) ~= "string" and getmetatable(value) or nil
  end
  environment.setmetatable = function(object, metatable)
    if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
      core.fail("a script cannot have finalizers (__gc), since they could not be interrupted")
    end
    return setmetatable(object, metatable)
  end
  environment.collectgarbage = function(request)
    return collectgarbage(request == "count" and "count" or "collect")
  end
end

---@param trusted? boolean Whether the script may use all that Lua has.
---@return table
function sandbox.environment(trusted)
  local environment = trusted and sandbox.copy(_G) or {}
  for name in FUNCTIONS:gmatch("%S+") do
    environment[name] = _G[name]
  end
  for name in LIBRARIES:gmatch("%S+") do
    environment[name] = _G[name] and sandbox.copy(_G[name])
  end
  environment.table.unpack = table.unpack or rawget(_G, "unpack") -- LuaJIT's older name
  if not trusted then
    add_guarded_functions(environment)
  end
  environment.xpcall = function(fn, handler, ...)
    return xpcall(fn, function(failure) -- nothing could stop a handler that ran after a limit had
      if core.stopped() then
        return failure
      end
      return handler(failure)
    end, ...)
  end
  environment.print = print_to_host
  environment._G = environment
  return environment
end

return sandbox
