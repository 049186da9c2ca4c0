---Groups, resamples and models each have their own `self`, but share a script's locals and globals.
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local rows = require("lumet.tools.evaluation.rows")

local TRIED_ROWS = 8

---Whether counting rows in one copy of a script changes the result of another.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@return boolean
local function is_shared(instance, inputs)
  local count = rows.count(inputs)
  local function blank()
    return instance:blank({ numbering = instance.labels.numbering, knows_axis = true })
  end
  local function feed(twin, positions)
    rows.feed(twin:alone(), rows.take(inputs, positions % count), "y_pred")
  end
  local first = blank()
  feed(first, core.iota(TRIED_ROWS, 0))
  local before = first:raw_result()
  local function has_changed()
    return differ.find(before, first:raw_result(), 0, 0) ~= nil
  end
  if has_changed() then -- it draws random numbers
    return false
  end
  local second = blank()
  local is_reset_too = has_changed()
  feed(second, count - 1 - core.iota(TRIED_ROWS + 1, 0))
  return is_reset_too or has_changed()
end

---Refuses a script that keeps its state outside `self`.
---@param instances lumet.Instance[]
---@param inputs lumet.Inputs Of the first batch.
return function(instances, inputs)
  for _, instance in ipairs(instances) do
    if not (instance.origin.is_stock or instance.mean) then
      local ok, found = errors.muted(core.attempt, is_shared, instance, inputs)
      if ok and found then
        local message =
          "%s keeps state outside self, which all groups, resamples and models would share; make it in reset, as in self.total = lumet.Sum()"
        core.fail(message:format(instance.name))
      end
    end
  end
end
