---The prompt of `lumet repl` and of breakpoints.
local conditions = require("lumet.runtime.scripts.conditions")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local help = require("lumet.tools.repl.help")
local show = require("lumet.tools.repl.show")
local suggest = require("lumet.runtime.suggest")

local KEYWORDS =
  "and break do else elseif end false for function if in local nil not or repeat return then true until while"
local ENDINGS = { quit = "quit", exit = "quit", continue = "continue" }

local repl = {}

---@type table? The names of the prompt that is waiting for a line.
local waiting

---The names that every prompt has. Others are found in `outer`.
---@param outer table
---@return table
function repl.environment(outer)
  local environment = { lumet = require("lumet"), plot = show.plot }
  function environment.help(topic)
    console.write(help.about(topic))
  end
  function environment.print(...)
    show.values(tostring, ...)
  end
  return setmetatable(environment, { __index = outer })
end

---A `local` on a line of its own would be gone by the next, so it becomes a name of the prompt's.
---@param code string
---@param environment table
---@return function?
---@return string? failure
local function compile(code, environment)
  local function attempt(text)
    local chunk, failure = load(text, "=prompt", "t", environment)
    local faults = chunk and conditions.in_chunk({ name = "prompt", source = text }, environment)
    return faults and faults[1] and function()
      conditions.refuse(faults)
    end or chunk,
      failure
  end
  local chunk = attempt("return " .. code) or attempt((code:gsub("^%s*local%s", "")))
  if chunk then
    return chunk
  end
  local statement, failure = attempt(code)
  local unfinished = select(2, attempt("return " .. code)) --[[@as string]]
  return statement, unfinished:find("<eof>'?$") and unfinished or failure
end

---@param environment table
---@param prompt string
---@return function|string|nil # A chunk; how the prompt is to end; or nothing to run.
local function read_chunk(environment, prompt)
  local code
  while true do
    waiting = environment
    local line = console.read(code and prompt:gsub("%S", ".") or prompt)
    if not line and not (line == nil and code) then
      return line == nil and "continue" or nil
    elseif line and not code and ENDINGS[line:match("^%s*(%a+)%(?%)?%s*$")] then
      return ENDINGS[line:match("%a+")]
    end
    code = (code and code .. "\n" or "") .. (line or ""):gsub("\r?\n$", "")
    local chunk, failure = compile(code, environment)
    if chunk or not line or not (failure or ""):find("<eof>'?$") then
      return chunk or core.print(errors.syntax(failure --[[@as string]], "prompt"))
    end
  end
end

---@param chunk function
---@param environment table
local function evaluate(chunk, environment)
  local function finish(...)
    if select("#", ...) > 0 then
      environment._ = ...
      show.values(show.value, ...)
    end
  end
  local ok, failure = pcall(errors.call, function()
    finish(chunk())
  end)
  if not ok then
    core.print("error: " .. tostring(failure):gsub("^prompt:1: ", ""))
  end
end

---Reads and runs lines until there are no more.
---@param environment table
---@param prompt string
---@return "continue"|"quit"
function repl.loop(environment, prompt)
  local debugs = console.debugs
  console.debugs = false
  local ending = core.at_prompt(function()
    while true do
      local chunk = read_chunk(environment, prompt)
      if type(chunk) == "string" then
        return chunk
      elseif chunk then
        evaluate(chunk, environment)
      end
    end
  end)
  console.debugs = debugs
  return ending
end

---@param value any
---@param names table<string, boolean> To add to.
local function add_names(value, names)
  for _ = 1, 8 do -- a chain of __index may loop
    for name in next, type(value) == "table" and value or {} do
      names[name] = true
    end
    local metatable = debug.getmetatable(value)
    local parent = metatable and rawget(metatable, "__index")
    value = type(parent) == "function" and type(value) == "userdata" and core.methods or parent
  end
end

---What to add to the last word of a line, and then the names that could finish it, one a line.
---@param line string
---@return string
function repl.complete(line)
  local path, start = line:match("([%w_.:]-)([%w_]*)$")
  local names, found = {}, {}
  local opener = line:match("(%a+)%(?%s*[\"'][%w_]*$")
  if opener == "run" or opener == "help" or opener == "new" then
    for _, stock in ipairs(core.stock_names()) do
      names[stock:match("[%w_]+$")] = true
    end
  else
    pcall(function()
      local value = waiting ---@type any
      for name in path:gmatch("[%w_]+") do
        value = value[name]
      end
      add_names(value, names)
    end)
    for keyword in (path == "" and KEYWORDS or ""):gmatch("%S+") do
      names[keyword] = true
    end
  end
  for _, name in ipairs(suggest.names(names)) do
    found[#found + 1] = name:sub(1, #start) == start and not name:find("^__") and name or nil
  end
  local common = found[1] or start
  while found[1] and found[#found]:sub(1, #common) ~= common do
    common = common:sub(1, -2)
  end
  return common:sub(#start + 1) .. (found[2] and "\n" .. table.concat(found, "\n") or "")
end

---`lumet repl`.
---@param trusted boolean
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
---@param extra table<string, any>?
function repl.main(trusted, y_true, y_pred, weight, extra)
  local environment, loaded = repl.environment(_G), {}
  environment.y_true, environment.y_pred, environment.weight = y_true, y_pred, weight
  environment.extra = extra or {}
  function environment.run(metric, options)
    local collection = require("lumet.runtime.collection").new(
      metric,
      options,
      { trusted = trusted, labels = require("lumet.runtime.host").label_settings }
    )
    collection:update(environment.y_true, environment.y_pred, environment.weight, environment.extra)
    return collection:result()
  end
  for _, name in ipairs({ "y_true", "y_pred", "weight" }) do
    local input = rawget(environment, name)
    core.own(input)
    loaded[#loaded + 1] = input and ("%s (%s)"):format(name, table.concat({ input:shape() }, ", "))
  end
  for _, name in ipairs(suggest.names(environment.extra)) do
    core.own(environment.extra[name])
    loaded[#loaded + 1] = "extra." .. name
  end
  if console.is_attended then
    local inputs = loaded[1] and (" Loaded: %s."):format(table.concat(loaded, ", ")) or ""
    core.print(
      ("lumet %s. Type help() for help, or Ctrl-D to leave.%s"):format(core.version, inputs)
    )
  end
  repl.loop(environment, "> ")
end

return repl
