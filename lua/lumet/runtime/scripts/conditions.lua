---Lua takes every tensor and every number for true, so `a:eq(0) and b` and `if m:any() then` run, and
---are wrong. Lua has no hook for a test of truth, so these are found in the source.
local faults = require("lumet.runtime.scripts.conditions.faults")
local hooks = require("lumet.runtime.scripts.conditions.hooks")
local loader = require("lumet.runtime.scripts.loader")
local new_program = require("lumet.runtime.scripts.conditions.kinds")
local parse = require("lumet.runtime.scripts.conditions.syntax")

---@class lumet.ConditionSettings
---@field thorough? boolean Whether to follow values through variables, fields and functions.
---@field is_open? boolean Whether objects may come from code that is not at hand.

local conditions = {}

---@param script lumet.Script
---@return lumet.Script code With no source if that does not compile, or calls nothing, as in data.
local function as_code(script)
  local source = loader.code_in(script.source)
  local can_be_wrong = source:find("[(:]") and load(source, "=", "t")
  return { name = script.name, source = can_be_wrong and source or "" }
end

---The faults in a script and in the modules that it has.
---@param script lumet.Script
---@param settings lumet.ConditionSettings
---@return table<string, string[]> messages By the name of each module, and the script's under "".
function conditions.in_script(script, settings)
  local program, codes, messages =
    new_program(nil, settings.is_open), { [""] = as_code(script) }, {}
  for name, module in pairs(script.modules or {}) do
    codes[name] = as_code(module)
  end
  for name, code in pairs(codes) do
    program.modules[name] = parse(code.source)
    program:add(program.modules[name], name == "")
  end
  for name, code in pairs(codes) do
    messages[name] = faults.list(program, program.modules[name], code, settings.thorough)
  end
  return messages
end

---The same for code that runs among some globals, such as a line at the prompt.
---@param code lumet.Script
---@param globals table
---@return string[] messages
function conditions.in_chunk(code, globals)
  local program, syntax = new_program(hooks.reach(globals).methods), parse(code.source)
  program:add(syntax)
  return faults.list(program, syntax, code)
end

---@param node lumet.Node
---@param info debuginfo
---@return boolean
local function is_function(node, info)
  return node.line == info.linedefined and node.last_line == info.lastlinedefined
end

---@param node lumet.Node? A function.
---@param infos debuginfo[]
---@return boolean
local function lies_in(node, infos)
  for _, info in ipairs(node and infos or {}) do
    ---@cast node -?
    if is_function(node, info) then
      return true
    end
  end
  return node ~= nil and lies_in(node.within, infos)
end

---A host that makes many metrics has its file parsed once.
---@type table<string, { text: string, code: lumet.Script, syntax: lumet.Syntax }>
local parsed = setmetatable({}, { __mode = "v" })

---The same for a Lua host's table of hooks or bare function, and for what those use of the same
---source. The rest of the host's program is its own business.
---@param definition lumet.Definition
---@param thorough boolean?
---@return string[]? messages Nothing if the source cannot be had.
function conditions.in_hooks(definition, thorough)
  local info = hooks.info(definition.update)
  local script = info and hooks.source_of(info)
  if not (info and script) then
    return nil
  end
  local held = parsed[info.source]
  if not (held and held.text == script.source) then
    local code = as_code(script)
    held = { text = script.source, code = code, syntax = parse(code.source) }
    parsed[info.source] = held
  end
  local reach = hooks.reach(definition.fields)
  local program = new_program(reach.methods, true)
  program:add(held.syntax)
  for _, node in ipairs(held.syntax.functions) do
    if is_function(node, info) and node.line < node.last_line then -- one line may hold several
      program.hooks[node] = definition.is_formula and 1 or 2
    end
  end
  local tests = {}
  for _, test in ipairs(held.syntax.tests) do
    tests[#tests + 1] = lies_in(test.within, reach.functions[info.source] or { info }) and test
      or nil
  end
  return faults.list(program, { tests = tests }, held.code, thorough)
end

---@param messages string[]?
function conditions.refuse(messages)
  if messages and messages[1] then
    error(messages[1], 0)
  end
end

return conditions
