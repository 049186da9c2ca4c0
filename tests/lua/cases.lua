-- Loads the reference cases of tests/cases, whose README describes them.
local columns = require("lumet.columns")
local dir = require("pl.dir")
local json = require("dkjson")
local lumet = require("lumet")
local support = require("tests.lua.support")

local cases = {}

local ARGUMENTS = { y_true = 1, y_pred = 2, sample_weight = 3 }

-- Every case, in a fixed order. Each also has the `folder` of its file.
function cases.all()
  local all, paths = {}, dir.getallfiles("tests/cases", "*.jsonl")
  table.sort(paths)
  for _, path in ipairs(paths) do
    for line in io.lines(path) do
      local case, _, failure = json.decode(line, 1, nil, nil)
      assert(case, ("%s: %s"):format(path, failure))
      case.folder = path:match("^(.*)/")
      all[#all + 1] = case
    end
  end
  return all
end

-- The name of the stock metric that a case is about, if it is about one.
function cases.stock_name(case)
  return case.metric and case.metric:match("^[%w_]+")
end

-- A fresh runner of the case's metric or script.
function cases.runner(case)
  if case.metric then
    return lumet.new(case.metric)
  elseif case.script:find("\n") then
    return require("lumet.runtime.host").load_source(false, "case.lua", case.script)
  end
  return lumet.new(case.folder .. "/" .. case.script)
end

local function numbers(values)
  if type(values) == "boolean" then
    return values and 1 or 0
  elseif type(values) ~= "table" then
    return support.plain(values)
  end
  local copy = {}
  for i, value in ipairs(values) do
    copy[i] = numbers(value)
  end
  return copy
end

-- The case's inputs as columns, by name.
function cases.inputs(case)
  local inputs = {}
  for name in pairs(case.rows and case.rows[1] or {}) do
    local values = {}
    for i, row in ipairs(case.rows) do
      values[i] = row[name]
    end
    local reading = require("lumet.columns.reading")
    local is_mixed = not pcall(reading.column, values, name)
    inputs[name] = is_mixed and reading.made("references", values) or reading.column(values, name)
  end
  for name, input in pairs(case.inputs or {}) do
    inputs[name] = lumet.tensor(numbers(input.values), input.dtype)
  end
  return inputs
end

-- How many rows the longest input has.
function cases.rows(inputs)
  local rows = 0
  for _, input in pairs(inputs) do
    rows = math.max(rows, columns.length(input))
  end
  return rows
end

-- y_true, y_pred, weight and extra, as a runner takes them: all rows, or start to before stop.
function cases.batch(inputs, start, stop)
  local batch, extra = {}, nil
  for name, input in pairs(inputs) do
    local rows = input
    if start and columns.is_one(input) then
      rows = input:take(lumet.arange(columns.length(input)):slice(0, start, stop))
    elseif start then
      rows = input:slice(0, start, stop)
    end
    if ARGUMENTS[name] then
      batch[ARGUMENTS[name]] = rows
    else
      extra = extra or {}
      extra[name] = rows
    end
  end
  return batch[1], batch[2], batch[3], extra
end

return cases
