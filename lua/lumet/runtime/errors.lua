---Adds the fix to those of Lua's own errors that come from treating tensors as other things.
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local suggest = require("lumet.runtime.suggest")

local errors = {}

local COMPARING = "`==` and `~=` give one Lua boolean, not a mask: write x:eq(0) or x:ne(0)"
local ORDERING = "to compare elements, write x:lt(0) or x:gt(0); for one number, x:item() < 0"
local TENSOR = core.wrap and "userdata" or "lumet%.%a+" -- as LuaJIT and Lua 5.4 call one
local FLAGS = { y_true = "--true", y_pred = "--pred", weight = "--weight" }

---How to give an input that is absent.
---@param name string
---@return string
function errors.absent(name)
  local advice = hints.either("name it with " .. FLAGS[name], "pass it to update")
  return ("%s was not given: %s"):format(name, advice)
end

---@return string
function errors.how_to_trust()
  return hints.either("--trusted", "the setting `trusted`")
end

---@param kind string
---@param name string
---@return string?
local function advise_on_nil(kind, name)
  if
    kind == "global"
    and (
      name == "io"
      or name == "os"
      or name == "debug"
      or name == "package"
      or name == "dofile"
      or name == "loadfile"
    )
  then
    return ("scripts cannot use %s unless they are trusted (%s)"):format(
      name,
      errors.how_to_trust()
    )
  elseif kind == "global" and name == "lumet" then
    return 'start the script with: local lumet = require("lumet")'
  elseif kind == "global" then
    return ("nothing is named '%s' here; check its spelling"):format(name)
  elseif kind == "local" and FLAGS[name] then
    return errors.absent(name)
  elseif kind == "field" then
    return ("make self.%s in reset; or, if it is an extra input, %s"):format(
      name,
      hints.input(name)
    )
  end
end

---@type { [1]: string, [2]: string|fun(...: string): string? }[]
local ADVICE = {
  { "attempt to index a boolean value", COMPARING },
  { "attempt to perform arithmetic on a boolean value", COMPARING },
  {
    "attempt to index a number value",
    "a reduction over all axes, or one element, is a plain number and has no methods: write lumet.sqrt(x:sum()), not x:sum():sqrt()",
  },
  {
    "bad argument #%d to '([%w_.]+)' %(number expected, got " .. TENSOR .. "%)",
    function(name)
      name = name:gsub("^math%.", "")
      if core.methods[name] then
        return ("math.%s takes a plain number: write x:%s() or lumet.%s(x)"):format(
          name,
          name,
          name
        )
      end
      return "that takes a plain number: read one with x:item() or x[i]"
    end,
  },
  {
    "%(table expected, got " .. TENSOR .. "%)",
    "that takes a Lua table: make one with x:totable()",
  },
  {
    "in '(m[ai][xn])': the axis must be a whole number, not a tensor",
    function(name)
      return ("%s reduces one tensor; to compare two, write a:%simum(b)"):format(name, name)
    end,
  },
  { "attempt to compare userdata with number", ORDERING },
  { "attempt to compare number with userdata", ORDERING },
  {
    "attempt to call a nil value %(field '([%w_]+)'%)",
    function(name)
      local nearest = suggest.nearest(name, suggest.names(package.loaded["lumet.init"]))
      return nearest and ("did you mean lumet.%s?"):format(nearest) or "check the function's name"
    end,
  },
  {
    "attempt to [%a ]+ a function value",
    "a method needs a colon and parentheses, as in x:shape() or self.total:value()",
  },
  { "a nil value %((%a+) '([%w_]+)'%)", advise_on_nil },
}

---@param message string
---@return string? advice from the first rule that matches and has some
local function advice_on(message)
  for _, rule in ipairs(ADVICE) do
    local pattern, advice = rule[1], rule[2]
    local first, second = message:match(pattern)
    if first then
      if type(advice) == "string" then
        return advice
      end
      local worded = advice(first, second)
      if worded then
        return worded
      end
    end
  end
end

---@param failure any
---@return string
local function explained(failure)
  local message = tostring(failure)
  if type(failure) ~= "string" then
    return core.place() .. message
  elseif message:find("\n  fix: ", 1, true) then
    return message
  end
  local advice = advice_on(message)
  return advice and ("%s\n  fix: %s"):format(message, advice) or message
end

core.set_helper("explain_error", function(failure)
  local message, console = explained(failure), package.loaded["lumet.runtime.console"]
  if console and console.debugs then
    require("lumet.tools.repl.breakpoint").after_error(message)
  end
  return message
end)

---Calls a script's function, within the limits, so that its errors are explained.
errors.call = core.call_script

---Calls a function with messages dropped.
---@param action function
---@param ... any
---@return any
---@return any
function errors.muted(action, ...)
  local was_muted = core.mute(true)
  local ok, first, second = pcall(action, ...)
  core.mute(was_muted)
  if not ok then
    error(first, 0)
  end
  return first, second
end

---Runs a diagnosis of a batch that has been counted. If a lack of memory failed the call now, the
---host would take the batch for lost and feed it twice.
---@param diagnose function
---@param ... any
function errors.if_memory_allows(diagnose, ...)
  local had_memory, ok, failure = pcall(core.attempt, diagnose, ...)
  if had_memory and not ok then
    error(failure, 0)
  end
end

---@param message string From `load`.
---@param name string
---@return string
function errors.syntax(message, name)
  if message == "not enough memory" then
    return message
  elseif not message:find(":%d+:") then
    return ("%s: %s\n  fix: give Lua source, saved as UTF-8 text"):format(name, message)
  end
  local advice = message:find("near '!'$") and "Lua writes `!=` as `~=`; for tensors, x:ne(y)"
    or message:find("near '%*'$") and "Lua writes `**` as `^`"
    or message:find("near '[&|]'$")
      and "to combine masks, write a:logical_and(b) or a:logical_or(b)"
  return advice and ("%s\n  fix: %s"):format(message, advice) or message
end

return errors
