---Works out, without running it, which of a script's expressions are tensors or numbers from them.
local core = require("lumet.core")

--- - "mask", and "tensor" for any other; "input" is a hook's y_true or y_pred, which may be nil
--- - "flag" for 0 or 1, "element" for any other x[i], and "number"
--- - "flags" and "elements" for what `totable` gives
--- - "lumet" for the module, and "table" for a plain one
---@alias lumet.Kind "mask"|"tensor"|"input"|"flag"|"element"|"number"|"flags"|"elements"|"lumet"|"table"|"other"

---Some parsed sources that work together.
---@class lumet.Program
---@field modules table<string, lumet.Syntax> By the name that `require` knows.
---@field calls lumet.Node[]
---@field fields table<string, lumet.Node[]>
---@field hooks table<lumet.Node, integer> The position of y_true among each one's parameters.
---@field own table<string, boolean> Methods that objects from outside these sources have.
---@field is_open boolean? Whether there may be others.
---@field known table<lumet.Node, lumet.Kind>
---@field callers table<lumet.Node, lumet.Node[]>?
local Program = {}
Program.__index = Program

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local MAKES_MASK =
  set_of("eq ne lt le gt ge isin isnan isfinite logical_and logical_or logical_not one_hot any all")
local KEEPS_MASK = set_of(
  "reshape flatten transpose moveaxis squeeze expand_dims slice take take_along_axis pick filter "
    .. "flip detach astype tril broadcast_to values"
)
local REDUCES = set_of("sum mean prod min max var std norm logsumexp argmin argmax")
local IS_NO_VALUE = set_of("shape size ndim dtype tostring rows")
local IS_ARITHMETIC = set_of("+ - * / // % ^")
local IS_ARRAY = set_of("mask tensor input")
local HOOKS = set_of("update gradient hessian")
local ELEMENT_OF = { mask = "flag", tensor = "element", input = "element" }
local ITEM_OF = { flags = "flag", elements = "element" }
local SUM_OF = {
  mask = "mask",
  tensor = "tensor",
  input = "tensor",
  flag = "number",
  element = "number",
  number = "number",
}

---The expressions at which a value may start.
---@class lumet.Origins
---@field [integer] lumet.Node
---@field may_lack boolean? Whether it came through a parameter or a field, which may rightly be nil.

---@param call lumet.Node
---@return string? name That is given to `require`.
local function required_by(call)
  local name = not call.method and call.callee.name == "require" and call.arguments[1]
  return name and name.tag == "constant" and name.text:match("[%w_.-]+") or nil
end

---The script's own functions that a call may reach.
---@param call lumet.Node
---@param seen table<lumet.Node, boolean>?
---@return lumet.Node[]
function Program:targets(call, seen)
  local module, found = self.modules[required_by(call)], {}
  if module then
    return { module.chunk }
  end
  for _, node in
    ipairs(call.method and (self.fields[call.method] or {}) or self:origins(call.callee, seen))
  do
    found[#found + 1] = node.tag == "function" and node or nil
  end
  return found
end

---@param argument lumet.Node
---@return lumet.Node[] values What the script's own calls give for it.
function Program:passed_as(argument)
  if not self.callers then
    self.callers = {}
    for _, call in ipairs(self.calls) do
      for _, target in ipairs(self:targets(call)) do
        self.callers[target] = self.callers[target] or {}
        table.insert(self.callers[target], call)
      end
    end
  end
  local values = {}
  for _, call in ipairs(self.callers[argument.owner] or {}) do
    local position = argument.position - (call.method and 1 or 0)
    values[#values + 1] = position == 0 and call.callee
      or call.arguments[position]
      or { tag = "unknown" }
  end
  return values
end

---Where a value comes from, one step back.
---@param node lumet.Node
---@param seen table<lumet.Node, boolean>
---@return lumet.Node[]? steps Nothing if it starts here.
---@return boolean? may_lack
function Program:steps_back(node, seen)
  local steps = {}
  if node.variable then
    for i = node.since, #node.variable.values do
      steps[#steps + 1] = node.variable.values[i]
    end
  elseif node.tag == "name" then
    return self.fields[node.name], true
  elseif node.field then
    local object = node.object
    local is_given = (object.name or object.field) == "options" or object.name == "extra"
    return not is_given and self:kind(object) ~= "lumet" and self.fields[node.field] or nil, true
  elseif node.tag == "argument" and not self.hooks[node.owner] then
    return self:passed_as(node), true
  elseif node.operator == "or" then
    return { node.left, node.right }
  elseif node.operator == "and" then
    return { node.right, not node.has_default and { tag = "unknown" } or nil }
  elseif node.tag == "call" and not self:operation_in(node) then
    for _, target in ipairs(self:targets(node, setmetatable({}, { __index = seen }))) do
      for _, value in ipairs(target.returns) do
        steps[#steps + 1] = value
      end
    end
  end
  return steps
end

---@param node lumet.Node
---@param seen table<lumet.Node, boolean>?
---@return lumet.Origins
function Program:origins(node, seen)
  local found, waiting = {}, { node }
  seen = seen or {}
  while waiting[1] do
    local next_node = table.remove(waiting)
    if not seen[next_node] then
      seen[next_node] = true
      local steps, may_lack = self:steps_back(next_node, seen)
      found[#found + 1] = not (steps and steps[1]) and next_node or nil
      for _, step in ipairs(steps or {}) do
        waiting[#waiting + 1], found.may_lack = step, found.may_lack or may_lack
      end
    end
  end
  return found
end

---@param values lumet.Node[]? What a field is given.
---@return boolean
local function may_be_function(values)
  for _, node in ipairs(values or {}) do
    local is_lumets = node.tag == "call"
      and (node.method or (node.callee.object or {}).name == "lumet")
    if
      not (
        node.tag == "constant"
        or node.tag == "table"
        or IS_ARITHMETIC[node.operator]
        or is_lumets
      )
    then
      return true
    end
  end
  return false
end

---The tensor operation that a call is, if it is one.
---@param call lumet.Node
---@return string? name
---@return lumet.Kind? operand That of the tensor that it works on.
---@return lumet.Node? next_argument
function Program:operation_in(call)
  local name, first = call.method, call.arguments[1]
  if not name then
    local callee = call.callee
    callee = callee.variable and not callee.variable.values[2] and callee.variable.values[1]
      or callee
    if core.methods[callee.field] and self:kind(callee.object) == "lumet" then
      return callee.field, first and self:kind(first), call.arguments[2]
    end
  elseif core.methods[name] and not (first and first.tag == "function") then
    local operand = self:kind(call.callee)
    local is_anothers = may_be_function(self.fields[name])
      or self.own[name]
      or name == "add"
      or self.is_open and not MAKES_MASK[name]
    if IS_ARRAY[operand] or operand == "other" and not is_anothers then
      return name, operand, first
    end
  end
end

---@param call lumet.Node
---@return lumet.Kind
function Program:kind_of_call(call)
  local name, operand, axis = self:operation_in(call)
  if not name then
    return required_by(call) == "lumet" and "lumet"
      or call.callee.name == "setmetatable" and "table"
      or "other"
  elseif (name == "any" or name == "all") and not axis or name == "item" and operand == "mask" then
    return "flag"
  elseif
    MAKES_MASK[name]
    or KEEPS_MASK[name] and operand == "mask"
    or name == "astype" and axis and (axis.text or ""):find("bool")
  then
    return "mask"
  elseif name == "item" or REDUCES[name] and not axis then
    return "number"
  elseif name == "totable" then
    return operand == "mask" and "flags" or "elements"
  end
  return IS_NO_VALUE[name] and "other" or "tensor"
end

---@param node lumet.Node An origin.
---@return lumet.Kind
function Program:kind_at(node)
  if node.tag == "call" then
    return self:kind_of_call(node)
  elseif node.tag == "index" and not node.field then
    local object = self:kind(node.object)
    return ELEMENT_OF[object] or object == "flags" and "flag" or "other"
  elseif node.tag == "item" then
    return ITEM_OF[self:kind(node.object)] or "other"
  elseif node.tag == "argument" then
    local offset = node.position - (self.hooks[node.owner] or math.huge)
    return (offset == 0 or offset == 1) and "input" or "other"
  elseif IS_ARITHMETIC[node.operator] then
    local left, right = node.left and SUM_OF[self:kind(node.left)], SUM_OF[self:kind(node.right)]
    return left ~= "number" and left or right or left or "other"
  end
  return node.tag == "table" and "table"
    or node.tag == "name" and node.name == "lumet" and "lumet"
    or "other"
end

---What an expression is, if it is the same wherever it comes from.
---@param node lumet.Node
---@return lumet.Kind
function Program:kind(node)
  if not self.known[node] then
    self.known[node] = "other" -- for whatever depends on itself
    local agreed
    for _, origin in ipairs(self:origins(node)) do
      local kind = origin == node and self:kind_at(node) or self:kind(origin)
      agreed = (agreed or kind) == kind and kind
        or IS_ARRAY[agreed] and IS_ARRAY[kind] and "tensor"
        or "other"
    end
    self.known[node] = agreed or "other"
  end
  return self.known[node]
end

---@param node lumet.Node
---@return lumet.Node made The table or function behind a variable, or behind lumet.metric(...).
local function unwrapped(node)
  local field = node.tag == "call" and node.callee.field
  if field == "metric" or field == "loss" then
    return node.arguments[1] and unwrapped(node.arguments[1]) or node
  end
  return node.variable and unwrapped(node.variable.values[1]) or node
end

---@param syntax lumet.Syntax
---@param is_script boolean? Whether what it returns is a metric.
function Program:add(syntax, is_script)
  local metric = is_script and syntax.chunk.returns[1] and unwrapped(syntax.chunk.returns[1])
  if metric and metric.tag == "function" then
    self.hooks[metric] = 1
  end
  for name, values in pairs(syntax.fields) do
    self.fields[name] = self.fields[name] or {}
    for _, value in ipairs(values) do
      table.insert(self.fields[name], value)
      self.hooks[value] = HOOKS[name] and value.holder and unwrapped(value.holder) == metric and 2
        or nil
    end
  end
  for _, call in ipairs(syntax.calls) do
    self.calls[#self.calls + 1] = call
  end
end

---@param own table<string, boolean>?
---@param is_open boolean?
---@return lumet.Program
return function(own, is_open)
  local program = { modules = {}, calls = {}, fields = {}, hooks = {}, known = {} }
  program.own, program.is_open = own or {}, is_open
  return setmetatable(program, Program)
end
