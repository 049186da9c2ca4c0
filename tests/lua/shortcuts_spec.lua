-- Where the engine takes a quicker way, it must give what the long way does.
local core = require("lumet.core")
local lumet = require("lumet")
local scoring = require("tests.lua.scoring")
local support = require("tests.lua.support")

local NAN, INFINITY = 0 / 0, math.huge

-- Either side of the size up to which a check is made at once.
local ROWS = { 3, 600, 17000 }

local function with_last(rows, usual, last, dtype)
  return lumet.concat({ lumet.full(rows - 1, usual), lumet.full(1, last) }):astype(dtype)
end

local function computed(x)
  assert.is_number(x:flatten()[0])
  return x
end

describe("a check of a range", function()
  it("finds a bad class id in the last row", function()
    local bad = { int8 = { -1, 3 }, int32 = { -1, 3 }, int64 = { -2 ^ 62, 2 ^ 32 }, uint64 = { 3 } }
    bad.float32, bad.float64 = { 3, -1, 1.5, NAN, INFINITY }, { 2 + 2 ^ -50, -1e-300 }
    for _, rows in ipairs(ROWS) do
      local scores, place = lumet.zeros({ rows, 3 }), "row " .. rows - 1
      for dtype, labels in pairs(bad) do
        for _, name in ipairs({ "accuracy", "top_k_accuracy", "cross_entropy(from_logits=true)" }) do
          for _, label in ipairs(labels) do
            scoring.assert_refused(place, name, computed(with_last(rows, 2, label, dtype)), scores)
          end
        end
        local sound = computed(with_last(rows, 2, 0, dtype))
        support.assert_close(1 / rows, (scoring.score("accuracy", sound, scores)))
      end
    end
  end)

  it("takes the ends of a probability, and nothing past them", function()
    for _, rows in ipairs(ROWS) do
      for dtype, step in pairs({ float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }) do
        local sure = computed(with_last(rows, 0, 1, dtype))
        support.assert_close(0, (scoring.score("binary_cross_entropy", sure, sure)))
        for _, value in ipairs({ 1 + step, -step, NAN }) do
          local bad = computed(with_last(rows, 0, value, dtype))
          scoring.assert_refused("y_pred is", "binary_cross_entropy", sure, bad)
          scoring.assert_refused("y_true is", "binary_cross_entropy", bad, sure)
        end
      end
    end
  end)

  it("tells the first fault, whichever check can be made sooner", function()
    for _, rows in ipairs({ 3, 20, 256, 600, 17000 }) do
      local scores = computed(with_last(rows * 10, 0.1, NAN, "float32"):reshape(rows, 10))
      scoring.assert_refused(
        "which is not a probability",
        "cross_entropy",
        lumet.zeros(rows),
        scores
      )
    end
  end)

  it("does not let labels that suit many classes pass for fewer", function()
    for _, rows in ipairs(ROWS) do
      local labels = computed(with_last(rows, 0, 4, "int64"))
      assert.are.equal(rows, lumet.ones({ rows, 5 }):pick(labels):sum())
      support.assert_fails(function()
        return lumet.ones({ rows, 4 }):pick(labels)
      end, "class id 4", "0 to 3")
    end
  end)
end)

describe("a decision shared within a collection's batch", function()
  local function run(body)
    local metric = support.load([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      function Metric:update(y_true, y_pred)
        local options = lumet.classification.options()
        options.ignore_index = nil
        local function positives(scores)
          return select(2, lumet.classification.decide(y_true, scores or y_pred, nil, options)):sum()
        end
        self.found = lumet.tensor({ (function() ]] .. body .. [[ end)() })
      end
      function Metric:result() return self.found end
      return Metric]])
    local both = lumet.collection({ "mae", found = metric })
    both:update({ 0, 1, 1 }, { 0.25, 0.5, 0.75 })
    return both:result().found:totable()
  end

  it("follows an option that changes", function()
    assert.are.same(
      { 1, 3, 1 },
      run([[
      local first = positives()
      options.threshold = 0.125
      local second = positives()
      options.threshold = 0.5
      return first, second, positives()]])
    )
  end)

  it("follows other scores, and a buffer that is written to", function()
    assert.are.same(
      { 1, 0, 0, 1 },
      run([[
      local scores = lumet.buffer(3)
      local first, second, third = positives(), positives(y_pred / 2), positives(scores)
      scores[0] = 1
      return first, second, third, positives(scores)]])
    )
  end)

  it("is made again once the collector has taken it", function()
    local calls = 0
    local doubled = require("lumet.tensor.memo")(function(x)
      calls = calls + 1
      return x * 2
    end, {})
    local metric = lumet.new(function(y_true)
      collectgarbage("stop")
      local kept = doubled(y_true, nil, nil, {})
      assert.is_true(rawequal(kept, doubled(y_true, nil, nil, {})) and calls == 1)
      kept = nil -- luacheck: ignore 311
      collectgarbage("restart")
      collectgarbage()
      assert.are.equal(6, doubled(y_true, nil, nil, {}):sum())
      return y_true
    end)
    lumet.collection({ "mae", twice = metric }):update({ 1, 2 }, { 1, 2 })
    assert.are.equal(2, calls)
  end)
end)

describe("logsumexp of a row", function()
  local LENGTHS = { 1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 127, 128, 1000 }

  it("is right for masked, huge and undefined values", function()
    local cases = { -- all values but the last, the last, and the result for n others
      {
        -INFINITY,
        3,
        function()
          return 3
        end,
      },
      {
        -1e9,
        -200,
        function()
          return -200
        end,
      },
      {
        -INFINITY,
        -INFINITY,
        function()
          return -INFINITY
        end,
      },
      {
        1,
        INFINITY,
        function()
          return INFINITY
        end,
      },
      {
        INFINITY,
        NAN,
        function()
          return NAN
        end,
      },
      {
        1,
        NAN,
        function()
          return NAN
        end,
      },
      {
        5000,
        5000,
        function(n)
          return 5000 + math.log(n + 1)
        end,
      },
      {
        -1,
        0,
        function(n)
          return math.log(1 + n * math.exp(-1))
        end,
      },
    }
    for dtype, tolerance in pairs({ float32 = 2e-7, float64 = 1e-13 }) do
      for _, length in ipairs(LENGTHS) do
        local rows, expected = {}, {}
        for i = 1, 67 do
          local case = cases[i % #cases + 1]
          rows[i], expected[i] = with_last(length, case[1], case[2], dtype), case[3](length - 1)
        end
        local found = lumet.stack(rows):logsumexp(1)
        support.assert_close(expected, found, tolerance, ("%s by %d"):format(dtype, length))
      end
    end
  end)

  it("takes the logarithm in float64, though the values are float32", function()
    for length = 1, 130 do
      local found = lumet.zeros({ 37, length }):astype("float32"):logsumexp(1)
      support.assert_close(lumet.full(37, math.log(length)), found, 1e-15)
    end
    local sure = lumet.tensor({ 0, -20 }, "float32"):logsumexp(0)
    support.assert_close(1, sure / math.exp(-20), 1e-6)
  end)

  it("has the same bits wherever the row is", function()
    for _, length in ipairs(LENGTHS) do
      local x = (lumet.random({ 70, length }, length) * 120):astype("float32")
      local together = x:logsumexp(1)
      for _, row in ipairs({ 0, 15, 63, 69 }) do
        assert.are.equal(together[row], x[row]:logsumexp(0))
      end
    end
  end)

  it("gives a loss the same value with and without its gradient", function()
    for _, length in ipairs({ 2, 10, 1000 }) do
      local labels = (lumet.random(70, 1) * length):floor()
      local logits = (lumet.random({ 70, length }, 2) * 20):astype("float32")
      local name = "cross_entropy(from_logits=true)"
      local with_gradient = lumet.new(name):value_and_grad(labels, logits)
      support.assert_close(with_gradient, (scoring.score(name, labels, logits)), 1e-13)
    end
  end)
end)

describe("one element from each row", function()
  it("may be counted from the end in any row", function()
    local x = lumet.arange(33):reshape(11, 3)
    for odd = 0, 10 do
      local positions, expected = {}, {}
      for row = 0, 10 do
        positions[row + 1] = { row == odd and -1 or row % 2 }
        expected[row + 1] = { 3 * row + (row == odd and 2 or row % 2) }
      end
      support.assert_close(expected, x:take_along_axis(positions, 1))
    end
  end)
end)

describe("counts of pairs", function()
  it("of small batches grow, and are undone, whether or not a key is new", function()
    local metric = support.load([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      function Metric:reset() self.counts = lumet.Counts() end
      function Metric:update(y_true, y_pred)
        self.counts:add_pairs(y_true, y_true)
        self.counts:add_pairs(y_true, y_pred)
        assert(#y_true ~= 7 or self.counts:value():sum() < 0, "seven")
      end
      function Metric:result() return self.counts:value() end
      return Metric]])
    local keys = { 0, 1, 0, 1, 0, 1 }
    metric:update(keys, keys)
    metric:update(keys, keys)
    metric:update(keys, { 0, 1, 0, 1, 0, 2 })
    metric:update(keys, { 3, 1, 0, 1, 0, 1 })
    metric:update(keys, { 4, 1, 0, 1, 0, 1 }) -- which leaves spare columns
    metric:update(keys, keys)
    support.assert_fails(function()
      metric:update(lumet.zeros(7), lumet.zeros(7))
    end, "seven")
    support.assert_close({ { 34, 0, 0, 1, 1 }, { 0, 35, 1, 0, 0 } }, metric:result())
  end)

  it("are right where long runs of 0 and 1 give way to other keys", function()
    local rows = 70000
    local at = lumet.arange(rows)
    for _, other in ipairs({ 1, 5, 63, 64 }) do
      local keys = lumet.where(at:eq(rows - 300), other, at % 2):astype("int64")
      local counts = lumet.Counts()
      counts:add_pairs(keys, (at % 5):eq(0):astype("int64"))
      local expected = {}
      for key = 0, other do
        expected[key + 1] = key < 2 and { rows * 0.4, rows * 0.1 } or { 0, 0 }
      end
      expected[1][2], expected[other + 1][2] = expected[1][2] - 1, expected[other + 1][2] + 1
      assert.are.same(expected, counts:value():totable())
    end
  end)
end)

describe("the log that can undo an update", function()
  -- `change` is run by an update whose y_true is 4. An update fails unless y_pred is 0.
  local function after(change)
    local metric = support.load(([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      local function change(self) %s end
      function Metric:reset() self.a, self.b = lumet.Sum(), lumet.Sum() end
      function Metric:update(y_true, y_pred)
        for _, sum in pairs(self) do sum:add(y_true) end
        if y_true[0] == 4 then change(self) end
        assert(y_pred[0] == 0, "refused")
      end
      function Metric:result()
        local sums = {}
        for name, sum in pairs(self) do sums[name] = sum:value() end
        return sums
      end
      return Metric]]):format(change))
    metric:update({ 1 }, { 0 })
    metric:update({ 2 }, { 0 })
    return metric
  end

  local function refuse(metric, value)
    support.assert_fails(function()
      metric:update({ value }, { 1 })
    end, "refused")
  end

  for change, changed in pairs({
    ["self.a = lumet.Sum()"] = { a = 0, b = 7 },
    ["self.b = nil"] = { a = 7 },
    ["self.c = lumet.Sum()"] = { a = 7, b = 7, c = 0 },
    ["self.c, self.b = self.b, nil"] = { a = 7, c = 7 },
  }) do
    it(("follows `%s` in state that has been steady"):format(change), function()
      local metric = after(change)
      refuse(metric, 4)
      assert.are.same({ a = 3, b = 3 }, metric:result())
      metric:update({ 0 }, { 0 })
      metric:update({ 4 }, { 0 })
      refuse(metric, 8)
      assert.are.same(changed, metric:result())
    end)
  end

  it("does not keep the old state alive after a reset", function()
    local metric = support.load([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      function Metric:reset() self.counts = lumet.Counts() end
      function Metric:update(y_true) self.counts:add(y_true) end
      function Metric:result() return 0 end
      return Metric]])
    local function memory()
      collectgarbage()
      collectgarbage()
      return core.memory()
    end
    metric:update({ 1e6 })
    local before = memory()
    metric:reset()
    assert.is_true(before - memory() > 7e6)
  end)
end)
