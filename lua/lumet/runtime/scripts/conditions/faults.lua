---Finds the conditions that Lua would always take for true, and says what to write in their place.

---@class lumet.Fault
---@field node lumet.Node
---@field kind lumet.Kind
---@field test lumet.Test

local IS_VALUE = { mask = true, tensor = true, flag = true, element = true, number = true }
local LONGEST_QUOTE = 60

---@param node lumet.Node?
---@param subject lumet.Node A name or a field.
---@return boolean
local function mentions(node, subject)
  if not node or (node.name or node.field) == (subject.name or subject.field or false) then
    return node ~= nil
  end
  for _, argument in ipairs(node.arguments or {}) do
    if mentions(argument, subject) then
      return true
    end
  end
  return mentions(node.object or node.callee or node.left, subject) or mentions(node.right, subject)
end

---A use that means the same whether or not 0 is taken for false, or that is plainly a test for nil.
---@param kind lumet.Kind
---@param test lumet.Test
---@return boolean
local function is_harmless(kind, test)
  local passes_on = test.use == "or" or test.use == "assert"
  return test.use == "or" and test.whole.right.text == "0"
    or passes_on and (kind == "tensor" or kind == "element")
end

---Whether `a and b` or `a or b` joins two masks, and does not just see whether the first is there.
---@param program lumet.Program
---@param test lumet.Test
---@return boolean
local function joins_masks(program, test)
  local whole = test.whole
  if not (whole and whole.left == test.node and program:kind(whole.right) == "mask") then
    return false
  end
  return test.use == "and" and not whole.has_default
    or test.use == "or" and whole.right.tag == "name"
end

---The same as `kind`, for a value that has been through variables, fields or the script's functions.
---There, whatever may be nil is rightly tested.
---@param program lumet.Program
---@param node lumet.Node
---@param test lumet.Test
---@return lumet.Kind?
local function kind_from_afar(program, node, test)
  local origins, kind = program:origins(node), program:kind(node)
  local is_guard = test.use == "and" and mentions(test.whole.right, node)
  for _, origin in ipairs(is_guard and {} or origins) do
    if program:kind(origin) == "flag" then
      return "flag"
    end
  end
  if kind == "mask" then
    return not is_guard and (not origins.may_lack or joins_masks(program, test)) and kind or nil
  end
  return (kind == "number" or kind == "element") and not origins.may_lack and kind or nil
end

---`x:any() == true` and `y_true == 0` are never so.
---@param program lumet.Program
---@param test lumet.Test
---@param kind lumet.Kind
---@return boolean
local function is_never_equal(program, test, kind)
  local node, whole = test.node, test.whole ---@cast whole -?
  local other = (node == whole.left and whole.right or whole.left).text or ""
  if other == "true" or other == "false" then
    return IS_VALUE[kind] or false
  end
  local is_array = kind == "input"
    or kind == "mask"
      and node.method
      and not node.method:find("^a[nl][yl]$")
      and program:kind(node.callee) == "input"
  return is_array and (tonumber(other) or other:find("^[\"']")) ~= nil or false
end

---@param program lumet.Program
---@param node lumet.Node
---@param test lumet.Test
---@param thorough boolean?
---@param found lumet.Fault[]
local function judge(program, node, test, thorough, found)
  if node.operator == "and" or node.operator == "or" then
    -- Its left side is a test of its own. In `a and b or c`, b is a value that is chosen.
    local is_passed = test.use == "==" or test.use == "or" and node.operator == "and"
    local is_chosen = node.operator == "or" and test.use ~= "or" and node.left.operator == "and"
    if is_chosen and not is_passed then
      judge(program, node.left.right, test, thorough, found)
    end
    return is_passed or judge(program, node.right, test, thorough, found)
  end
  local kind = program:kind(node) ---@type lumet.Kind?
  local origins = program:origins(node)
  local is_direct = origins[1] == node or kind == "input" and not origins.may_lack
  if test.use == "==" then
    kind = (is_direct or thorough and not origins.may_lack)
        and is_never_equal(program, test, kind or "other")
        and kind
      or nil
  else
    kind = is_direct and IS_VALUE[kind] and kind
      or not is_direct and thorough and kind_from_afar(program, node, test)
      or nil
  end
  if kind and not is_harmless(kind, test) then
    found[#found + 1] = { node = node, kind = kind, test = test }
  end
end

local FOR_MASKS = {
  ["and"] = "to combine masks, write $x:logical_and($y); to choose by one, lumet.where(mask, a, b)",
  ["or"] = "to combine masks, write $x:logical_or($y)",
  ["not"] = "to invert a mask, write $x:logical_not(); to ask whether none is set, $x:any() == 0",
  ["assert"] = 'write lumet.expect($x, "what is wrong"), which also names the row',
  ["if"] = "to ask about the whole batch, write $x:any() == 1 or $x:all() == 1; to choose for each element, lumet.where(mask, a, b)",
  ["=="] = "to compare elements, write $x:eq($y) or $x:ne($y); to ask about the whole batch, add :any() == 1 or :all() == 1",
}

---@param fault lumet.Fault
---@return string cause
---@return string fix
local function wording(fault)
  local kind, use = fault.kind, fault.test.use
  local is_array = kind == "mask" or kind == "tensor" or kind == "input"
  local what = kind == "flag" and "0 or 1"
    or is_array and (kind == "mask" and "a mask" or "a tensor")
    or "a number"
  local cause = use == "==" and ("$x is %s, so it never equals $y"):format(what)
    or ("$x is %s, and Lua takes every %s for true"):format(
      what,
      is_array and "tensor" or "number, even 0,"
    )
  if is_array then
    return cause, FOR_MASKS[use]
  elseif use == "not" then
    return cause, "in place of `not`, write $x == 0"
  end
  return cause,
    kind == "flag" and "write $x == 1, or for the opposite == 0" or "compare it, as in $x ~= 0"
end

---@param fault lumet.Fault
---@param script lumet.Script The source that it is in.
---@return string
local function describe(fault, script)
  local node, whole = fault.node, fault.test.whole or {}
  local function quote(part, otherwise)
    local text = part and script.source:sub(part.first, part.last):gsub("%s+", " ")
    local is_bare = part == node and node.tag == "operation" and not text:find("^%b()$")
    return text and #text <= LONGEST_QUOTE and (is_bare and "(" .. text .. ")" or text) or otherwise
  end
  local names = {
    x = quote(node, "(...)"),
    y = quote(node == whole.right and whole.left or whole.right, "..."),
  }
  local cause, fix = wording(fault)
  return ("%s:%d: %s"):format(
    script.name,
    node.line,
    (("%s\n  fix: %s"):format(cause, fix):gsub("%$(%a)", names))
  )
end

local faults = {}

---@param program lumet.Program
---@param syntax { tests: lumet.Test[] } Of one of its sources.
---@param script lumet.Script That source.
---@param thorough boolean? Whether to follow values through variables.
---@return string[] messages In the order of the source.
function faults.list(program, syntax, script, thorough)
  local found, messages = {}, {}
  for _, test in ipairs(syntax.tests) do
    judge(program, test.node, test, thorough, found)
  end
  table.sort(found, function(a, b)
    return a.node.first < b.node.first
  end)
  for i, fault in ipairs(found) do
    messages[i] = describe(fault, script)
  end
  return messages
end

return faults
