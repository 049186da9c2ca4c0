---`lumet new`: a working script to start from, and its spec.
local core = require("lumet.core")
local loader = require("lumet.runtime.scripts.loader")
local naming = require("lumet.runtime.scripts.naming")

local METRIC = [[
-- The share of predictions that are within a tolerance of the truth.
local lumet = require("lumet")

local Metric = lumet.metric({ options = { tolerance = 0.5 }, better = "higher" })

function Metric:reset()
  self.close = lumet.Mean()
end

function Metric:update(y_true, y_pred, weight)
  self.close:add((y_pred - y_true):abs():le(self.options.tolerance), weight)
end

function Metric:result()
  return self.close:value()
end

return Metric
]]

local LOSS = [[
-- Absolute error that costs more where the prediction is too low.
local lumet = require("lumet")

local Loss = lumet.loss({ options = { shortfall = 3 } })

-- Return a value for each sample. The engine weights, averages and differentiates them.
function Loss:update(y_true, y_pred)
  local miss = y_pred - y_true
  return lumet.where(miss:lt(0), -self.options.shortfall * miss, miss)
end

return Loss
]]

local SPEC = [[
local lumet = require("lumet")

local script = debug.getinfo(1, "S").source:match("^@(.*)_spec%.lua$") .. ".lua"

describe($name, function()
$example  it("obeys the laws of `lumet check`", function()
    assert(lumet.check(script$options))
  end)
end)
]]

local EXAMPLES = {
  [METRIC] = [[
  it("counts rows, not batches", function()
    local metric = lumet.new(script)
    metric:update({ 1, 2, 3 }, { 1, 2, 9 })
    metric:update({ 4 }, { 4 })
    assert.are.equal(3 / 4, metric:result())
  end)

]],
  [LOSS] = [[
  it("has the right value and gradient", function()
    local value, gradient = lumet.new(script):value_and_grad({ 1, 1 }, { 0, 2 })
    assert.are.equal((3 + 1) / 2, value)
    assert.are.same({ -3 / 2, 1 / 2 }, gradient:totable())
  end)

]],
}

local RECORDED = [[
local lumet = require("lumet")

local script = debug.getinfo(1, "S").source:match("^@(.*)_spec%.lua$") .. ".lua"
local y_true = $y_true
local y_pred = $y_pred
local extra = $extra

describe($name, function()
  it("gives what it did at the prompt", function()
    local metric, expected = lumet.new(script), $result
    metric:update(y_true, y_pred, nil, extra)
    assert.is.near(expected, metric:result(), 1e-6 * math.abs(expected))
  end)

  it("obeys the laws of `lumet check`", function()
    assert(lumet.check(script, { y_true = y_true, y_pred = y_pred, extra = extra }))
  end)
end)
]]

local templates = {}

---@param path string
function templates.expect_new(path)
  local existing = io.open(path)
  if existing and existing:close() then
    core.fail(path .. " is already there; choose another name, or remove it", "file")
  end
end

---@param path string With no ending.
---@param source string
---@param spec string
---@param fields table<string, string?> To fill in the spec.
---@param may_replace boolean?
---@return string message
local function write_both(path, source, spec, fields, may_replace)
  local script_path, spec_path = path .. ".lua", path .. "_spec.lua"
  if not path:find("[^/]$") then
    core.fail("give the script a name, as in my_metric", "usage")
  elseif not may_replace then
    templates.expect_new(script_path)
    templates.expect_new(spec_path)
  end
  fields.name = ("%q"):format(path:match("[^/]+$"))
  core.write_file(script_path, source)
  core.write_file(spec_path, (spec:gsub("%$([%a_]+)", fields)))
  local word = spec_path:gsub("^%-", "./-")
  word = word:find("[^%w_./+-]") and "'" .. word:gsub("'", "'\\''") .. "'" or word
  return ("wrote %s and %s; next: lumet test %s"):format(script_path, spec_path, word)
end

---For a function from the prompt.
---@param path string With no ending.
---@param source string
---@param example table<string, string?>? Some rows and their result, as Lua.
---@param may_replace boolean?
---@return string message
function templates.write_saved(path, source, example, may_replace)
  return write_both(
    path,
    source,
    example and RECORDED or SPEC,
    example or { example = "", options = "" },
    may_replace
  )
end

---@param name string A path, with or without its ending.
---@param kind "metric"|"loss"
---@param stock string? A stock metric to copy, with any options that it needs.
---@return string message
function templates.write(name, kind, stock)
  local path, named = name:gsub("%.lua$", ""), stock and naming.parse(stock)
  local source = named and loader.stock(named.target).source or kind == "loss" and LOSS or METRIC
  if
    named
    and not require("lumet.runtime.collection").new(stock or "").instances[1].definition.is_loss
    and kind == "loss"
  then
    core.fail(named.target .. " is not a loss; leave out --loss", "usage")
  end
  local options = named and naming.write_options(named.options):match("%((.*)%)")
  return write_both(path, source, SPEC, {
    example = EXAMPLES[source] or "",
    options = options and (", { options = { %s } }"):format(options) or "",
  })
end

return templates
