---What a script's `update` takes, as its source shows: the weights, and which extra inputs. Reading
---the source gives the same answer for every batch, which watching the hook would not.
local loader = require("lumet.loader")

---@class lumet.Signature
---@field drops_weight boolean Whether it neither uses the weights nor declines them with `_`.
---@field names table<string, boolean> The extra inputs that it may read.
---@field reads_all boolean Whether it may read others too.

local signature = {}

local known = setmetatable({}, { __mode = "k" }) ---@type table<function, lumet.Signature>

---@param code string
---@return string
local function without_comments(code)
  local function hide_dashes(text)
    return (text:gsub("%-%-", "__"))
  end
  code = code:gsub('"[^"\n]*"', hide_dashes):gsub("%-%-%[(=*)%[.-%]%1%]", "")
  return (code:gsub("%-%-[^\n]*", ""))
end

---The text of the file or string that defines a function, if it can be had.
---@param chunk string As `debug.getinfo` names it.
---@param origin lumet.Origin
---@return string?
local function chunk_text(chunk, origin)
  local name, script = chunk:match("^@(.*)"), origin.script or origin.expression
  if not name then
    return chunk:sub(1, 1) ~= "=" and chunk or nil
  elseif script and script.name == name then
    return script.source
  end
  for _, module in pairs(script and script.modules or {}) do
    if module.name == name then
      return module.source
    end
  end
  local ok, file = pcall(loader.file, name)
  return ok and file.source or nil
end

---@param text string
---@param first integer
---@param last integer
---@return string
local function lines_of(text, first, last)
  local lines, number = {}, 0
  for line in (text .. "\n"):gmatch("(.-)\n") do
    number = number + 1
    lines[#lines + 1] = number >= first and number <= last and line or nil
  end
  return table.concat(lines, "\n")
end

---What follows each use of a parameter, past its declaration.
---@param body string
---@param parameter string
---@return string[]
local function uses_of(body, parameter)
  local uses = {}
  for start, stop in body:gmatch("()%f[%w_]" .. parameter .. "%f[^%w_]()") do
    local before = body:sub(math.max(start - 2, 1), start - 1)
    local is_quoted = select(2, body:sub(1, start):match("[^\n]*$"):gsub('"', "")) % 2 == 1
    if not is_quoted and (before == ".." or not before:find("[.:]$")) then
      uses[#uses + 1] = body:sub(stop, stop + 200)
    end
  end
  table.remove(uses, 1)
  return uses
end

---@param found lumet.Signature
---@param body string
---@param parameter string
---@param everything fun(): string The script, with the files that it requires.
local function find_extra_names(found, body, parameter, everything)
  local is_passed_on = false
  for _, use in ipairs(uses_of(body, parameter)) do
    local name = use:match("^%s*%.%s*([%a_][%w_]*)")
      or use:match("^%s*%[%s*[\"']([^\"']*)[\"']%s*%]")
    if name then
      found.names[name] = true
    elseif use:find("^%s*%[") then
      found.reads_all = true
    else
      is_passed_on = true
    end
  end
  if is_passed_on then -- under another name, it may be read by any field that the source spells
    local code = without_comments(everything())
    found.reads_all = found.reads_all
      or code:find("%f[%w]pairs%f[%W]")
      or code:find("%f[%w]next%f[%W]")
    found.reads_all = (found.reads_all or code:find("%[%s*[%w_.]*options%.")) and true or false
    for _, pattern in ipairs({ "([%w_]*)%.([%a_][%w_]*)", "()[\"']([^\"'\n]*)[\"']" }) do
      for owner, name in code:gmatch(pattern) do
        found.names[name] = found.names[name] or owner ~= "self" and owner ~= "options" or nil
      end
    end
  end
end

---@param definition lumet.Definition
---@param origin lumet.Origin
---@return lumet.Signature
function signature.of(definition, origin)
  local update = definition.update
  if known[update] then
    return known[update]
  end
  local info, skipped = debug.getinfo(update, "Su"), definition.is_formula and 0 or 1
  local weight, extra = debug.getlocal(update, 3 + skipped), debug.getlocal(update, 4 + skipped)
  local text = weight and chunk_text(info.source, origin)
  local body = text and without_comments(lines_of(text, info.linedefined, info.lastlinedefined))
  local found = {
    drops_weight = not weight and not info.isvararg
      or body and weight:sub(1, 1) ~= "_" and #uses_of(body, weight) == 0
      or false,
    names = {},
    reads_all = not extra and info.isvararg or extra ~= nil and not body,
  }
  for name in pairs(definition.kinds) do
    found.names[name] = name ~= "y_true" and name ~= "y_pred" or nil
  end
  if extra and body and extra ~= "_" then
    find_extra_names(found, body, extra, function()
      return origin.script and loader.bundle(origin.script) or text --[[@as string]]
    end)
  end
  known[update] = found
  return found
end

return signature
