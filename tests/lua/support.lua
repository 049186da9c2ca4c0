-- What the specs share.
local assert = require("luassert")

local support = {}

local NAMED_NUMBERS = { NaN = 0 / 0, Infinity = math.huge, ["-Infinity"] = -math.huge }

-- A tensor as nested tables, and JSON's names for numbers as those numbers.
function support.plain(value)
  if type(value) == "userdata" then
    return value:detach():totable()
  elseif type(value) ~= "table" then
    return NAMED_NUMBERS[value] or value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = support.plain(item)
  end
  return copy
end

local function compare(expected, actual, tolerance, path)
  if type(expected) == "table" and type(actual) == "table" then
    for key in pairs(actual) do
      assert(expected[key] ~= nil, ("%s[%s] should not be there"):format(path, key))
    end
    for key, item in pairs(expected) do
      compare(item, actual[key], tolerance, ("%s[%s]"):format(path, key))
    end
    return
  end
  local close = expected == actual or (expected ~= expected and actual ~= actual)
  if not close and type(expected) == "number" and type(actual) == "number" then
    close = math.abs(actual - expected) <= tolerance * math.max(math.abs(expected), 0.01)
      and math.abs(expected) < math.huge
  end
  if not close then
    error(("%s is %s, not %s"):format(path, tostring(actual), tostring(expected)), 0)
  end
end

-- Numbers, tensors or tables agree to a relative tolerance, and NaN only with NaN.
function support.assert_close(expected, actual, tolerance, what)
  compare(support.plain(expected), support.plain(actual), tolerance or 1e-12, what or "the value")
end

-- `action` raises an error that holds each of the texts.
function support.assert_fails(action, ...)
  local ok, message = pcall(action)
  assert.is_false(ok, "it should have failed")
  for _, text in ipairs({ ... }) do
    assert(message:find(text, 1, true), ("'%s' is not in: %s"):format(text, message))
  end
end

-- The warnings that `action` gives.
function support.warnings(action)
  local core = require("lumet.core") -- not at the top, as the command line's specs do without it
  local warn, heard = core.warn, {}
  core.warn = function(message)
    heard[#heard + 1] = message
  end
  local ok, failure = pcall(action)
  core.warn = warn
  if not ok then
    error(failure, 0)
  end
  return heard
end

-- A runner for source text, loaded as a script named user.lua would be.
function support.load(source, options)
  return require("lumet.runtime.host").load_source(false, "user.lua" .. (options or ""), source)
end

return support
