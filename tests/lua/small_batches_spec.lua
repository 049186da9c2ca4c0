-- Small batches are decided and counted by ways of their own.
local lumet = require("lumet")
local support = require("tests.lua.support")

local decide = lumet.classification.decide

describe("deciding a small batch of class scores", function()
  local LABELS, SCORES = { 0, 1, 2 }, { { 1, 3, 2 }, { 0, 5, 4 }, { 2, 7, 9 } }

  local function options_with(changes)
    local options = lumet.classification.options()
    options.ignore_index = nil
    for name, value in pairs(changes or {}) do
      options[name] = value
    end
    return options
  end

  -- `check` runs in a collection's batch, after `accuracy` has decided it.
  local function after_accuracy(check)
    local calls = 0
    local metric = lumet.new(function(y_true, y_pred)
      check(y_true, y_pred)
      calls = calls + 1
      return y_true
    end)
    lumet.collection({ "accuracy", checked = metric }):update(LABELS, SCORES)
    assert.are.equal(1, calls)
  end

  local function predicted(y_true, y_pred, changes)
    return select(2, decide(y_true, y_pred, nil, options_with(changes))):totable()
  end

  it("gives the labels, the predictions and the number of classes", function()
    local function check(y_true, y_pred)
      local labels, chosen, kept, counted, classes = decide(y_true, y_pred, nil, options_with())
      assert.are.same(
        { LABELS, { 1, 1, 2 }, classes = 3 },
        { labels:totable(), chosen:totable(), kept, counted, classes = classes }
      )
    end
    check(lumet.tensor(LABELS), lumet.tensor(SCORES))
    after_accuracy(check)
  end)

  it("heeds each option and the weights, whatever the metric before had", function()
    after_accuracy(function(y_true, y_pred)
      assert.are.same({ 1, 1, 2 }, predicted(y_true, y_pred, { task = "multiclass" }))
      local labels, scores = y_true:expand_dims(0), y_pred:expand_dims(0)
      assert.are.same({ { 2, 2, 2 } }, predicted(labels, scores, { axis = 1 }))
      local kept = select(3, decide(y_true, y_pred, nil, options_with({ ignore_index = 1 })))
      assert.are.same({ 1, 0, 1 }, kept:totable())
      local counted = select(4, decide(y_true, y_pred, lumet.tensor({ 2, 0, 1 }), options_with()))
      assert.are.same({ 2, 0, 1 }, counted:totable())
    end)
  end)

  it("refuses a bad option", function()
    for text, changes in pairs({
      ["from 0 to 1, not 2"] = { threshold = 2 },
      ["from 0 to 1, not -1"] = { threshold = -1 },
      ["multiclas"] = { task = "multiclas" },
      ["2 classes, not 3"] = { task = "binary" },
    }) do
      support.assert_fails(function()
        after_accuracy(function(y_true, y_pred)
          predicted(y_true, y_pred, changes)
        end)
      end, text)
    end
  end)

  it("follows other scores, and looks at other labels", function()
    after_accuracy(function(y_true, y_pred)
      assert.are.same({ 0, 0, 0 }, predicted(y_true, -y_pred))
      assert.are.same({ 1, 1, 2 }, predicted(y_true, y_pred))
    end)
    support.assert_fails(function()
      after_accuracy(function(y_true, y_pred)
        predicted(y_true + 1, y_pred)
      end)
    end, "y_true is 3", "row 2")
  end)

  it("decides again once the collector has taken the predictions", function()
    after_accuracy(function(y_true, y_pred)
      collectgarbage()
      assert.are.same({ 1, 1, 2 }, predicted(y_true, y_pred))
    end)
  end)
end)

describe("counting fewer keys than there are cells", function()
  local function counting()
    local metric = support.load([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      function Metric:reset() self.pairs, self.keys = lumet.Counts(), lumet.Counts() end
      function Metric:update(y_true, y_pred, weight)
        self.pairs:add_pairs(y_true, y_pred, weight)
        self.keys:add(y_true, weight)
        assert(#y_true ~= 1 or self.pairs:value():sum() + self.keys:value():sum() < 0, "lone")
      end
      function Metric:result() return { pairs = self.pairs:value(), keys = self.keys:value() } end
      return Metric]])
    metric:update({ 0, 8 }, { 4, 0 })
    return metric
  end

  -- Each item is a key, its partner and their count.
  local function assert_counts(metric, rows, columns, items)
    local pairs, keys = lumet.zeros({ rows, columns }):totable(), lumet.zeros(rows):totable()
    for _, item in ipairs({ { 0, 4, 1 }, { 8, 0, 1 }, items[1], items[2] }) do
      local row, column = item[1] + 1, item[2] + 1
      pairs[row][column], keys[row] = pairs[row][column] + item[3], keys[row] + item[3]
    end
    local result = metric:result()
    assert.are.same({ pairs, keys }, { result.pairs:totable(), result.keys:totable() })
  end

  it("takes any dtype and layout", function()
    for _, dtype in ipairs({ "int64", "int32", "uint8", "uint64", "float16", "float64" }) do
      local metric, both = counting(), lumet.tensor({ { 8, 4 }, { 3, 1 }, { 8, 4 } }, dtype)
      metric:update(both:transpose()[0], both:transpose()[1])
      assert_counts(metric, 9, 5, { { 8, 4, 2 }, { 3, 1, 1 } })
    end
  end)

  it("takes weights", function()
    local metric = counting()
    metric:update({ 8, 3, 2 }, { 4, 1, 2 }, { 0.5, 2, 0 })
    assert_counts(metric, 9, 5, { { 8, 4, 0.5 }, { 3, 1, 2 } })
  end)

  it("grows for a new key on either side", function()
    local metric = counting()
    metric:update({ 9, 9 }, { 1, 1 })
    metric:update({ 1, 1 }, { 5, 5 })
    assert_counts(metric, 10, 6, { { 9, 1, 2 }, { 1, 5, 2 } })
  end)

  it("keeps nothing of a batch that fails", function()
    local metric = counting()
    for text, batch in pairs({
      ["lone"] = { { 2 }, { 2 } },
      ["key -1"] = { { 2, -1 }, { 2, 2 } },
      ["key 1.5"] = { { 2, 2 }, { 2, 1.5 } },
    }) do
      support.assert_fails(function()
        metric:update(batch[1], batch[2])
      end, text)
    end
    assert_counts(metric, 9, 5, {})
  end)
end)

describe("a collection of many metrics", function()
  it("feeds each its own state, and takes each back", function()
    local members, expected = {}, {}
    for i = 1, 40 do
      members["m" .. i] = support.load(([[
        local Metric = require("lumet").metric()
        function Metric:reset() self.total = 0 end
        function Metric:update(y_true)
          self.total = self.total + y_true:sum(0, true) * %d
          assert(y_true[0] ~= %d, "refused")
        end
        function Metric:result() return self.total:sum() end
        return Metric]]):format(i, -i))
      expected["m" .. i] = 7 * i
    end
    local all = lumet.collection(members)
    all:update({ 1, 2 }, { 0, 0 })
    for i = 1, 40 do
      support.assert_fails(function()
        all:update({ -i }, { 0 })
      end, "refused")
    end
    all:update({ 4 }, { 0 })
    assert.are.same(expected, all:result())
  end)
end)
