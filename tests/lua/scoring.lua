-- Runs a stock metric on one batch.
local lumet = require("lumet")
local support = require("tests.lua.support")

local scoring = {}

-- The result, and all warnings as one text.
function scoring.score(name, y_true, y_pred, weight, extra)
  local result
  local warnings = support.warnings(function()
    local metric = lumet.new(name)
    metric:update(y_true, y_pred, weight, extra)
    result = metric:result()
  end)
  return result, table.concat(warnings, "\n")
end

function scoring.assert_undefined(reason, ...)
  local result, warnings = scoring.score(...)
  support.assert_close(0 / 0, result)
  assert(warnings:find(reason, 1, true), ("'%s' is not in: %s"):format(reason, warnings))
end

function scoring.assert_refused(text, name, y_true, y_pred, weight, extra)
  support.assert_fails(function()
    scoring.score(name, y_true, y_pred, weight, extra)
  end, text)
end

return scoring
