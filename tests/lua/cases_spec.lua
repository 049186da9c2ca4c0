local cases = require("tests.lua.cases")
local support = require("tests.lua.support")

local SMALL_BATCHES = { 5, 1 }

-- The part of a result that a case speaks of: a table may have more fields than it lists.
local function named_in(expected, actual)
  if type(expected) ~= "table" or type(actual) ~= "table" or expected[1] ~= nil then
    return actual
  end
  local part = {}
  for key, item in pairs(actual) do
    local name = tostring(key)
    part[name] = expected[name] and named_in(expected[name], item)
  end
  return part
end

-- The Lua patterns that a message must all match, from the regular expression of a case.
local function patterns_of(regex)
  local patterns = {}
  local rest = regex:gsub("^%(%?s%)", ""):gsub("\\", "%%"):gsub("%-", "%%-")
  rest = rest:gsub("%(%?=%.%*(.-[^%%])%)", function(lookahead)
    patterns[#patterns + 1] = lookahead
    return ""
  end)
  patterns[#patterns + 1] = rest
  return patterns
end

local function result_in_batches(case, inputs, size)
  local runner, rows = cases.runner(case), cases.rows(inputs)
  for start = 0, rows - 1, size do
    runner:update(cases.batch(inputs, start, start + size))
  end
  return runner:result()
end

local function derivatives(case, inputs)
  local y_true, y_pred, weight, extra = cases.batch(inputs)
  if case.hessian then
    return cases.runner(case):derive(y_true, y_pred, weight, extra, { hessian = true })
  end
  local loss, gradient = cases.runner(case):value_and_grad(y_true, y_pred, weight, extra)
  return { loss = loss, gradient = gradient }
end

local function assert_refused(case, action, ...)
  local ok, message = pcall(action, case, ...)
  assert.is_false(ok, "it should have been refused")
  for _, pattern in ipairs(patterns_of(case.error)) do
    assert(message:find(pattern), ("'%s' is not in: %s"):format(pattern, message))
  end
end

local function check_values(case, inputs)
  local sizes, is_one_batch = { cases.rows(inputs) }, case.one_batch
  for _, input in pairs(inputs) do
    is_one_batch = is_one_batch or cases.rows({ input }) < sizes[1] -- unequal lengths cannot be cut alike
  end
  for _, size in ipairs(is_one_batch and {} or SMALL_BATCHES) do
    sizes[#sizes + 1] = size
  end
  for _, size in ipairs(sizes) do
    if case.error then
      assert_refused(case, result_in_batches, inputs, size)
    else
      local result = named_in(case.expect, result_in_batches(case, inputs, size))
      local what = ("in batches of %d, the result"):format(size)
      support.assert_close(case.expect, result, case.tolerance, what)
    end
  end
end

local function check_derivatives(case, inputs)
  if case.error then
    return assert_refused(case, derivatives, inputs)
  end
  local expected = { loss = case.expect, gradient = case.gradient, hessian = case.hessian }
  local found = named_in(expected, derivatives(case, inputs))
  support.assert_close(expected, found, case.tolerance, "derived")
end

describe("reference case", function()
  for _, case in ipairs(cases.all()) do
    it(("%s %s"):format(case.id, case.metric or case.about), function()
      local inputs, is_derived = cases.inputs(case), case.gradient or case.hessian
      support.warnings(function()
        if not (is_derived and case.error) then
          check_values(case, inputs)
        end
        if is_derived then
          check_derivatives(case, inputs)
        end
      end)
    end)
  end
end)
