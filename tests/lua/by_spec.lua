local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close = support.assert_close

local ByKey = lumet.metric({})

function ByKey:reset()
  self.errors = lumet.By(lumet.Mean)
end

function ByKey:update(y_true, y_pred, weight, extra)
  self.errors:add(extra.key, y_pred, weight)
  self.errors:value() -- so that a failure below has something to undo
  lumet.expect(y_true:ge(0), "negative")
end

function ByKey:result()
  return self.errors:totable()
end

describe("lumet.By", function()
  it("keeps each statistic for each key, ascending", function()
    for kind, expected in pairs({
      Sum = { 14, 2 },
      Mean = { 3.5, 2 },
      Min = { 2, 2 },
      Max = { 4, 2 },
    }) do
      local by = lumet.By(lumet[kind])
      by:add({ 9, -5 }, { 2, 2 })
      by:add({ -5, 7 }, { 4, 0 / 0 }, { 3, 0 })
      assert_close({ { -5, 9 }, expected }, { by:value() })
    end
  end)

  it("takes text, one key for all rows, and a key for each element", function()
    local by = lumet.By(lumet.Sum)
    by:add({ "b", "", "b" }, { 1, 2, 4 })
    by:add("a", { 8, 16 })
    assert.same({ "", "a", "b" }, (by:value()))
    assert.same({ [""] = 2, a = 24, b = 5 }, by:totable())
    by = lumet.By(lumet.Sum)
    by:add({ { 1, 2 }, { 2, 2 } }, { { 1, 2 }, { 4, 8 } }, { 1, 10 })
    assert.same({ 1, 122 }, by:totable())
  end)

  it("pools a row's values, or keeps its columns", function()
    local pooled, apart = lumet.By(lumet.Mean), lumet.By(lumet.Mean, { axis = 0 })
    for _, by in ipairs({ pooled, apart }) do
      by:add({ 0, 1, 0 }, { { 1, 3 }, { 5, 5 }, { 3, 9 } })
    end
    assert_close({ 4, 5 }, select(2, pooled:value()))
    assert_close({ { 2, 6 }, { 5, 5 } }, select(2, apart:value()))
  end)

  it("takes a number for the same key in any dtype, and keeps 64-bit ids apart", function()
    local by, base = lumet.By(lumet.Sum), lumet.tensor({ 2 ^ 62 }, "int64")
    for _, dtype in ipairs({ "uint8", "float32", "int64" }) do
      by:add(lumet.tensor({ 3 }, dtype), { 1 })
    end
    assert.same({ [3] = 3 }, by:totable())
    by:add(base, { 1 })
    by:add(lumet.tensor({ 2 ^ 62 + 1024 }, "int64"), { 2 })
    assert_close({ 3, 1, 2 }, select(2, by:value()))
    assert.equal("int64", by:value():dtype())
  end)

  it("agrees with segment sums on many keys, as it grows", function()
    local by, expected = lumet.By(lumet.Sum), 0
    for seed = 1, 5 do
      local ids, values =
        (lumet.random(20000, seed) * 2000 * seed):floor(), lumet.random(20000, -seed)
      by:add(ids * 2 ^ 20, values)
      expected = expected + values:segment_sum(ids, 10000)
    end
    assert_close(expected:filter(expected), select(2, by:value()))
  end)

  it("holds squares that float32 cannot", function()
    local by = lumet.By(lumet.Mean)
    local sizes = lumet.tensor({ { 2 ^ 80 }, { 2 ^ -80 } }, "float32")
    by:add({ 0, 1 }, (sizes * lumet.ones({ 2, 600 }, "float32")) ^ 2)
    assert.same({ [0] = 2 ^ 160, 2 ^ -160 }, by:totable())
  end)

  it("merges, saves, and forgets a failed batch", function()
    local first, second = lumet.new(ByKey), lumet.new(ByKey)
    first:update({ 0, 0 }, { 1, 2 }, nil, { key = { "x", "y" } })
    second:update({ 0, 0 }, { 8, 4 }, nil, { key = { "z", "y" } })
    support.assert_fails(function()
      second:update({ -1, 0 }, { 9, 9 }, nil, { key = { "new", "y" } })
    end, "negative")
    first:merge(second)
    second:load_bytes(first:save_bytes())
    assert.same({ x = 1, y = 3, z = 8 }, second:result())
    assert(lumet.check(ByKey, {
      y_true = lumet.ones(40),
      y_pred = lumet.arange(40),
      extra = { key = lumet.arange(40) % 7 },
    }))
  end)

  for message, action in pairs({
    ["it takes lumet.Sum, Mean, Min or Max"] = function()
      lumet.By(lumet.List)
    end,
    ["give a key for each row"] = function(by)
      by:add({ 1, 2 }, { 1, 2, 3 })
    end,
    ["a key is"] = function(by)
      by:add(lumet.tensor({ 0 / 0 }), { 1 })
    end,
    ["both numbers and text"] = function(by)
      by:add({ 1 }, { 1 })
      by:add({ "a" }, { 1 })
    end,
    ["cannot merge"] = function(by)
      by:merge(lumet.By(lumet.Max))
    end,
  }) do
    it("says: " .. message, function()
      support.assert_fails(function()
        action(lumet.By(lumet.Sum))
      end, message)
    end)
  end
end)

describe("a few classes with large ids", function()
  local y_true, y_pred = { 0, 5e12, 5, 5 }, { 0, 5e12, 5e12, 5 }
  local function scored(name)
    local metric = lumet.new(name)
    metric:update(lumet.tensor(y_true, "int64"), lumet.tensor(y_pred, "int64"))
    metric:update({ 0, 5 }, { 0, 0 })
    return metric:result()
  end

  it("are scored without a place for every id", function()
    assert_close((4 / 5 + 2 / 4 + 2 / 3) / 3, scored("f1(average=macro)"))
    assert_close((1 + 1 / 3 + 1) / 3, scored("balanced_accuracy"))
    assert_close({ 1 / 2, 1 }, scored("precision(average=none, labels={5000000000000, 5})"))
  end)
end)
