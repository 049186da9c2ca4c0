---What people type who come from NumPy, and how it is spelled here.
local columns = require("lumet.columns")
local core = require("lumet.core")
local parse = require("lumet.runtime.scripts.conditions.syntax")

local OPERAND = "([%a_][%w_.]*)"
local WORDS = {
  True = "true",
  False = "false",
  None = "nil",
  len = "#x",
  range = "lumet.arange(n), or for i = 0, n - 1 do",
  array = "lumet.tensor({ 1, 2, 3 })",
  median = "x:quantile(0.5)",
  df = "data",
}
local LIBRARIES = { np = true, numpy = true, torch = true, pd = true }

local habits = {}

---@param call string Such as "x.mean(axis=0)" or "np.sum(x, axis=1, keepdims=True)".
---@return string
local function respelled(call)
  call = call
    :gsub("%f[%w_]axis%s*=%s*", "")
    :gsub("%f[%w_]dim%s*=%s*", "")
    :gsub("keepdims?%s*=%s*True", "true")
  return (
    call
      :gsub("([%w_.)]-)(%.?)([%a_][%w_]*)%(", function(object, dot, name)
        if not core.methods[name] or object == "lumet" then
          return nil
        end
        return (LIBRARIES[object] or dot == "") and "lumet." .. name .. "("
          or object .. ":" .. name .. "("
      end)
      :gsub(":lumet%.", ":")
  )
end

---The first that matches some code that does not compile is its fix.
---@type { [1]: string, [2]: string|fun(...: string): string }[]
local MISSPELLINGS = {
  {
    "^%s*import%s",
    "there is nothing to import; the functions are in lumet, and help(lumet) lists them",
  },
  { "^%s*def%s+([%w_]+%b())", "write function %s ... end" },
  { "lambda%s+([%w_, ]+):%s*([^\n]*)", "write function(%s) return %s end" },
  {
    OPERAND .. "%s*([-+*/])=%s*([^\n]*)",
    function(name, operator, operand)
      operand = operand:find("^[%w_.]+%s*$") and operand or "(" .. operand .. ")"
      return ("Lua has no %s=; write %s = %s %s %s"):format(operator, name, name, operator, operand)
    end,
  },
  { OPERAND .. "%[%s*:%s*,%s*(%-?[%w_]+)%s*%]", "for a column, write %s:take(%s, 1)" },
  { OPERAND .. "%[%s*::%s*%-1%s*%]", "write %s:flip(0)" },
  {
    OPERAND .. "%[%s*(%-?[%w_]*)%s*:%s*(%-?[%w_]*)%s*%]",
    function(name, start, stop)
      start = start == "" and "0" or start
      return name == "data"
          and ("write data[lumet.arange(%s, %s)], or head(n) or tail(n)"):format(
            start,
            stop == "" and "#data" or stop
          )
        or ("write %s:slice(0, %s%s), where 0 is the axis"):format(
          name,
          start,
          stop == "" and "" or ", " .. stop
        )
    end,
  },
  { OPERAND .. "%[%s*(%-?[%w_]+)%s*,%s*(%-?[%w_]+)%s*%]", "write %s[%s][%s]" },
  {
    "^%s*(.*%f[%w_]axis%s*=.*)$",
    function(call)
      return "Lua has no named arguments; write " .. respelled(call)
    end,
  },
  {
    "^%s*([%w_]+%(.-),%s*([%a_]+%s*=[^=].*)%)%s*$",
    "Lua has no named arguments; write %s, { %s })",
  },
  { "[=(,]%s*%[([^][]*)%]", "a list is { %s }, and an array lumet.tensor({ ... })" },
  { "^%s*%[([^][]*)%]", "a list is { %s }, and an array lumet.tensor({ ... })" },
  { OPERAND .. "%s*@%s*" .. OPERAND, "write %s:matmul(%s)" },
}

---@param code string That does not compile.
---@return string? fix
function habits.fix_syntax(code)
  for _, rule in ipairs(MISSPELLINGS) do
    local first, second, third = code:match(rule[1])
    local fix = rule[2]
    if first then
      return type(fix) == "string" and fix:format(first, second, third) or fix(first, second, third)
    end
  end
end

---@param name string A global that nothing has set.
---@return string? fix If reading it should be an error.
function habits.fix_name(name)
  return WORDS[name] and "write " .. WORDS[name]
    or LIBRARIES[name] and "the functions are in lumet, and are methods too: lumet.mean(x), or x:mean()"
    or nil
end

---@param code string
---@param environment table
---@return string? fix If it has a dot where a tensor's method needs a colon.
function habits.fix_dot(code, environment)
  for object, name, arguments in code:gmatch("([%a_][%w_]*)%.([%a_][%w_]*)(%(?[^()]*%)?)") do
    if type(rawget(environment, object)) == "userdata" and core.methods[name] then
      return ("a method needs a colon: write %s:%s%s"):format(
        object,
        name,
        arguments:match("^%b()") or "()"
      )
    end
  end
end

---@param code string
---@param message string The error that running it gave.
---@param environment table
---@return string? fix
function habits.fix_error(code, message, environment)
  local name = message:match("a nil value %(global '([%w_]+)'%)")
    or code:match("^%s*([%a_][%w_]*)%s*$")
  local data = require("lumet.tools.repl.frames").parts(rawget(environment, "data"))
  if LIBRARIES[message:match("^nothing is named '(%a+)'")] and respelled(code) ~= code then
    return "write " .. respelled(code)
  elseif name and data and data.columns[name] then
    return "it is a column: write data." .. name
  elseif name and rawget(require("lumet"), name) then
    local arguments = code:match("%f[%w_]" .. name .. "(%b())") or "(x)"
    local object, rest = arguments:match("^%(%s*" .. OPERAND .. "%s*,?%s*([^()]-)%)$")
    local is_method = core.methods[name] and object and (rest == "" or arguments:find(","))
    return ("write %slumet.%s%s"):format(
      is_method and ("%s:%s(%s), or "):format(object, name, rest) or "",
      name,
      arguments
    )
  end
  return habits.fix_dot(code, environment)
end

---Stands for `==` and `~=`, which would quietly say that an array is not a number.
---@param method "eq"|"ne"
---@param left string The operands, as they were typed.
---@param right string
---@param a any
---@param b any
---@return boolean
function habits.compare(method, left, right, a, b)
  local function is_column(value)
    return type(value) == "userdata" or columns.is_one(value)
  end
  if not is_column(a) then
    a, b, left, right = b, a, right, left
  end
  if is_column(a) and (is_column(b) or type(b) == "number" or type(b) == "string") then
    local is_id = type(b) == "string" and columns.kind(a) == "numbers" and left:find("^y_%l+$")
    left = is_id and "data." .. left
      or left:gsub("%b()", ""):find("^[%w_.:]+$") and left
      or "(" .. left .. ")"
    error(
      ("`%s` gives one Lua boolean, not a mask\n  fix: write %s:%s(%s)"):format(
        method == "eq" and "==" or "~=",
        left,
        method,
        right
      ),
      0
    )
  end
  return (a == b) == (method == "eq")
end

---The same code, on the same lines, but that its comparisons call `...`, which is to be `habits.compare`.
---@param code string That compiles.
---@return string
function habits.guard_comparisons(code)
  local edits, pieces, at = {}, { "local compare_ = ...; " }, 1
  for _, test in ipairs(parse(code).tests) do
    local whole = test.use == "==" and test.whole
    if whole then
      local function typed(node)
        return (("%q"):format((code:sub(node.first, node.last):gsub("%s+", " "))))
      end
      local opening = ('compare_("%s", %s, %s, '):format(
        whole.operator == "==" and "eq" or "ne",
        typed(whole.left),
        typed(whole.right)
      )
      edits[#edits + 1] =
        { at = whole.left.first, order = -whole.right.last, text = opening, length = 0 }
      edits[#edits + 1] = {
        at = code:find(whole.operator, whole.left.last + 1, true),
        order = 1,
        text = ",",
        length = 2,
      }
      edits[#edits + 1] = { at = whole.right.last + 1, order = -math.huge, text = ")", length = 0 }
    end
  end
  table.sort(edits, function(a, b)
    return a.at < b.at or a.at == b.at and a.order < b.order
  end)
  for _, edit in ipairs(edits) do
    pieces[#pieces + 1], at = code:sub(at, edit.at - 1) .. edit.text, edit.at + edit.length
  end
  return table.concat(pieces) .. code:sub(at)
end

return habits
