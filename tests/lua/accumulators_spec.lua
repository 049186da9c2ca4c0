local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails
local NAN = 0 / 0

local function filled(accumulator, ...)
  accumulator:add(...)
  return accumulator
end

describe("totals", function()
  it("are 0 or NaN when empty", function()
    assert.are.equal(0, lumet.Sum():value())
    for _, name in ipairs({ "Mean", "Min", "Max" }) do
      assert_close(NAN, lumet[name]():value())
    end
  end)

  it("line weights up with rows, and drop a row of weight 0", function()
    local values, weight = { { 1, 2 }, { NAN, 99 }, { 5, -6 } }, { 3, 0, 1 }
    assert_close(8, filled(lumet.Sum(), values, weight):value())
    assert_close(1, filled(lumet.Mean(), values, weight):value())
    assert_close(-6, filled(lumet.Min(), values, weight):value())
    assert_close(5, filled(lumet.Max(), values, weight):value())
    assert_close({ 2, 0 }, filled(lumet.Mean({ axis = 0 }), values, weight):value())
    assert_close({ 5, 2 }, filled(lumet.Max({ axis = 0 }), values, weight):value())
  end)

  it("refuse other columns, and wrong settings", function()
    local sum = filled(lumet.Sum({ axis = 0 }), { { 1, 2 } })
    assert_fails(function()
      sum:add({ { 1, 2, 3 } })
    end, "(3)", "(2)")
    assert_close({ 1, 2 }, sum:value())
    assert_fails(function()
      lumet.Mean({ axis = 1 })
    end, "axis = 0")
  end)

  it("give the mean of 2^25 float32 copies of 0.1 to 1e-12", function()
    local tenth = 13421773 / 2 ^ 27 -- the float32 nearest to 0.1
    assert_close(tenth, filled(lumet.Mean(), lumet.full(2 ^ 25, 0.1, "float32")):value(), 1e-12)
  end)

  it("do not drift over many additions", function()
    local sum = filled(lumet.Sum(), 1e16)
    for _ = 1, 1000 do
      sum:add(1)
    end
    assert.are.equal(1e16 + 1000, sum:value())
  end)
end)

describe("Counts", function()
  it("grows as keys appear", function()
    local counts = lumet.Counts()
    assert_close({}, counts:value())
    counts:add({ 1, 1 })
    counts:add({ 4, 0, -7, NAN }, { 0.5, 2, 0, 0 })
    assert_close({ 2, 2, 0, 0, 0.5 }, counts:value())
    assert_close({ 2, 2, 0, 0, 0.5, 0 }, counts:value(6))
  end)

  it("counts pairs", function()
    local counts = filled(lumet.Counts(), { { 0, 1 }, { 0, 1 } })
    counts:add_pairs({ { 2, 1 } }, { { 0, 0 } }, { 3 })
    assert_close({ { 0, 2 }, { 3, 0 }, { 3, 0 } }, counts:value())
    assert_close({ { 0, 0 }, { 0, 0 } }, lumet.Counts():value(2, 2))
    assert_fails(function()
      counts:add({ 1 })
    end, "pairs")
  end)

  it("stays exact past 2^24 and 2^32", function()
    local counts = filled(lumet.Counts(), lumet.zeros(2 ^ 24 + 3, "uint8"))
    assert.are.equal(2 ^ 24 + 3, counts:value()[0])
    counts:add({ 0 }, { 2 ^ 32 })
    counts:add({ 0 })
    assert.are.equal(2 ^ 32 + 2 ^ 24 + 4, counts:value()[0])
  end)

  it("counts large batches whatever the number of keys", function()
    for _, keys in ipairs({ 3, 100, 500 }) do
      local each = 1500000 / keys
      local ids = lumet.arange(keys * each) % keys
      local counts = lumet.Counts()
      counts:add_pairs(ids, keys - 1 - ids)
      assert_close(lumet.eye(keys):flip() * each, counts:value())
      assert_close(lumet.arange(keys) * each + 0, filled(lumet.Counts(), ids, ids):value(keys))
    end
  end)

  it("refuses what is not a key, and counts none of that batch", function()
    local counts = filled(lumet.Counts(), { 0 })
    for _, bad in ipairs({ -1, 0.5, NAN, 2 ^ 40 }) do
      assert_fails(function()
        counts:add({ 0, bad })
      end, "accumulators_spec.lua", "position 1", "whole number")
    end
    assert_fails(function()
      counts:add(lumet.zeros({ 2, 3 }))
    end, "add_each")
    assert_fails(function()
      lumet.Counts():add({ { 1e5, 1e5 } })
    end, "100001 by 100001")
    assert_close({ 1 }, counts:value())
  end)
end)

describe("List and Window", function()
  it("keep rows in their dtype, with their weights", function()
    local list = filled(lumet.List(), lumet.tensor({ 1, 2 }, "int64"))
    list:add(lumet.tensor({ 3, 4 }, "int64"), { 0, 5 })
    assert.are.equal("int64", list:value():dtype())
    assert_close({ 1, 2, 4 }, list:value())
    assert_close({ 1, 1, 5 }, list:weights())
  end)

  it("keeps the last n, however they were batched", function()
    for size = 1, 7 do
      local window, all = lumet.Window(4), lumet.arange(1, 14)
      for start = 0, 12, size do
        window:add(all:slice(0, start, start + size), 2 * all:slice(0, start, start + size))
      end
      assert_close({ 10, 11, 12, 13 }, window:value())
      assert_close({ 20, 22, 24, 26 }, window:weights())
    end
    assert_fails(lumet.Window, "number of rows")
  end)
end)

describe("Moments", function()
  for _, dtype in ipairs({ "float32", "float64", "int32" }) do
    it("of 1 to n in " .. dtype .. " are those of arithmetic, at any length", function()
      for _, n in ipairs({ 1, 2, 31, 33, 1000, 200003 }) do
        local x, variance = lumet.arange(1, n + 1):astype(dtype), (n * n - 1) / 12
        local one, two = lumet.Moments(), lumet.Comoments()
        one:add(x:flip())
        two:add(x:expand_dims(1), (5 - 2 * x):expand_dims(1))
        assert_close(
          { weight = n, mean = (n + 1) / 2, variance = variance, covariance = variance },
          one:value()
        )
        assert_close({
          weight = n,
          x_mean = { (n + 1) / 2 },
          y_mean = { 4 - n },
          x_variance = { variance },
          y_variance = { 4 * variance },
          covariance = { -2 * variance },
        }, two:value())
      end
    end)
  end

  it("gives numbers for one series", function()
    local moments = filled(lumet.Moments(), { NAN, 1, 4 }, { 0, 2, 1 })
    assert_close({ weight = 3, mean = 2, variance = 2, covariance = 2 }, moments:value())
    assert_close(
      { weight = 0, mean = NAN, variance = NAN, covariance = NAN },
      lumet.Moments():value()
    )
  end)

  it("gives a covariance matrix, a row at a time or all at once", function()
    local rows, weights = { { 0, 0 }, { NAN, 1 }, { 2, 6 }, { 4, 0 } }, { 1, 0, 2, 1 }
    local expected =
      { weight = 4, mean = { 2, 3 }, variance = { 2, 9 }, covariance = { { 2, 0 }, { 0, 9 } } }
    assert_close(expected, filled(lumet.Moments(), rows, weights):value())
    local moments = lumet.Moments()
    for i, row in ipairs(rows) do
      moments:add({ row }, weights[i])
    end
    assert_close(expected, moments:value())
    expected.covariance = nil
    assert_close(expected, filled(lumet.Moments({ covariance = false }), rows, weights):value())
    assert_fails(function()
      moments:add({ { 1 } })
    end, "same columns")
  end)

  it("loses no digits to a large mean, and finds no spread in a constant", function()
    local offset, constant = lumet.Moments(), lumet.Moments()
    for i = 1, 99 do
      offset:add({ 1e12 + i % 3 })
      constant:add({ 0.1, 0.1, 0.1 })
    end
    assert_close(2 / 3, offset:value().variance, 1e-12)
    assert.are.equal(0, constant:value().variance)
  end)

  it("pairs two series", function()
    local pairs = filled(lumet.Comoments(), { 1, 2 }, { 10, 30 })
    pairs:add({ 3, 9 }, { 20, NAN }, { 1, 0 })
    local expected = { weight = 3, x_mean = 2, y_mean = 20, x_variance = 2 / 3 }
    expected.y_variance, expected.covariance = 200 / 3, 10 / 3
    assert_close(expected, pairs:value())
  end)
end)

describe("Sketch", function()
  it("is within 1% at any scale and sign", function()
    local shares = { 0, 0.01, 0.3, 0.5, 0.9, 0.999, 1 }
    for _, scale in ipairs({ 1e-200, -3, 1e200 }) do
      local x = (lumet.random(501, 7) * 20):exp() * scale
      local ratio = filled(lumet.Sketch(), x):value(shares) / x:quantile(shares)
      assert.is_true((ratio - 1):abs():max() < 0.01)
    end
  end)

  it("takes zeros, infinities, NaN and weights", function()
    local sketch = filled(lumet.Sketch(), { -math.huge, -2, 0, 5, math.huge })
    assert_close({ -math.huge, -2, 0, 5, math.huge }, sketch:value({ 0, 0.25, 0.5, 0.75, 1 }), 0.01)
    assert_close(NAN, filled(sketch, NAN):value(0.5))
    assert_close(NAN, lumet.Sketch():value(0.5))
    assert_close(7, filled(lumet.Sketch(), { 1, 7, NAN }, { 0.1, 0.3, 0 }):value(0.5), 0.01)
    assert_close(4, filled(lumet.Sketch(), { 1, 7 }, { 2, 2 }):value(0.5), 0.01)
    assert_fails(function()
      sketch:value(50)
    end, "from 0 to 1")
  end)
end)

describe("merging", function()
  local keys, weights = lumet.tensor({ 3, 0, 5, 5, 1, 2 }), lumet.tensor({ 1, 2, 0.5, 1, 3, 1 })
  local pairs_of_keys = lumet.stack({ keys, keys:flip() }, 1)
  local kinds = {
    { "Sum" },
    { "Mean", { axis = 0 }, pairs_of_keys },
    { "Min" },
    { "Max" },
    { "Counts" },
    { "Counts", nil, pairs_of_keys },
    { "List" },
    { "Window", 4 },
    { "Moments", nil, pairs_of_keys },
    { "Sketch" },
  }
  for _, kind in ipairs(kinds) do
    it(("gives a %s of the whole"):format(kind[1]), function()
      local function part(start, stop)
        local accumulator = kind[2] and lumet[kind[1]](kind[2]) or lumet[kind[1]]()
        if start < stop then
          accumulator:add((kind[3] or keys):slice(0, start, stop), weights:slice(0, start, stop))
        end
        return accumulator
      end
      local q = kind[1] == "Sketch" and 0.5 or nil
      for cut = 0, 6 do
        local merged = part(0, cut)
        merged:merge(part(cut, 6))
        assert_close(part(0, 6):value(q), merged:value(q))
        assert.matches(kind[1], tostring(merged))
      end
    end)
  end

  it("refuses another kind", function()
    assert_fails(function()
      lumet.Sum():merge(lumet.Sum({ axis = 0 }))
    end, "a Sum cannot merge with a Sum by column")
  end)
end)

describe("a Window with no rows", function()
  it("joins rows of any shape, which keep their dtype", function()
    local rows = lumet.tensor({ { 1, 2 }, { 3, 4 } }):astype("int64")
    local joined = lumet.concat({ lumet.Window(1):value(), rows })
    assert.are.same({ { 1, 2 }, { 3, 4 } }, joined:totable())
    assert.are.equal("int64", joined:dtype())
  end)
end)
