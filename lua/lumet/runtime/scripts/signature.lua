---What a script's `update` takes, as its source shows: the weights, and which extra inputs. Reading
---the source gives the same answer for every batch, which watching the hook would not.
local hooks = require("lumet.runtime.scripts.conditions.hooks")
local loader = require("lumet.runtime.scripts.loader")
local tokens = require("lumet.runtime.scripts.conditions.tokens")

---@class lumet.Signature
---@field drops_weight boolean Whether it neither uses the weights nor declines them with `_`.
---@field names table<string, boolean> The extra inputs that it may read.
---@field compared table<string, string> Those that it compares with `==` or `~=`, and with what.
---@field reads_all boolean Whether it may read others too.

local ITERATORS = { pairs = true, next = true }
local IS_EQUALITY = { ["=="] = true, ["~="] = true }
local IS_LITERAL = { string = true, number = true, ["true"] = true, ["false"] = true }
local GOES_ON = { ["."] = true, [":"] = true, ["["] = true }
local IN_TABLE = { ["{"] = true, [","] = true, [";"] = true, ["."] = true }

---The scripts that a hook may stand in: a file or string, and the files that it requires.
---@param info debuginfo
---@param origin lumet.Origin
---@return lumet.Script[] # First the one that holds the hook, if its source can be had.
local function scripts_around(info, origin)
  local main, found = origin.script or origin.expression, {}
  for _, script in pairs(main and main.modules or {}) do
    found[#found + 1] = script
  end
  found[#found + 1] = main
  for i, script in ipairs(found) do
    if "@" .. script.name == info.source then
      found[1], found[i] = script, found[1]
      return found
    end
  end
  return { hooks.source_of(info) }
end

---@param script lumet.Script
---@param first number
---@param last number
---@return lumet.Token[] # Those on some lines.
local function tokens_of(script, first, last)
  local found = {}
  for token in tokens(loader.code_in(script.source)) do
    if token.kind == "<eof>" or token.line > last then
      break
    end
    found[#found + 1] = token.line >= first and token or nil
  end
  return found
end

---@param body lumet.Token[]
---@param parameter string
---@return integer[] # Where it stands, past its declaration.
local function uses_of(body, parameter)
  local uses = {}
  for i, token in ipairs(body) do
    local before = i > 1 and body[i - 1].kind
    uses[#uses + 1] = token.text == parameter and before ~= "." and before ~= ":" and i or nil
  end
  table.remove(uses, 1)
  return uses
end

---Whether the name at a token is only tested or given a default, as in `if w then` or `w = w or 1`.
---@param code lumet.Token[]
---@param at integer
---@return boolean
local function is_idle(code, at)
  local function kind(offset)
    return code[at + offset] and code[at + offset].kind
  end
  local is_own_default = kind(-1) == "="
    and code[at - 2].text == code[at].text
    and not IN_TABLE[kind(-3)]
  return kind(1) == "="
    or is_own_default
    or kind(-1) == "not"
    or kind(1) == "then"
    or kind(2) == "nil" and (kind(1) == "==" or kind(1) == "~=")
end

---@param code lumet.Token[]
---@param at integer
---@return string? # The field in `.name` or `["name"]`, if that comes next.
local function field_after(code, at)
  local mark, key, closing = code[at + 1], code[at + 2], code[at + 3]
  if mark and mark.kind == "." then
    return key.text
  elseif closing and mark.kind == "[" and key.kind == "string" and closing.kind == "]" then
    return key.text:sub(2, -2)
  end
end

---Once `extra` has been passed on, it may be read by any field or text that the source spells.
---@param found lumet.Signature
---@param script lumet.Script
local function add_all_spelled(found, script)
  local code = tokens_of(script, 1, math.huge)
  for i, token in ipairs(code) do
    local is_own = token.text == "self" or token.text == "options"
    local name = token.kind == "string" and token.text:sub(2, -2)
      or not is_own and field_after(code, i)
    if name then
      found.names[name] = true
    end
    found.reads_all = found.reads_all or ITERATORS[token.text] or false
  end
end

---The constant that the tokens from `first` to before `past` are compared with by `==` or `~=`.
---@param code lumet.Token[]
---@param first integer
---@param past integer
---@return string?
local function literal_beside(code, first, past)
  local function kind(at)
    return code[at] and code[at].kind
  end
  local sign = kind(past + 1) == "-" and "-" or ""
  if IS_EQUALITY[kind(past)] and IS_LITERAL[kind(past + 1 + #sign)] and kind(first - 1) ~= "#" then
    return sign .. code[past + 1 + #sign].text
  elseif
    IS_EQUALITY[kind(first - 1)]
    and IS_LITERAL[kind(first - 2)]
    and not GOES_ON[kind(past)]
  then
    return code[first - 2].text
  end
end

---@param found lumet.Signature
---@param body lumet.Token[]
---@param parameter string
---@return boolean is_passed_on
local function add_extra_names(found, body, parameter)
  local is_passed_on = false
  for _, at in ipairs(uses_of(body, parameter)) do
    local name = field_after(body, at)
    if name then
      local past = at + (body[at + 1].kind == "." and 3 or 4)
      found.compared[name] = found.compared[name] or literal_beside(body, at, past)
      found.names[name] = true
    elseif body[at + 1] and body[at + 1].kind == "[" then
      found.reads_all = true
    else
      is_passed_on = true
    end
  end
  return is_passed_on
end

---@param found lumet.Signature
---@param hook function
---@param skipped integer 1 for `self`.
---@param origin lumet.Origin
---@return boolean drops_weight
local function read_hook(found, hook, skipped, origin)
  local info = debug.getinfo(hook, "Su")
  local weight, extra = debug.getlocal(hook, 3 + skipped), debug.getlocal(hook, 4 + skipped)
  local scripts = weight and scripts_around(info, origin) or {}
  local body = scripts[1] and tokens_of(scripts[1], info.linedefined, info.lastlinedefined)
  if not body or not extra then
    found.reads_all = found.reads_all or extra ~= nil or info.isvararg
  elseif extra ~= "_" and add_extra_names(found, body, extra) then
    for _, script in ipairs(scripts) do
      add_all_spelled(found, script)
    end
  end
  if not weight then
    return not info.isvararg
  end
  for _, at in ipairs(body and uses_of(body, weight) or {}) do
    if
      not is_idle(body --[[@as lumet.Token[] ]], at)
    then
      return false
    end
  end
  return body ~= nil and weight:sub(1, 1) ~= "_"
end

---@param definition lumet.Definition
---@param origin lumet.Origin
---@param options table<string, any> Text among these may name an input.
---@return lumet.Signature
return function(definition, origin, options)
  local found = { names = {}, compared = {}, reads_all = false }
  found.drops_weight = read_hook(found, definition.update, definition.is_formula and 0 or 1, origin)
  for _, name in ipairs({ "gradient", "hessian" }) do
    if type(definition.fields[name]) == "function" then
      read_hook(found, definition.fields[name], 1, origin)
    end
  end
  for name in pairs(definition.kinds) do
    found.names[name] = name ~= "y_true" and name ~= "y_pred" or nil
  end
  for _, value in pairs(definition.inputs >= 4 and options or {}) do
    if type(value) == "string" then
      found.names[value] = true
    end
  end
  return found
end
