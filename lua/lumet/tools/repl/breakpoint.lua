---A prompt inside a hook, with its locals and the live batch.
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local hooks = require("lumet.runtime.scripts.conditions.hooks")
local repl = require("lumet.tools.repl")
local show = require("lumet.tools.repl.show")
local text = require("lumet.tools.report.text")

local LINES_AROUND, WIDEST_VALUE = 2, 90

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

---The line that a function has reached, among its neighbours.
---@param info debuginfo
---@param lines string[] To add to.
local function add_source(info, lines)
  local script, number = hooks.source_of(info), 0
  local source = script and script.source
    or require("lumet.tools.repl.scripts").typed[info.source]
    or ""
  for line in source:gmatch("([^\n]*)\n?") do
    number = number + 1
    if math.abs(number - info.currentline) <= LINES_AROUND and line:find("%S") then
      local shown = text.plain((line:gsub("\t", "  "):gsub("\r$", "")))
      lines[#lines + 1] = ("%s%4d  %s"):format(
        number == info.currentline and "->" or "  ",
        number,
        shown
      )
    end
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
  local info, lines, outer = frame and debug.getinfo(frame, "Slf"), { title }, _G
  local fn = info and info.func
  for position = 1, fn and debug.getinfo(fn, "u").nups or 0 do
    local name, value = debug.getupvalue(assert(fn), position)
    outer = name == "_ENV" and value or outer
  end
  local environment, places = repl.environment(outer), {}
  if info then
    add_source(info, lines)
  end
  for name, value in pairs(batch or {}) do
    environment[name] = value
  end
  for position = 1, fn and debug.getinfo(fn, "u").nups or 0 do
    local name, value = debug.getupvalue(assert(fn), position)
    environment[name] = name ~= "_ENV" and value or nil
  end
  for position = 1, frame and math.huge or 0 do
    local name, value = debug.getlocal(frame or 0, position)
    if not name then
      break
    elseif name:find("^[%a_]") then
      environment[name], places[name] = value, position
      local ok, shown = pcall(show.value, value)
      shown = type(value) == "string" and ("%q"):format(value)
        or ok and shown:gsub("%s+", " ")
        or "?"
      lines[#lines + 1] = ("  %s = %s"):format(
        name,
        text.plain(text.shortened(shown, WIDEST_VALUE))
      )
    end
  end
  lines[#lines + 1] =
    "Its locals and the batch are at hand. `continue` or Ctrl-D goes on; `quit` stops."
  core.print(table.concat(lines, "\n"))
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
