---`lumet test`: runs a spec, with the part of busted's language that a metric's tests need. So the
---spec that `lumet new` writes needs nothing installed, and runs under busted as well.
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local show = require("lumet.tools.repl.show")
local suggest = require("lumet.runtime.suggest")
local text = require("lumet.tools.report.text")

---Each says whether it holds, and what it expected.
---@type table<string, fun(...: any): any, string>
local ASSERTIONS = {
  equal = function(expected, found)
    return expected == found,
      ("%s, but found %s"):format(show.exactly(expected), show.exactly(found))
  end,
  same = function(expected, found)
    return not differ.find(expected, found, 0, 0),
      ("%s, but found %s"):format(show.exactly(expected), show.exactly(found))
  end,
  near = function(expected, found, tolerance)
    return math.abs(found - expected) <= tolerance,
      ("%s within %s, but found %s"):format(expected, tolerance, found)
  end,
  is_true = function(found)
    return found == true, "true, but found " .. show.exactly(found)
  end,
  is_false = function(found)
    return found == false, "false, but found " .. show.exactly(found)
  end,
  matches = function(pattern, found)
    return found:find(pattern), ("'%s' in '%s'"):format(pattern, found)
  end,
  has_error = function(action, message)
    local ok, failure = pcall(action)
    local is_right = not ok and (not message or tostring(failure):sub(-#message) == message)
    return is_right, ("an error, but found %s"):format(ok and "none" or failure)
  end,
}

local assertions = {}
assertions.are, assertions.is = assertions, assertions
for name, try in pairs(ASSERTIONS) do
  assertions[name] = function(...)
    local holds, expected = try(...)
    if not holds then
      error("expected " .. expected, 2)
    end
  end
end
setmetatable(assertions, {
  __call = function(_, ...)
    return assert(...)
  end,
  __index = function(_, name)
    local known = table.concat(suggest.names(ASSERTIONS), ", ")
    error(
      ("lumet test has no assert.%s, only %s; for more, run the spec with busted"):format(
        name,
        known
      ),
      2
    )
  end,
})

---@param path string
---@return boolean passed
return function(path)
  local names, preparations, counts = {}, {}, { passed = 0, failed = 0 }
  local function attempt(name, body, is_test)
    names[#names + 1] = tostring(name)
    local depth, held = #names, #preparations
    local ok, failure = pcall(function()
      for _, prepare in ipairs(is_test and preparations or {}) do
        prepare()
      end
      body()
    end)
    if is_test or not ok then
      local outcome = ok and "passed" or "failed"
      counts[outcome] = counts[outcome] + 1
      local why = ok and ""
        or ("\n" .. tostring(failure)):gsub("[^\n]+", text.plain):gsub("\n", "\n  ")
      console.write(text.plain(outcome .. ": " .. table.concat(names, " ")) .. why)
    end
    names[depth] = nil
    for i = #preparations, held + 1, -1 do
      preparations[i] = nil
    end
  end
  local environment = setmetatable({ assert = assertions }, { __index = _G })
  function environment.describe(name, body)
    attempt(name, body)
  end
  function environment.it(name, body)
    attempt(name, body, true)
  end
  function environment.before_each(prepare)
    preparations[#preparations + 1] = prepare
  end
  local chunk, failure = loadfile(path, "t", environment)
  assert(chunk or core.fail(failure --[[@as string]], "file"))()
  if counts.passed + counts.failed == 0 then
    core.fail(
      path .. " has no tests; give the spec, such as NAME_spec.lua, and not the script",
      "usage"
    )
  end
  console.write(("%d passed, %d failed"):format(counts.passed, counts.failed))
  return counts.failed == 0
end
