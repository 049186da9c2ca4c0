---The law that the result is a number. NaN equals NaN in all the others, so they cannot tell.
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local report = require("lumet.check.report")
local suggest = require("lumet.runtime.suggest")

local ops = core.methods

---The parts of a result in which no number is finite, by their paths.
---@param result any
---@param path string
---@param found table<string, any>
---@return table<string, any> found
---@return boolean is_all Whether that is the whole of it.
local function spoilt_parts(result, path, found)
  if type(result) ~= "table" then
    local is_spoilt = ops.size(result) > 0 and ops.any(ops.isfinite(result)) == 0
    found[path] = is_spoilt and result or nil
    return found, is_spoilt
  end
  local is_all = next(result) ~= nil
  for key, field in pairs(result) do
    is_all = select(2, spoilt_parts(field, path .. differ.field(key), found)) and is_all
  end
  return found, is_all
end

---The first warning that the script gives on these rows, which says where a NaN came from.
---@param subject lumet.Subject
---@param rows lumet.Rows
---@return string?
local function warning_on(subject, rows)
  local warn, heard, collection = core.warn, nil, subject.new()
  rawset(core, "warn", function(message)
    heard = heard or message
  end)
  rawset(collection.instances[1], "warn_once", function(_, topic, message)
    heard = heard or topic:find("^nan") and message or nil
  end)
  pcall(function()
    rows:feed(collection):result()
  end)
  rawset(core, "warn", warn)
  return heard
end

---@type lumet.Law
return {
  name = "finite",
  claim = "the result is a number",
  fix = "look for the log or root of a negative number, a division by 0, or an accumulator that nothing is added to. If the script needs other data, have it refuse this with lumet.expect",
  whole = true,
  remark = function(subject, rows)
    return report.brief(subject.result_of(rows))
  end,
  test = function(subject, rows)
    local result = subject.result_of(rows)
    local spoilt, is_all = spoilt_parts(result, "", {})
    local is_nan, others = is_all, 0
    for _, part in pairs(spoilt) do
      is_nan = is_nan and ops.all(ops.isnan(part)) == 1
    end
    -- Infinity, or one field that is NaN, may be right for these rows, though not for all.
    for other in next(spoilt) and not is_nan and subject.other_results() or function() end do
      local also = spoilt_parts(other, "", {})
      others = others + 1
      for path in pairs(spoilt) do
        spoilt[path] = also[path] and spoilt[path]
      end
    end
    local path = (is_nan or others > 0) and suggest.names(spoilt)[1]
    return path
        and { ("the result%s"):format(path), spoilt[path], cause = warning_on(subject, rows) }
      or nil
  end,
}
