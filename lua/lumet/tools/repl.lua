---The prompt of `lumet repl` and of breakpoints.
local columns = require("lumet.columns")
local conditions = require("lumet.runtime.scripts.conditions")
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local errors = require("lumet.runtime.errors")
local frames = require("lumet.tools.repl.frames")
local habits = require("lumet.tools.repl.habits")
local help = require("lumet.tools.repl.help")
local running = require("lumet.tools.repl.running")
local scripts = require("lumet.tools.repl.scripts")
local show = require("lumet.tools.repl.show")
local suggest = require("lumet.runtime.suggest")

local KEYWORDS =
  "and break do else elseif end false for function if in local nil not or repeat return then true until while"
local ENDINGS = { quit = "quit", exit = "quit", continue = "continue" }

local INPUTS = { y_true = "y_true", y_pred = "y_pred", sample_weight = "weight" }

local repl = {}

---@type table? The names of the prompt that is waiting for a line.
local waiting
local statements = 0

---The names that every prompt has. Others are found in `outer`.
---@param outer table
---@return table
function repl.environment(outer)
  local environment = { lumet = require("lumet") }
  local builtins = setmetatable({ counts = frames.counts }, { __index = outer })
  for _, name in ipairs({ "head", "tail", "describe" }) do
    builtins[name] = function(value, ...)
      if value == nil or type(value) == "number" then
        return frames.methods[name](environment.data, value)
      end
      return frames.methods[name](value, ...)
    end
  end
  for name, kind in pairs({ plot = "curves", scatter = "points" }) do
    builtins[name] = function(...)
      show.plot(environment, kind, ...)
    end
  end
  function builtins.save(value, path)
    core.print(require("lumet.tools.repl.saving")(environment, value, path))
  end
  function builtins.help(topic)
    for _, builtin in next, builtins do
      topic = not rawequal(builtin, topic) and topic or nil
    end
    console.write(help.about(topic))
  end
  function builtins.print(...)
    show.values(tostring, ...)
  end
  local function find(_, name)
    local fix = builtins[name] == nil and habits.fix_name(name)
    return fix and error(("nothing is named '%s' here\n  fix: %s"):format(name, fix), 0)
      or builtins[name]
  end
  return setmetatable(environment, { __index = find, builtins = builtins })
end

---A `local` on a line of its own would be gone by the next, so it becomes a name of the prompt's.
---@param code string
---@param environment table
---@return function?
---@return string? failure
local function compile(code, environment)
  local function attempt(text)
    local name = "=prompt#" .. statements
    local chunk, failure = load(text, name, "t", environment)
    if not chunk then
      return nil, (failure or ""):gsub("^prompt#%d+", "prompt")
    end
    scripts.typed[name] = text
    return function()
      conditions.refuse(conditions.in_chunk({ name = "prompt", source = text }, environment))
      return (load(habits.guard_comparisons(text), name, "t", environment) or chunk)(habits.compare)
    end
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
---@return string? code
local function read_chunk(environment, prompt)
  local code
  statements = statements + 1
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
      if console.remember and code:find("%S") then
        console.remember(code)
      end
      local fix = not chunk and habits.fix_syntax(code)
      return chunk or core.print(
        fix and failure .. "\n  fix: " .. fix or errors.syntax(failure --[[@as string]], "prompt")
      ),
        code
    end
  end
end

---@param chunk function
---@param code string
---@param environment table
local function evaluate(chunk, code, environment)
  local function finish(...)
    local fix = type((...)) == "function" and habits.fix_dot(code, environment)
      or (...) == nil
        and select("#", ...) > 0
        and code:find("^%s*[%w_]+%s*$")
        and habits.fix_error(code, "", environment)
    if select("#", ...) > 0 then
      environment._ = ...
      show.values(show.value, ...)
    end
    if fix then
      core.print("  fix: " .. fix)
    end
  end
  local ok, failure = pcall(errors.call, function()
    finish(chunk())
  end)
  if not ok then
    local message = tostring(failure):gsub("prompt#%d+", "prompt"):gsub("^prompt:1: ", "")
    local fix = habits.fix_error(code, message, environment)
    core.print(
      "error: " .. (fix and message:gsub("\n  fix: .*", "") .. "\n  fix: " .. fix or message)
    )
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
      local chunk, code = read_chunk(environment, prompt)
      if type(chunk) == "string" then
        return chunk
      elseif chunk then
        evaluate(chunk, code --[[@as string]], environment)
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
    if frames.parts(value) then
      add_names(frames.methods, names)
      return add_names(frames.parts(value).columns, names)
    end
    local metatable = debug.getmetatable(value)
    local parent = metatable and (rawget(metatable, "builtins") or rawget(metatable, "__index"))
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
  if opener == "run" or opener == "compare" or opener == "help" or opener == "new" then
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
  local builtins = getmetatable(environment).builtins
  function builtins.run(metric, options)
    return running.run(environment, trusted, metric, options)
  end
  function builtins.compare(metric, baseline, options)
    local settings = require("lumet.runtime.scripts.sandbox").copy(options or {})
    settings.baseline, settings.ci = baseline or "baseline", settings.ci or 0.95
    return running.run(environment, trusted, metric, settings)
  end
  for _, name in ipairs({ "y_true", "y_pred", "weight" }) do
    local input = rawget(environment, name)
    local size = columns.kind(input) == "numbers" and table.concat({ input:shape() }, ", ")
      or columns.kind(input) and ("%d, %s"):format(columns.length(input), columns.kind(input))
    columns.own(input)
    loaded[#loaded + 1] = input and ("%s (%s)"):format(name, size or "")
  end
  for _, name in ipairs(suggest.names(environment.extra)) do
    columns.own(environment.extra[name])
    loaded[#loaded + 1] = "extra." .. name
  end
  local texts, given = require("lumet.runtime.intake").texts, { sample_weight = weight }
  given.y_true, given.y_pred = texts[y_true] or y_true, texts[y_pred] or y_pred
  for name, column in pairs(environment.extra) do
    given[name] = column
  end
  environment.data = loaded[1] and frames.new(given, console.columns)
  local parts = frames.parts(environment.data) or {}
  function parts.on_change(name, column) -- so that `run` gets what `head` shows
    local input = INPUTS[name]
    if input or environment.extra[name] ~= nil then
      (input and environment or environment.extra)[input or name] = column
    end
  end
  if console.is_attended then
    local inputs = loaded[1]
        and (" Loaded: %s.\nThey are the columns of `data` too: try head() and describe()."):format(
          table.concat(loaded, ", ")
        )
      or ""
    core.print(
      ("lumet %s. Type help() for help, or Ctrl-D to leave.%s"):format(core.version, inputs)
    )
  end
  repl.loop(environment, "> ")
end

return repl
