---`help(x)`: the comment that the library has for a function, or a stock metric's header.
local core = require("lumet.core")
local suggest = require("lumet.runtime.suggest")

local OVERVIEW = [[
Type Lua. An expression prints its value, rounded, which is then `_`. Tab completes names.
  y_true, y_pred, weight, extra    the data that the command line named; `data` is all of it, as a table
  head(), describe(), counts(x)    the first rows, a summary of each column, and each value's rows
  data[3], data[mask], data.name   a row in full, some rows, a column; also data:sort(by), data:select(...)
  run("my.lua", { k = 5 })         a script, stock metric or function on that data; a file is read again
  run("f1", { by = "region" })     it also takes ci = 0.95, worst = 5 and data = data[mask]
  compare("f1", "old")             against the predictions in a column
  plot(result), plot(x), scatter(x, y)   a picture; a path last writes SVG
  save(f, "my.lua")                a function as a script with its spec; also .npy, .csv and .html
  help(lumet.sum), help("f1")      any function, metric or script; help(lumet) lists the functions
  quit, or Ctrl-D                  leaves; at a breakpoint, `continue` or Ctrl-D goes on]]

-- Where the functions that are written in C are described.
local STUBS = { "lumet.meta.operations", "lumet.meta.core", "lumet.meta.accumulator" }

local help = {}

---@param name string
---@param parameters string
---@param comment string
---@return string
local function entry(name, parameters, comment)
  local words =
    comment:gsub("%-%-%-@param ([%w_.]+)%?? [^ \n]+ (%u)", "%1: %2"):gsub("%-%-%-@[^\n]*\n", "")
  parameters = parameters:gsub("%b<>", ""):gsub(": [^,]*", "")
  return (
    ("%s(%s)\n%s")
      :format(name, parameters, words:gsub("%-%-%-", ""))
      :gsub("%s+$", "")
      :gsub("\n", "\n  ")
  )
end

---The comment lines that end some source.
---@param source string
---@return string
local function last_comment(source)
  local lines = {}
  for line in source:gmatch("[^\n]*\n") do
    if line:find("^%s*%-%-%-") then
      lines[#lines + 1] = line:gsub("^%s+", "")
    else
      lines = {}
    end
  end
  return table.concat(lines)
end

---@param name string
---@return string?
local function from_stubs(name)
  local short = name:match("[%w_]+$")
  for _, stub in ipairs(STUBS) do
    local source = core.library_source(stub) --[[@as string]]
    local kind, words = source:match("@field " .. short .. " ([^\n]-) # ([^\n]*)")
    local at, parameters = source:match("\n()function %a+[.:]" .. short .. "%((.-)%)")
    if kind then
      local signature = kind:find("^fun") and kind or source:match("@alias " .. kind .. " ([^\n]*)")
      return entry(name, signature:match("%b()"):sub(2, -2), words)
    elseif at then
      return entry(name, parameters, last_comment(source:sub(1, at - 1)))
    end
  end
end

---@param fn function
---@param name string?
---@return string?
local function about_function(fn, name)
  local wrapped_name, inner = select(2, debug.getupvalue(fn, 1)), select(2, debug.getupvalue(fn, 2))
  if debug.getinfo(fn, "S").what == "C" and type(inner) == "function" then -- one of core's wrappers
    return about_function(inner, name or type(wrapped_name) == "string" and wrapped_name or nil)
  end
  local info = debug.getinfo(fn, "S")
  local source = core.library_source(info.source:match("^=%[lumet%] (.*)") or "")
  local stubbed = name and (not source or name:find("tostring")) and from_stubs(name)
  if stubbed or not source then
    return stubbed or nil
  end
  local short, at = (name or ""):match("[%w_]*$"), 1
  for _ = 2, info.linedefined do
    at = source:find("\n", at, true) + 1
  end
  local own_name, parameters = source:match("([%w_]*)%(([%w_,. ]*)%)", at)
  local exported = source:match("\n()%w+%." .. short .. " = core%.public") or at
  local comment = last_comment(source:sub(1, exported - 1))
  return comment == "" and name and from_stubs(name) or entry(name or own_name, parameters, comment)
end

---@param name string
---@return string?
local function about_stock(name)
  local ok, script = pcall(require("lumet.runtime.scripts.loader").stock, name)
  return ok and (name .. "\n" .. script.source:match("^(.-)\n[^-]"):gsub("%-%-%-", "  ")) or nil
end

---@param path string
---@return string
local function about_file(path)
  local metric = require("lumet").new(path)
  local instance = metric.instances[1]
  local comment = (instance.origin.source or ""):match("^(%-%-.-)\n[^-]") or ""
  local lines =
    { instance.name .. require("lumet.runtime.scripts.naming").write_options(instance.options) }
  lines[2] = comment ~= "" and comment:gsub("%-%-+ ?", "  ") or nil
  return table.concat(lines, "\n")
end

---@param topic any A function, a name, a metric, or a table of functions.
---@return string
function help.about(topic)
  local lumet, name = require("lumet"), nil
  if topic == nil then
    return OVERVIEW
  elseif type(topic) == "string" and topic:find("%.lua$") then
    return about_file(topic)
  elseif type(topic) == "string" then
    local fn = rawget(lumet, (topic:gsub("^lumet%.", "")))
    local both = { type(fn) == "function" and help.about(fn) or nil }
    both[#both + 1] = about_stock(topic)
    return both[1] and table.concat(both, "\n\n")
      or ("there is no '%s'; %s"):format(
        topic,
        require("lumet.runtime.scripts.catalogue").advise(topic)
      )
  elseif require("lumet.tools.repl.frames").parts(topic) then
    return OVERVIEW
  elseif type(topic) == "table" and rawget(topic, "instances") then
    return about_stock(topic.instances[1].name) or "a metric: it has update, result and reset"
  elseif type(topic) ~= "function" then
    local names = table.concat(suggest.names(type(topic) == "table" and topic or core.methods), " ")
    return (names:gsub(("."):rep(70) .. "%S* ", "%0\n"))
  end
  for key, value in pairs(lumet) do
    name = rawequal(value, topic) and "lumet." .. key or name
  end
  for _, metatable in ipairs({ core.counts_metatable, core.accumulator_metatable }) do
    for key, value in pairs(metatable.__index) do
      name = rawequal(value, topic) and "accumulator:" .. key or name
    end
  end
  return about_function(topic, name) or "that function is not one of lumet's"
end

return help
