---Parses Lua source, which is known to compile. It keeps what is needed to judge conditions: each
---expression whose truth is asked for, and what each variable and field is given.
local tokens = require("lumet.runtime.scripts.conditions.tokens")

---An expression. Its `tag` says which other fields it has:
---
--- - "constant": `text`; "table" and "unknown": none
--- - "name": `name`, and for a local its `variable`, whose values from `since` on may reach here
--- - "index": `object`, and `field` if the key is text
--- - "call": `callee` and `arguments`; with a `method`, the callee is the receiver
--- - "function": `returns`, `last_line`, the function that it is `within`, and if it is
---   stored in a field, that table as its `holder`
--- - "operation": `operator`, `right`, and unless it is unary `left`
--- - "argument": what the function `owner` gets at `position`
--- - "item": what ipairs or pairs gives of `object`
---@class lumet.Node
---@field tag string
---@field first integer Its place in the source, with `last` and `line`.
---@field last integer
---@field line integer
---@field [string] any

---@class lumet.Variable
---@field values lumet.Node[] All that it is given, in the order of the source.
---@field since integer The first of those that has not been overwritten for certain.
---@field scope table

---@class lumet.Test
---@field node lumet.Node
---@field use string A keyword, "assert", or "==" for either comparison.
---@field whole lumet.Node? The operation or call in which it stands.
---@field within lumet.Node The function around it.

---@class lumet.Syntax
---@field chunk lumet.Node The whole source, as a function.
---@field tests lumet.Test[]
---@field calls lumet.Node[]
---@field functions lumet.Node[]
---@field names lumet.Node[]
---@field fields table<string, lumet.Node[]> What fields and globals are given, by name.

---@class lumet.Parser: lumet.Syntax
---@field next fun(): lumet.Token
---@field token lumet.Token
---@field ahead lumet.Token
---@field last integer Where the token before ended.
---@field scope table<string, lumet.Variable>
---@field within lumet.Node
local Parser = {}
Parser.__index = Parser

local NIL, UNKNOWN = { tag = "constant", text = "nil" }, { tag = "unknown" }
local CONSTANTS =
  { number = true, string = true, ["nil"] = true, ["true"] = true, ["false"] = true }
local BLOCK_ENDS =
  { ["end"] = true, ["else"] = true, ["elseif"] = true, ["until"] = true, ["<eof>"] = true }

local PRECEDENCE, UNARY, POWER = {}, 11, 12
for level, operators in ipairs({
  "or",
  "and",
  "< > <= >= ~= ==",
  "|",
  "~",
  "&",
  "<< >>",
  "..",
  "+ -",
  "* / // %",
  "",
  "^",
}) do
  for operator in operators:gmatch("%S+") do
    PRECEDENCE[operator] = level
  end
end

---@return lumet.Token passed
function Parser:advance()
  local token = self.token
  self.last, self.token, self.ahead = token.last, self.ahead, self.next()
  return token
end

---@param kind string
---@return lumet.Token|false
function Parser:accept(kind)
  return self.token.kind == kind and self:advance()
end

---@param node table
---@param start lumet.Token|lumet.Node
---@return lumet.Node
function Parser:placed(node, start)
  node.first, node.line, node.last = start.first, start.line, self.last
  return node
end

---@param node lumet.Node
---@param use string
---@param whole lumet.Node?
function Parser:test(node, use, whole)
  self.tests[#self.tests + 1] = { node = node, use = use, whole = whole, within = self.within }
end

---@return table outer The scope to go back to.
function Parser:open_scope()
  local outer = self.scope
  self.scope = setmetatable({}, { __index = outer })
  return outer
end

---@param name string
---@param value table A node, which need have no place.
---@return lumet.Variable
function Parser:declare(name, value)
  self.scope[name] = { values = { value }, since = 1, scope = self.scope }
  return self.scope[name]
end

---@param name string
---@param value lumet.Node
---@param holder lumet.Node?
function Parser:set_field(name, value, holder)
  self.fields[name] = self.fields[name] or {}
  table.insert(self.fields[name], value)
  value.holder = value.tag == "function" and holder or nil
end

---@return lumet.Node[]
function Parser:expressions()
  local list = {}
  repeat
    list[#list + 1] = self:expression(0)
  until not self:accept(",")
  return list
end

---@param start lumet.Token
---@param has_self boolean?
---@return lumet.Node
function Parser:function_body(start, has_self)
  local node = { tag = "function", returns = {}, within = self.within }
  local outer, position = self:open_scope(), has_self and 1 or 0
  if has_self then
    self:declare("self", { tag = "table" })
  end
  repeat
    local token = self:advance()
    if token.kind == "name" then
      position = position + 1
      self:declare(token.text, { tag = "argument", owner = node, position = position })
    end
  until token.kind == ")" or token.kind == "<eof>"
  self.within = node
  if not select(2, self:statements()) then
    table.insert(node.returns, NIL)
  end
  self.scope, self.within, node.last_line = outer, node.within, self:advance().line
  self.functions[#self.functions + 1] = node
  return self:placed(node, start)
end

---@return lumet.Node
function Parser:constructor()
  local start, node = self:advance(), { tag = "table" }
  while not self:accept("}") do
    local name = self.token.kind == "name" and self.ahead.kind == "=" and self:advance().text or nil
    if self:accept("[") then
      name = self:key()
    end
    self:accept("=")
    local value = self:expression(0)
    if name then
      self:set_field(name, value, node)
    end
    local _ = self:accept(",") or self:accept(";")
  end
  return self:placed(node, start)
end

---What follows "[".
---@return string? field If the key is text.
function Parser:key()
  local key = self:expression(0)
  self:advance()
  return key.tag == "constant" and key.text:match("^[\"'](.*).$") or nil
end

---@param callee lumet.Node
---@param method string?
---@return lumet.Node
function Parser:call(callee, method)
  local arguments
  if self:accept("(") then
    arguments = self.token.kind == ")" and {} or self:expressions()
    self:advance()
  else
    arguments = { self:simple() }
  end
  local node = { tag = "call", callee = callee, method = method, arguments = arguments }
  self.calls[#self.calls + 1] = self:placed(node, callee)
  if not method and callee.tag == "name" and callee.name == "assert" and arguments[1] then
    self:test(arguments[1], "assert", node)
  end
  return node
end

---@return lumet.Node
function Parser:name()
  local token = self:advance()
  local variable = self.scope[token.text]
  local since = variable and variable.since
  local node = { tag = "name", name = token.text, variable = variable, since = since }
  self.names[#self.names + 1] = self:placed(node, token)
  return node
end

---@return lumet.Node
function Parser:suffixed()
  local opening = self:accept("(")
  local node = opening and self:expression(0) or self:name()
  if opening then
    self:advance()
    self:placed(node, opening)
  end
  while true do
    local kind = self.token.kind
    if self:accept(".") then
      node = self:placed({ tag = "index", object = node, field = self:advance().text }, node)
    elseif self:accept("[") then
      node = self:placed({ tag = "index", object = node, field = self:key() }, node)
    elseif self:accept(":") then
      node = self:call(node, self:advance().text)
    elseif kind == "(" or kind == "{" or kind == "string" then
      node = self:call(node)
    else
      return node
    end
  end
end

---@return lumet.Node
function Parser:simple()
  local token = self.token
  if CONSTANTS[token.kind] then
    return self:placed({ tag = "constant", text = self:advance().text }, token)
  elseif self:accept("...") then
    return self:placed({ tag = "unknown" }, token)
  elseif self:accept("function") then
    return self:function_body(token)
  end
  assert(token.kind ~= "<eof>", "the source ends too soon")
  return token.kind == "{" and self:constructor() or self:suffixed()
end

---@param operator string
---@param left lumet.Node?
---@param right lumet.Node
---@param start lumet.Token|lumet.Node
---@return lumet.Node
function Parser:operation(operator, left, right, start)
  local node =
    self:placed({ tag = "operation", operator = operator, left = left, right = right }, start)
  if operator == "and" or operator == "or" or operator == "not" then
    self:test(left or right, operator, node)
  elseif left and (operator == "==" or operator == "~=") then
    self:test(left.tag == "constant" and right or left, "==", node)
  end
  if left and operator == "or" then
    left.has_default = true
  end
  return node
end

---@param floor integer Only operators of a higher precedence are taken.
---@return lumet.Node
function Parser:expression(floor)
  local unary = self:accept("not") or self:accept("-") or self:accept("#") or self:accept("~")
  local node = unary and self:operation(unary.kind, nil, self:expression(UNARY), unary)
    or self:simple()
  while (PRECEDENCE[self.token.kind] or 0) > floor do
    local operator = self:advance().kind
    node = self:operation(
      operator,
      node,
      self:expression(math.min(PRECEDENCE[operator], POWER - 1)),
      node
    )
  end
  return node
end

---The value that a list gives at a position. A call at its end may give any number.
---@param values lumet.Node[]
---@param position integer
---@return lumet.Node
local function value_at(values, position)
  local last = values[#values]
  return values[position]
    or last and (last.tag == "call" or last.tag == "unknown") and UNKNOWN
    or NIL
end

---The variables that a statement is certain to set, each with the first value that it may give it.
---@alias lumet.Overwritten table<lumet.Variable, integer>

---@param targets lumet.Node[]
---@param values lumet.Node[]
---@return lumet.Overwritten
function Parser:assign(targets, values)
  local overwritten = {}
  for position, target in ipairs(targets) do
    local variable, field = target.variable, target.field or target.name
    if variable then
      table.insert(variable.values, value_at(values, position))
      overwritten[variable] = #variable.values
    elseif field then
      self:set_field(field, value_at(values, position), target.object)
    end
  end
  return overwritten
end

---@return string[]
function Parser:new_names()
  local names = {}
  repeat
    names[#names + 1] = self:advance().text
    if self:accept("<") then -- as in <const>
      self:advance()
      self:advance()
    end
  until not self:accept(",")
  return names
end

---Statements by their first token, which has been passed. Each may give what `statements` does.
---@type table<string, fun(self: lumet.Parser, token: lumet.Token): lumet.Overwritten?, boolean?>
local STATEMENTS = {}

STATEMENTS["if"] = function(self, token)
  local overwritten, has_else
  local returns = true
  repeat
    has_else = token.kind == "else"
    if not has_else then
      self:test(self:expression(0), "if")
      self:advance()
    end
    local by_branch, branch_returns = self:block()
    overwritten, returns = overwritten or by_branch, returns and branch_returns
    for variable in pairs(overwritten) do
      overwritten[variable] = by_branch[variable] and overwritten[variable]
    end
    token = self:advance()
  until token.kind == "end" or token.kind == "<eof>"
  return has_else and overwritten or nil, has_else and returns
end

STATEMENTS["while"] = function(self)
  self:test(self:expression(0), "if")
end

STATEMENTS["do"] = function(self)
  self:block()
  self:advance()
end

STATEMENTS["repeat"] = function(self)
  local outer = self:open_scope()
  self:statements()
  self:advance()
  self:test(self:expression(0), "if")
  self.scope = outer
end

STATEMENTS["for"] = function(self)
  local names = self:new_names()
  self:advance()
  local over, outer = self:expressions()[1], self:open_scope()
  local is_list = over.tag == "call"
    and (over.callee.name or ""):find("^i?pairs$")
    and over.arguments[1]
  local item = is_list and { tag = "item", object = is_list }
    or over.method == "rows" and { tag = "index", object = over.callee }
  for position, name in ipairs(names) do
    self:declare(name, position == 2 and item or UNKNOWN)
  end
  STATEMENTS["do"](self, self:advance())
  self.scope = outer
end

STATEMENTS["function"] = function(self, token)
  local target, has_self = self:name(), false
  while self.token.kind == "." or self.token.kind == ":" do
    has_self = self:advance().kind == ":"
    target = self:placed({ tag = "index", object = target, field = self:advance().text }, token)
  end
  return self:assign({ target }, { self:function_body(token, has_self) })
end

STATEMENTS["local"] = function(self, token)
  if self:accept("function") then
    local values = self:declare(self:advance().text, UNKNOWN).values
    values[1] = self:function_body(token)
    return
  end
  local names = self:new_names()
  local values = self:accept("=") and self:expressions() or {}
  for position, name in ipairs(names) do
    self:declare(name, value_at(values, position))
  end
end

STATEMENTS["return"] = function(self)
  local is_bare = BLOCK_ENDS[self.token.kind] or self.token.kind == ";"
  table.insert(self.within.returns, is_bare and NIL or self:expressions()[1])
  self:accept(";")
  return nil, true
end

STATEMENTS["::"] = function(self)
  self:advance()
  self:advance()
end

STATEMENTS["break"] = function() end
STATEMENTS[";"] = function() end

---@return lumet.Overwritten?
---@return boolean? returns
function Parser:statement()
  local kind = self.token.kind
  if STATEMENTS[kind] then
    return STATEMENTS[kind](self, self:advance())
  elseif self.token.text == "goto" and self.ahead.kind == "name" then
    return STATEMENTS["::"](self, self.token)
  end
  local targets = self:expressions()
  return self:accept("=") and self:assign(targets, self:expressions()) or nil
end

---@return lumet.Overwritten
---@return boolean returns Whether every way through them ends in `return`.
function Parser:statements()
  local overwritten, returns = {}, false ---@type lumet.Overwritten, boolean?
  while not BLOCK_ENDS[self.token.kind] do
    local by_statement
    by_statement, returns = self:statement()
    for variable, since in pairs(by_statement or {}) do
      overwritten[variable] = since
      variable.since = variable.scope == self.scope and since or variable.since
    end
  end
  return overwritten, returns or false
end

---@return lumet.Overwritten
---@return boolean returns
function Parser:block()
  local outer = self:open_scope()
  local overwritten, returns = self:statements()
  self.scope = outer
  return overwritten, returns
end

---@param source string
---@return lumet.Syntax
return function(source)
  local next_token, chunk = tokens(source), { tag = "function", returns = {} }
  local parser = { next = next_token, token = next_token(), ahead = next_token(), scope = {} }
  parser.chunk, parser.within = chunk, chunk
  parser.tests, parser.calls, parser.functions, parser.fields, parser.names = {}, {}, {}, {}, {}
  setmetatable(parser, Parser):statements()
  return parser
end
