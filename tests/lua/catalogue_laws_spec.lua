-- Every stock metric obeys the laws of `lumet check`, with each set of options that a case has.
local cases = require("tests.lua.cases")
local core = require("lumet.core")
local lumet = require("lumet")

local function is_usable(case, inputs)
  return not case.error and cases.rows(inputs) > 2 and not tostring(case.expect):find("^[NI-]%a")
end

local largest, names = {}, {}
for _, case in ipairs(cases.all()) do
  local inputs = case.metric and not case.error and cases.inputs(case)
  if inputs and is_usable(case, inputs) then
    names[#names + 1] = not largest[case.metric] and case.metric or nil
    if not largest[case.metric] or cases.rows(inputs) > cases.rows(largest[case.metric]) then
      largest[case.metric] = inputs
    end
  end
end

-- A short form that keeps nothing in `self` has only its mean, which cannot grow.
local function has_state(name)
  local instance = lumet.new(name).instances[1]
  return not instance.mean or next(instance.state) ~= nil
end

describe("the laws hold for", function()
  local timed = {}
  for _, name in ipairs(names) do
    local stock = name:match("^[%w_]+")
    local skip = { (timed[stock] or not has_state(name)) and "growth" or nil }
    skip[#skip + 1] = timed[stock] and "lowering" or nil
    local settings = { skip = skip }
    timed[stock] = true
    settings.y_true, settings.y_pred, settings.weight, settings.extra = cases.batch(largest[name])
    it(name, function()
      assert(lumet.check(name, settings))
    end)
  end

  for _, path in ipairs(core.stock_names()) do
    local stock = path:match("[%w_]+$")
    if not timed[stock] or path:find("^text/") or path:find("^detection/") then
      it(stock .. " on made-up rows", function()
        assert(lumet.check(stock))
      end)
    end
  end
end)
