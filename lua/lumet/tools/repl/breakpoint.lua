---A prompt inside a hook, with its locals and the live batch.
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local repl = require("lumet.tools.repl")

local breakpoint = {}

---@param level integer As the caller would give it to debug.getinfo.
---@return table<string, any>? batch If that is the engine's frame for an update.
local function batch_at(level)
  local function slot(position)
    return select(2, debug.getlocal(level + 2, position))
  end
  local collection = slot(1)
  if
    type(collection) == "table"
    and rawget(collection, "instances")
    and type(slot(5)) == "table"
  then
    local state = #collection == 1 and collection.instances[1].state or nil
    return { self = state, y_true = slot(2), y_pred = slot(3), weight = slot(4), extra = slot(5) }
  end
end

---@param title string
---@return "continue"|"quit"
local function open(title)
  local frame, batch, level = nil, nil, 2
  while debug.getinfo(level, "S") and not (frame and batch) do
    local info = debug.getinfo(level, "S")
    local is_script = info.what ~= "C" and not info.source:find("^=%[lumet%]")
    frame = frame or is_script and not batch and level or nil
    batch = batch or info.what == "C" and batch_at(level) or nil
    level = level + 1
  end
  local environment, places, fn = repl.environment(_G), {}, frame and debug.getinfo(frame, "f").func
  for name, value in pairs(batch or {}) do
    environment[name] = value
  end
  for position = 1, fn and debug.getinfo(fn, "u").nups or 0 do
    local name, value = debug.getupvalue(assert(fn), position)
    environment[name] = name ~= "_ENV" and value or nil
    setmetatable(environment, name == "_ENV" and { __index = value } or getmetatable(environment))
  end
  for position = 1, frame and math.huge or 0 do
    local name, value = debug.getlocal(frame or 0, position)
    if not name then
      break
    elseif name:find("^[%a_]") then
      environment[name], places[name] = value, position
    end
  end
  core.print(
    title .. "\nIts locals and the batch are at hand. `continue` or Ctrl-D goes on; `quit` stops."
  )
  local ending = repl.loop(environment, "debug> ")
  for name, position in pairs(places) do
    debug.setlocal(frame or 0, position, rawget(environment, name))
  end
  return ending
end

local skipped = {}

function breakpoint.stop()
  local place = core.place()
  if core.mute() then -- a rehearsal
    return
  elseif console.is_attended then
    return open(place .. "breakpoint") == "quit" and core.fail("stopped at a breakpoint") or nil
  elseif not skipped[place] then
    skipped[place] = true
    core.warn(place .. "the breakpoint is skipped, since there is no terminal")
  end
end

---Opens a prompt where an error was raised. It is the last, since the run is about to end.
---@param message string
function breakpoint.after_error(message)
  if console.is_attended and not core.mute() and not core.stopped() then
    open(message)
    console.debugs = false
  end
end

return breakpoint
