-- Text, lists and records as inputs and in state.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function near_enough()
  return {
    inputs = { y_true = "text", y_pred = "text" },
    better = "higher",
    update = function(_, y_true, y_pred)
      return y_true:lower():split():edit_distance(y_pred:lower():split()):le(1)
    end,
  }
end

local function taking(kinds, update)
  return lumet.new({ inputs = kinds, update = update })
end

local function repeated(list, times)
  local long = {}
  for i = 0, #list * times - 1 do
    long[i + 1] = list[i % #list + 1]
  end
  return long
end

describe("a script that takes columns", function()
  it("gets text, though it differs only in case", function()
    local metric = lumet.new(near_enough())
    metric:update({ "A b c", "a b c", "x" }, { "a B d", "", "X" }, { 1, 2, 1 })
    assert.are.equal(0.5, metric:result())
  end)

  it("gets lists whether or not their lengths differ", function()
    local metric = taking({ y_pred = "lists", past = "lists" }, function(_, _, y_pred, _, extra)
      return y_pred:sum() + extra.past:lengths()
    end)
    local extra = { past = { {}, { 0, 0 } } }
    metric:update(nil, { { 1, 2 }, { 3 } }, nil, extra)
    metric:update(nil, lumet.tensor({ { 1, 1 }, { 2, 2 } }), nil, { past = { { 0 }, { 0 } } })
    assert.are.equal((3 + 5 + 3 + 5) / 4, metric:result())
    assert.is_nil(getmetatable(extra.past))
  end)

  it("gets records from rows, from lists of objects, or from columns", function()
    for _, given in ipairs({
      { { n = { 1, 2 }, s = { "a", "b" } }, { n = {} } },
      { { { n = 1, s = "a" }, { n = 2, s = "b" } }, {} },
      { n = { { 1, 2 }, {} }, s = { { "a", "b" }, {} } },
    }) do
      local metric = taking({ y_true = "records" }, function(_, y_true)
        return (y_true.n * y_true.s:eq("b")):sum()
      end)
      metric:update(given)
      assert.are.equal(1, metric:result())
    end
  end)

  it("gets references as lists, also beside a script that takes text", function()
    local counting = {
      inputs = { y_true = "references" },
      update = function(_, y_true)
        return y_true:lengths()
      end,
    }
    local alone, both =
      lumet.new(counting), lumet.collection({ count = counting, near = near_enough() })
    alone:update({ "one", { "two", "three" }, {} })
    both:update({ "long text" }, { "long text" })
    assert.are.same({ 1, { count = 1, near = 1 } }, { alone:result(), both:result() })
  end)

  it("gets methods on text in extra, and leaves the host's list alone", function()
    local cities = { "Oslo", "Rome" }
    local metric = lumet.new(function(_, _, _, extra)
      assert(#extra.city == 2 and extra.city[2] == "Rome")
      return extra.city:eq("Oslo")
    end)
    metric:update(nil, nil, nil, { city = cities })
    assert.are.same({ 0.5 }, { metric:result(), getmetatable(cities) })
  end)

  it("is grouped, resampled and compared", function()
    local settings =
      { y_true = repeated({ "a b c", "d e f" }, 20), by = repeated({ "x", "y" }, 20) }
    settings.y_pred = repeated({ "a b", "" }, 20)
    assert.are.same({ x = 1, y = 0 }, lumet.evaluate(near_enough(), settings).by)
    settings.by, settings.baseline, settings.resamples = nil, repeated({ "" }, 40), 200
    local found = lumet.compare(near_enough(), settings)
    assert.are.same({ 0.5, "the baseline is worse" }, { found.difference, found.verdict })
    assert.is_true(found.low > 0.25 and found.low < 0.4 and found.high > 0.6 and found.high < 0.75)
  end)

  it("tokenises once for an interval, however many resamples there are", function()
    local definition, calls = near_enough(), 0
    local update = definition.update
    definition.update = function(self, y_true, y_pred)
      calls = calls + 1
      return update(self, y_true, y_pred)
    end
    lumet.evaluate(
      definition,
      { y_true = repeated({ "a b", "" }, 15), y_pred = repeated({ "" }, 30), ci = 0.9 }
    )
    assert.is_true(calls < 10)
  end)

  it("is resampled where it keeps records", function()
    local box = { boxes = { { 0, 0, 9, 9 } }, labels = { 1 }, scores = { 1 } }
    local settings = { y_true = repeated({ box }, 30), ci = 0.9, resamples = 40 }
    settings.y_pred = repeated({ box, { boxes = {}, labels = {}, scores = {} } }, 15)
    local found
    support.warnings(function()
      found = lumet.evaluate("coco_map", settings)
    end)
    assert.are.equal(0.5, found.value.mar_1)
    assert.is_true(found.low.mar_1 < 0.5 and found.high.mar_1 > 0.5)
  end)

  it("is checked, and caught where it depends on the batch", function()
    assert.is_true((lumet.check(near_enough())))
    local passed, report = lumet.check({
      inputs = { y_pred = "lists" },
      update = function(_, _, y_pred)
        return y_pred:pad():mean(1)
      end,
    })
    assert.is_false(passed)
    assert.matches("FAILED   the batch size does not matter", report)
  end)

  it("refuses another kind, and says where", function()
    local function refused(kinds, y_true, ...)
      support.assert_fails(function()
        taking(kinds, function() end):update(y_true)
      end, ...)
    end
    refused({ y_true = "text" }, { 1, 2 }, "takes text as y_true, but that holds numbers")
    refused({ y_true = "lists" }, { "a" }, "takes lists as y_true, but that holds text")
    refused(
      { y_true = "records" },
      { { a = { 1 }, b = { 1 } }, { a = { 1 }, b = {} } },
      "y_true, row 1",
      "'b' has 0 items, but 'a' has 1"
    )
    refused({ y_true = "records" }, { { a = 1, b = 1 }, { a = 1 } }, "row 1", "'b' is missing")
    refused({}, lumet.lists({ { 1 }, {} }), 'inputs = { y_true = "lists" }')
    refused({ y_true = "numbers" }, lumet.lists({ { 1 }, {} }), "pad them")
    support.assert_fails(function()
      lumet.collection({ "bleu", "mse" })
    end, "run them apart")
  end)
end)

describe("state", function()
  local KEEPER = [[
    local lumet = require("lumet")
    local Keeper = lumet.metric({ inputs = { y_true = "text", y_pred = "lists" } })
    function Keeper:reset()
      self.texts, self.last, self.worst = lumet.List(), lumet.Window(2), lumet.Top(2)
      self.rows, self.words = lumet.Top(2), lumet.Distinct()
    end
    function Keeper:update(y_true, y_pred, weight)
      self.texts:add(y_true, weight)
      self.last:add(y_pred, weight)
      self.worst:add(y_pred:sum(), lumet.records({ text = y_true, items = y_pred }), weight)
      self.rows:add(y_pred:sum(), nil, weight)
      self.words:add(y_true, weight)
      lumet.expect(y_pred:lengths():lt(4), "too long")
    end
    function Keeper:result() return 0 end
    return Keeper]]

  local function kept(metric)
    local state = metric.instances[1].state
    local scores, payload = state.worst:value()
    return {
      texts = state.texts:value():totable(),
      last = state.last:value():totable(),
      worst = { scores:totable(), payload:totable() },
      rows = select(2, state.rows:value()):totable(),
      words = state.words:value(),
    }
  end

  it("holds columns through a failure, a save and a merge", function()
    local first, second, loaded = support.load(KEEPER), support.load(KEEPER), support.load(KEEPER)
    first:update({ "a", "b", "c" }, { { 5 }, {}, { 9 } }, { 1, 1, 0 })
    assert.is_false(pcall(first.update, first, { "z" }, { { 9, 9, 9, 9 } }))
    second:update({ "a", "é" }, { { 2, 3 }, { 6 } })
    loaded:load_bytes(first:save_bytes())
    loaded:merge(second)
    assert.are.same({
      texts = { "a", "b", "a", "é" },
      last = { { 2, 3 }, { 6 } },
      worst = { { 6, 5 }, { { text = "é", items = { 6 } }, { text = "a", items = { 5 } } } },
      rows = { 4, 0 },
      words = 3,
    }, kept(loaded))
  end)

  it("saves columns that a script keeps as they are", function()
    local source = [[
      local Last = require("lumet").metric({ inputs = { y_true = "text" } })
      function Last:update(y_true) self.text, self.words = y_true, y_true:split() end
      function Last:result() return self.text:lengths() + self.words:lengths() end
      return Last]]
    local saved, loaded = support.load(source), support.load(source)
    saved:update({ "a bc" })
    loaded:load_bytes(saved:save_bytes())
    assert.are.same({ 6 }, loaded:result():totable())
  end)

  it("of any size is usable after a failed batch of text", function()
    local metric = support.load([[
      local Seen = require("lumet").metric({ inputs = { y_true = "text" } })
      function Seen:reset() self.counts, self.total = {}, 0 end
      function Seen:update(y_true)
        for _, word in ipairs(y_true) do
          self.total = self.total + (self.counts[word] and 0 or 1)
          self.counts[word] = assert(word ~= "bad")
        end
      end
      function Seen:result() return self.total end
      return Seen]])
    local batch = {}
    for step = 1, 60 do
      for i = 1, 50 do
        batch[i] = step .. " " .. i
      end
      metric:update(batch)
    end
    assert.is_false(pcall(metric.update, metric, { "new", "bad" }))
    metric:update({ "new", "1 1" })
    assert.are.equal(3001, metric:result())
  end)

  it("counts different numbers, whatever their dtype", function()
    local distinct = lumet.Distinct()
    assert.are.equal(0, distinct:value())
    distinct:add(lumet.tensor({ { 1, 2 }, { 2, 7 } }, "int8"))
    distinct:add({ 7.0, 0.5 })
    assert.are.equal(4, distinct:value())
  end)

  it("keeps the top scores at any batch size", function()
    local scores = (lumet.random(200, 1) * 30):floor()
    local top, best, rows = lumet.Top(12), scores:topk(12)
    for start = 0, 199, 7 do
      top:add(scores:slice(0, start, start + 7))
    end
    local found, found_rows = top:value()
    assert.are.same({ best:totable(), rows:totable() }, { found:totable(), found_rows:totable() })
  end)
end)
