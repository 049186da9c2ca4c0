---What an evaluation is asked for.
local Key = require("lumet.tools.evaluation.keys")
local core = require("lumet.core")

---@class lumet.Plan
---@field by (string|string[])? The keys whose values name the groups to report.
---@field baseline (string|string[])? The inputs that hold other models' predictions.
---@field ci number? The interval's level, such as 0.95.
---@field resample string? The input whose groups are drawn whole. By default `query`, or else rows.
---@field resamples integer
---@field seed integer
---@field worst integer? How many of the worst rows to give.
---@field keys lumet.Key[] `by`, parsed.
---@field baselines string[] `baseline`, as a list.
---@field has_quantiles boolean? Whether the groups are only known once all rows have come.

local plans = {
  SETTINGS = { "baseline", "by", "ci", "resample", "resamples", "seed", "worst" },
  MOST_RESAMPLES = 1000000,
}

local MOST_WORST = 100000

---@param value any
---@param least integer
---@param most integer
---@return boolean
local function is_whole(value, least, most)
  return type(value) == "number" and value % 1 == 0 and value >= least and value <= most
end

---@param names (string|string[])?
---@param setting string
---@return string[]
local function listed(names, setting)
  local list, seen = type(names) == "table" and names or { names }, {}
  for _, name in ipairs(list) do
    if type(name) ~= "string" then
      core.fail(setting .. " takes a column, or the names of inputs", "usage")
    elseif seen[name] then
      core.fail(("'%s' is given twice for %s"):format(name, setting), "usage")
    end
    seen[name] = true
  end
  return list
end

---@param given table The settings.
---@return lumet.Plan
function plans.of(given)
  local plan = { resamples = 1000, seed = 0, keys = {} }
  for _, name in ipairs(plans.SETTINGS) do
    plan[name] = given[name] or plan[name]
  end
  local fault = plan.ci ~= nil
      and not (type(plan.ci) == "number" and plan.ci > 0 and plan.ci < 1)
      and "ci must be between 0 and 1, as in 0.95"
    or not is_whole(plan.resamples, 2, plans.MOST_RESAMPLES) and "resamples must be from 2 to a million"
    or not is_whole(plan.seed, 0, 2 ^ 32) and "the seed must be a whole number from 0 to 2^32"
    or plan.resample and not plan.ci and "resampling groups needs an interval; give ci"
    or not is_whole(plan.worst or 1, 1, MOST_WORST)
      and "worst must be a number of rows, from 1 to 100000"
  if fault then
    core.fail(fault, "usage")
  end
  plan.baselines = listed(plan.baseline, "baseline")
  for _, name in ipairs(plan.baselines) do
    if name == "y_pred" then
      local message = "the baseline y_pred is the model itself; give the other one another name"
      core.fail(message, "usage")
    end
  end
  for i, name in ipairs(listed(plan.by, "by")) do
    plan.keys[i] = Key.new(name)
    plan.has_quantiles = plan.has_quantiles or plan.keys[i].quantiles ~= nil
  end
  return plan
end

return plans
