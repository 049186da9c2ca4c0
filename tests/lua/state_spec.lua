local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails

local function fed(metric, ...)
  metric = type(metric) == "string" and lumet.new(metric) or metric
  metric:update(...)
  return metric
end

local BY_GROUP = [[
local lumet = require("lumet")
local Means = {}
function Means:reset() self.groups = {} end
function Means:update(y_true, y_pred)
  for _, id in ipairs(y_true:unique():totable()) do
    local key = ("g%d"):format(id)
    self.groups[key] = self.groups[key] or { mean = lumet.Mean() }
    self.groups[key].mean:add(y_pred, y_true:eq(id))
  end
end
function Means:result()
  local means = {}
  for key, group in pairs(self.groups) do means[key] = group.mean:value() end
  return means
end
return Means]]

describe("merging", function()
  it("finds accumulators under keys that appear over time, and shares none", function()
    local ours = fed(support.load(BY_GROUP), { 0, 1 }, { 1, 2 })
    local theirs = fed(support.load(BY_GROUP), { 1, 2, 1 }, { 3, 9, 7 })
    ours:merge(theirs)
    theirs:update({ 2 }, { 1 })
    assert.are.same({ g0 = 1, g1 = 4, g2 = 9 }, ours:result())
    assert.are.same({ g1 = 5, g2 = 5 }, theirs:result())
  end)

  it("takes empty state as nothing, on either side", function()
    local labels = lumet.new("scripts/examples/zero_labels.lua")
    labels:merge(fed("scripts/examples/zero_labels.lua", { 0, 0, 1 }))
    labels:merge(lumet.new("scripts/examples/zero_labels.lua"))
    assert.are.equal(2, labels:result())
  end)

  it("uses the hook for plain state, and without one names the field", function()
    local count = fed("scripts/examples/zero_count.lua", { 0 })
    count:merge(fed("scripts/examples/zero_count.lua", { 0, 0 }))
    assert.are.equal(3, count:result())
    local labels = fed("scripts/examples/zero_labels.lua", { 0 })
    assert_fails(function()
      labels:merge(labels:copy())
    end, "self.labels", "merge(other)")
    assert.are.equal(1, labels:result())
  end)

  it("refuses another metric, or other options", function()
    local huber = fed("huber", { 0 }, { 1 })
    assert_fails(function()
      huber:merge(fed("mse", { 0 }, { 1 }))
    end, "mse")
    assert_fails(function()
      huber:merge(fed("huber(delta=2)", { 0 }, { 1 }))
    end, "delta is 2, not 1")
  end)

  it("changes no member of a collection if one is refused", function()
    local names = { "mse", "scripts/examples/zero_labels.lua" }
    local both = fed(lumet.collection(names), { 0 }, { 2 })
    assert.has_error(function()
      both:merge(fed(lumet.collection(names), { 0 }, { 4 }))
    end)
    assert.are.same({ mse = 4, zero_labels = 1 }, both:result())
  end)
end)

describe("a copy", function()
  it("goes its own way", function()
    local original = fed(support.load(BY_GROUP), { 0 }, { 1 })
    local twin = fed(original:copy(), { 0 }, { 3 })
    assert.are.same({ { g0 = 1 }, { g0 = 2 } }, { original:result(), twin:result() })
  end)
end)

describe("a stored state file", function()
  local function loaded(name)
    local metric = lumet.new(("tests/states/%s.lua"):format(name))
    metric:load(("tests/states/%s-1.state"):format(name))
    return metric, metric.instances[1].state
  end

  it("gives back plain values exactly", function()
    local _, state = loaded("plain")
    assert.are.same({ 0.1, -2, 2 ^ 53, math.huge, 5e-324 }, state.numbers)
    assert.are.same({ [true] = false, [0.5] = "a\0b\255", name = "é" }, state.keys)
    assert.is_true(state.nan ~= state.nan and 1 / state.zero < 0)
    assert.are.equal(state.ring, state.ring.next)
    assert.are.equal(state.numbers, state.alias)
  end)

  it("gives back tensors in their dtypes, and buffers", function()
    local _, state = loaded("tensors")
    local dtypes = 0
    for dtype, tensor in pairs(state.of) do
      dtypes = dtypes + 1
      assert.are.equal(dtype, tensor:dtype())
      assert_close({ { 1, 0 }, { 1, 1 }, { 0, 0 } }, tensor:astype("float64"), 0)
    end
    assert.are.equal(13, dtypes)
    assert.are.same({ 0, 3 }, { state.empty:shape() })
    state.buffer[0] = 4
    assert.are.same({ 4, 7 }, state.buffer:totable())
  end)

  it("gives back accumulators that go on", function()
    local metric = loaded("accumulators") -- saved after { 1, 2, 2 }
    metric:update({ 3 })
    local result = metric:result()
    assert_close(2, result.Sketch, 0.01)
    result.Sketch = nil
    assert_close({
      Sum = 8,
      Mean = 2,
      Min = 1,
      Max = 3,
      columns = { 2, 4 },
      Counts = { 0, 1, 2, 1 },
      List = { 1, 2, 2, 3 },
      Window = { 2, 3 },
      Moments = { mean = 2, variance = 0.5, covariance = 0.5, weight = 4 },
    }, result)
  end)

  it("gives back a collection of stock metrics", function()
    local stock = lumet.collection({ "mse", "roc_auc", "f1" })
    stock:load("tests/states/stock-1.state") -- saved after { 0, 1, 1 }, { 0.25, 0.75, 0.125 }
    stock:update({ 0 }, { 0.625 })
    local mse = (0.25 ^ 2 + 0.25 ^ 2 + 0.875 ^ 2 + 0.625 ^ 2) / 4
    assert_close({ mse = mse, roc_auc = 0.5, f1 = 0.5 }, stock:result())
  end)

  it("is saved again to the same bytes #lua54", function()
    for _, name in ipairs({ "plain", "tensors", "accumulators" }) do
      local file = assert(io.open(("tests/states/%s-1.state"):format(name), "rb"))
      assert.are.equal(file:read("*a"), loaded(name):save_bytes(), name)
      file:close()
    end
  end)
end)

describe("a merge hook that changes accumulators", function()
  local STEPS = [[
    local lumet = require("lumet")
    local Steps = {}
    function Steps:reset() self.climb, self.total, self.by_hand = lumet.Sum(), lumet.Sum(), lumet.Sum() end
    function Steps:update(y)
      self.climb:add(y[-1] - (self.last or y[0]))
      self.total:add(y)
      self.by_hand:add(y)
      self.first, self.last = self.first or y[0], y[-1]
    end
    function Steps:merge(other)
      self.climb:add(other.first - self.last)
      self.total:merge(other.total)
      self.by_hand:add(other.by_hand:value())
      self.last = other.last
    end
    function Steps:result() return { self.climb:value(), self.total:value(), self.by_hand:value() } end
    return Steps]]

  it("counts the other's once, whether it merges them or only adds a term for the seam", function()
    local steps = fed(support.load(STEPS), { 1, 2 })
    steps:merge(fed(support.load(STEPS), { 4, 8 }))
    assert_close({ 8 - 1, 15, 15 }, steps:result())
  end)
end)

describe("a damaged state", function()
  local bytes = fed(support.load(BY_GROUP), { 0, 1 }, { 1, 2 }):save_bytes()
  local metric = fed(support.load(BY_GROUP), { 5 }, { 5 })

  it("is refused when cut anywhere", function()
    for length = 0, #bytes - 1 do
      assert.is_false(pcall(metric.load_bytes, metric, bytes:sub(1, length)), length)
    end
    assert.are.same({ g5 = 5 }, metric:result())
  end)

  it("is refused whichever byte is changed, to whatever", function()
    for at = 1, #bytes do
      local before, after = bytes:sub(1, at - 1), bytes:sub(at + 1)
      for change = 1, 255 do
        local changed = before .. string.char((bytes:byte(at) + change) % 256) .. after
        if pcall(metric.load_bytes, metric, changed) then
          error(("byte %d passed with %d added"):format(at, change))
        end
      end
    end
    assert.are.same({ g5 = 5 }, metric:result())
  end)
end)

describe("saving", function()
  it("names a field that is not data", function()
    local metric = support.load(
      [[return {
      update = function(self) self.parts = { rule = print } end, result = function() return 0 end }]]
    )
    metric:update({ 1 })
    assert_fails(function()
      metric:save_bytes()
    end, "self.parts.rule", "a function")
  end)
end)

describe("a script's state_version", function()
  local OLD = [[return { update = function(self, y_true) self.cents = y_true:sum() end,
    result = function(self) return self.cents / 100 end }]]
  local NEW = [[return { state_version = 2, %s update = next,
    result = function(self) return self.dollars end }]]
  local MIGRATE = [[migrate = function(self, version)
    self.dollars, self.cents = version == 1 and self.cents / 100, nil end,]]
  local old = fed(support.load(OLD), { 150, 100 })

  it("brings an older state through migrate", function()
    local new = support.load(NEW:format(MIGRATE))
    new:load_bytes(old:save_bytes())
    assert.are.equal(2.5, new:result())
    assert_fails(function()
      old:load_bytes(new:save_bytes())
    end, "state_version is 2")
  end)

  it("asks for that hook if there is none", function()
    assert_fails(function()
      support.load(NEW:format("")):load_bytes(old:save_bytes())
    end, "migrate(version)")
  end)
end)

describe("a script that breaks the merge law on purpose", function()
  local source = [[return { skip_laws = { "merge" }, update = function(_, y) return y end }]]

  it("is never merged, but is still copied and loaded", function()
    local ours, theirs = fed(support.load(source), { 1 }), fed(support.load(source), { 3 })
    assert_fails(function()
      ours:merge(theirs)
    end, "cannot be merged", "skip_laws")
    assert.are.equal(1, ours:copy():result())
    ours:load_bytes(theirs:save_bytes())
    assert.are.equal(3, ours:result())
  end)
end)
