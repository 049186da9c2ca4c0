local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_fails = support.assert_fails

-- It changes every kind of state, and then meets the fault if a label is negative.
local function tallying(fault)
  return support.load(([[
local lumet = require("lumet")
local Tally = {}
function Tally:reset()
  self.count, self.nested, self.buffer = 0, { sizes = {} }, lumet.buffer(1)
  self.sum, self.counts, self.list = lumet.Sum(), lumet.Counts(), lumet.List()
  self.moments, self.window, self.sketch = lumet.Moments(), lumet.Window(2), lumet.Sketch()
end
function Tally:update(y_true)
  self.count, self.buffer[0] = self.count + 1, self.buffer[0] + 1
  self.labels = self.labels and lumet.concat({ self.labels, y_true }) or y_true
  table.insert(self.nested.sizes, #y_true)
  for name in ("sum counts list moments window sketch"):gmatch("%%S+") do
    self[name]:add(y_true:abs())
    self[name]:value(name == "sketch" and 0.5 or nil)
  end
  if y_true:min() < 0 then %s end
end
function Tally:result() return self.sum:value() + self.count end
return Tally]]):format(fault))
end

local function assert_survives(fault, ...)
  local metric, untroubled = tallying(fault), tallying(fault)
  metric:update({ 1, 2 })
  assert_fails(function()
    metric:update({ 4, -9, 5 })
  end, ...)
  metric:update({ 3 })
  untroubled:update({ 1, 2 })
  untroubled:update({ 3 })
  assert.are.equal(6 + 2, metric:result())
  assert.are.equal(untroubled:save_bytes(), metric:save_bytes())
end

describe("a metric is unchanged and usable after", function()
  after_each(function()
    lumet.set_limits({})
  end)

  it("a hook fails half way", function()
    assert_survives("error('no')", "user.lua:16: no")
  end)

  it("a fault that is found only when the batch is computed", function()
    assert_survives("self.counts:add(y_true)", "user.lua:16", "-9")
  end)

  for name, loop in pairs({
    ["an endless loop"] = "while true do end",
    ["one inside pcall"] = "while true do pcall(function() while true do end end) end",
    ["one in an error handler"] = "xpcall(error, function() while true do end end)",
    ["one in a coroutine"] = "pcall(coroutine.wrap(function() while true do end end))",
    ["one long product"] = "local x = lumet.ones({ 2e4, 2e4 }, 'float32'):slice(1, 0, 500) x:matmul(x:transpose()):sum()",
    ["one of eigenvectors"] = "lumet.random({ 3000, 3000 }):eigh():sum()",
    ["one of tensor operations"] = "while true do lumet.arange(1e6):sin():sum() end",
  }) do
    it(name .. " hits the time limit", function()
      lumet.set_limits({ time_limit = 0.25 })
      assert_survives(loop, "time limit of 0.25 s")
    end)
  end

  for name, allocation in pairs({
    tables = "local all = {} for i = 1, 1e12 do all[i] = { i } end",
    text = "local text = 'x' while true do text = text .. text end",
    tensors = "local all = {} for i = 1, 1e12 do all[i] = lumet.random(1e5):sort() end",
    ["one huge tensor"] = "lumet.random(1e10):sum()",
  }) do
    it(("a runaway allocation of %s hits the memory limit"):format(name), function()
      lumet.set_limits({ memory_limit = 60 })
      assert_survives(allocation, "memory limit of 60 MB")
    end)
  end
end)

describe("a failed update", function()
  it("counts in no member of a collection", function()
    local all = lumet.collection({ "mae", tally = tallying("error('no')"), last = "max_error" })
    all:update({ 1 }, { 2 })
    assert.has_error(function()
      all:update({ -1 }, { 8 })
    end)
    assert.are.same({ mae = 1, tally = 2, last = 1 }, all:result())
  end)
end)

describe("limits", function()
  it("do not count garbage", function()
    finally(function()
      lumet.set_limits({})
    end)
    lumet.set_limits({ memory_limit = 60 })
    local metric = tallying("for _ = 1, 200 do lumet.random(1e5):cumsum():sum() end")
    metric:update({ -1 })
    assert.are.equal(2, metric:result())
  end)

  it("cannot be lifted by a script", function()
    assert_survives("lumet.set_limits({})", "only the host may set limits")
  end)
end)
