local lumet = require("lumet")
local support = require("tests.lua.support")

local function normal(count, seed)
  local radius = (-2 * (1 - lumet.random(count, 2 * seed)):log()):sqrt()
  return radius * (2 * math.pi * lumet.random(count, 2 * seed + 1)):cos()
end

local function mean_of(_, y_pred)
  return y_pred
end

-- The share of seeded trials whose interval holds the truth.
local function coverage(trials, truth, evaluate)
  local covered = 0
  for seed = 1, trials do
    local found = evaluate(seed)
    covered = covered + (found.low <= truth and truth <= found.high and 1 or 0)
  end
  return covered / trials
end

describe("by", function()
  it("gives each group's result and row count, for text and for numbers", function()
    local data = { y_true = { 0, 0, 0 }, y_pred = { 1, 2, 5 }, weight = { 1, 1, 3 } }
    data.by = { "a", "b", "a" }
    local expected = { all = 18 / 5, by = { a = 4, b = 2 }, rows = { a = 2, b = 1 } }
    support.assert_close(expected, lumet.evaluate("mae", data))
    data.by, data.extra = "site", { site = { 7, 7, -1 } }
    assert.are.same({ [7] = 1.5, [-1] = 5 }, lumet.evaluate("mae", data).by)
  end)

  it("names the group in a warning", function()
    local data = { y_true = { 0, 1, 1 }, y_pred = { 0.1, 0.7, 0.8 }, by = { "a", "a", "b" } }
    local warnings = support.warnings(function()
      assert.are.equal(1, lumet.evaluate("roc_auc", data).by.a)
    end)
    assert.matches("^where by is b: ", warnings[1])
  end)

  it("refuses groups that differ only in case, unless the text is exact", function()
    local data = { y_true = { 0, 0 }, y_pred = { 1, 3 }, by = { "north", "North" } }
    support.assert_fails(function()
      lumet.evaluate("mae", data)
    end, "'North'", "letter case", "exact_text=true")
    data.options = { exact_text = true }
    assert.are.same({ north = 1, North = 3 }, lumet.evaluate("mae", data).by)
  end)

  it("names groups and numbers classes as all the rows do", function()
    local data = { y_true = { "b", "a", "c" }, y_pred = { "b", "c", "c" }, by = "y_true" }
    local found = lumet.evaluate("recall(average=none)", data)
    support.assert_close({ a = { 0, 0, 0 }, b = { 0, 1, 0 }, c = { 0, 0, 1 } }, found.by)
    data = { y_true = { 0, 9 }, y_pred = { 9, 9 }, by = { "a", "b" } }
    assert.are.same({ a = 0, b = 1 }, lumet.evaluate("accuracy", data).by)
  end)

  it("refuses too many groups, and a setting that it does not know", function()
    local many = lumet.arange(100001)
    support.assert_fails(function()
      lumet.evaluate("mae", { y_true = many, y_pred = many, by = many })
    end, "more than 100000 groups")
    support.assert_fails(function()
      lumet.evaluate("mae", { y_true = { 1 }, y_pred = { 1 }, weights = { 1 } })
    end, "weights", "weight")
  end)
end)

describe("a 95% interval", function()
  it("is the same for the same seed, and as wide as theory says", function()
    local data = { y_pred = normal(400, 1), ci = 0.95 }
    local found = lumet.evaluate(mean_of, data)
    assert.are.same(found, lumet.evaluate(mean_of, data))
    support.assert_close(2 * 1.96 * data.y_pred:std() / 20, found.high - found.low, 0.1)
    data.seed = 1
    assert.are_not.equal(found.low, lumet.evaluate(mean_of, data).low)
  end)

  it("covers the truth between 92% and 98% of the time", function()
    local share = coverage(400, 0, function(seed)
      return lumet.evaluate(mean_of, { y_pred = normal(100, seed), ci = 0.95, resamples = 250 })
    end)
    assert.is_true(share >= 0.92 and share <= 0.98, share)
  end)

  it("does so for rows that come in alike groups, if those are drawn whole", function()
    local group = (lumet.arange(180) % 60):astype("int64")
    local share = coverage(400, 0, function(seed)
      local y_pred = normal(60, seed):take(group) + 0.1 * normal(180, 1000 + seed)
      local data = { y_pred = y_pred, resample = group, ci = 0.95, resamples = 250 }
      return lumet.evaluate(mean_of, data)
    end)
    assert.is_true(share >= 0.92 and share <= 0.98, share)
  end)

  it("bounds each number of a result that it can, and says why not the others", function()
    local metric = support.load([[return {
      update = function(self, y) self.y = y end,
      result = function(self) local y = self.y
        return { mean = y:mean(), ends = y:quantile({ 0.5, 1 }), rare = y:eq(0):any() == 1 and y:mean() or 0 / 0 }
      end }]])
    local warnings = support.warnings(function()
      local found = lumet.evaluate(metric, { y_true = lumet.arange(100), ci = 0.95 })
      support.assert_close(49.5 - 1.96 * math.sqrt(9999 / 12) / 10, found.low.mean, 0.02)
      assert.is_true(found.low.ends[0] < 49.5 and 49.5 < found.high.ends[0])
      support.assert_close({ 0 / 0, 0 / 0 }, { found.high.ends[1], found.high.rare })
    end)
    assert.matches("no interval: 3%d%d of 1000 resamples", warnings[1]) -- 1/e of them lack a row
  end)

  local zeros, ramp = lumet.zeros(50), lumet.arange(50)
  for reason, case in pairs({
    ["1 row is too few"] = { "mae", { y_true = { 1 }, y_pred = { 1 }, baseline = { 2 } } },
    ["2 groups are too few"] = { "mae", { y_true = zeros, y_pred = ramp, resample = ramp % 2 } },
    ["a maximum"] = { "max_error", { y_true = zeros, y_pred = ramp } },
    ["a perfect score"] = { "accuracy", { y_true = ramp % 2, y_pred = ramp % 2 } },
    ["none goes past"] = { "max_error", { y_true = zeros, y_pred = ramp, baseline = 2 * ramp } },
  }) do
    it("is not given for " .. reason, function()
      case[2].ci, case[2].resamples = 0.95, 100
      local warnings = support.warnings(function()
        local found = lumet.evaluate(case[1], case[2])
        support.assert_close({ 0 / 0, 0 / 0 }, { found.low, found.high })
        assert.is_nil(found.verdict)
      end)
      assert.matches(reason, warnings[1])
    end)
  end
end)

describe("resampling groups", function()
  local query = (lumet.arange(200) % 40):astype("int64")
  local y_true, y_pred = (lumet.random(200, 1) * 3):floor(), lumet.random(200, 2)
  local function interval(metric, settings)
    settings.y_true, settings.y_pred, settings.ci, settings.resamples = y_true, y_pred, 0.95, 200
    local found = lumet.evaluate(metric, settings)
    assert.is_true(found.low < found.value and found.value < found.high)
    return found
  end

  it("draws queries by default, as the mean of their scores would be drawn", function()
    local scores, names = {}, {}
    for id = 0, 39 do
      local chosen = query:eq(id)
      scores[id + 1] = lumet.evaluate("ndcg", {
        y_true = y_true:filter(chosen):reshape(1, -1),
        y_pred = y_pred:filter(chosen):reshape(1, -1),
      })
    end
    for i, id in ipairs(query:totable()) do
      names[i] = "q" .. id
    end
    local expected = lumet.evaluate(mean_of, { y_pred = scores, ci = 0.95, resamples = 200 })
    support.assert_close(expected, interval("ndcg", { extra = { query = query } }), 1e-9)
    support.assert_close(expected, interval("ndcg", { extra = { query = names } }), 1e-9)
    local per_user = lumet.tensor(scores):reshape(20, 2):mean(1)
    support.assert_close(
      lumet.evaluate(mean_of, { y_pred = per_user, ci = 0.95, resamples = 200 }),
      interval("ndcg", { extra = { query = query }, resample = (query / 2):floor() }),
      1e-9
    )
  end)

  it("leaves a column alone if the metric reads its values", function()
    local function priced(_, _, _, extra)
      return extra.price
    end
    local price = 1000 + query
    support.assert_close(
      interval(priced, { extra = { price = price }, resample = query }),
      interval(priced, { extra = { price = price }, resample = "price" })
    )
  end)

  it("gives no interval or verdict where repeated rows change the metric", function()
    local distinct = support.load([[return { better = "higher",
      update = function(self, _, y_pred) self.count = #y_pred:unique() end,
      result = function(self) return self.count end }]])
    local warnings = support.warnings(function()
      local data = { y_pred = y_pred, baseline = y_true }
      local found = lumet.compare(distinct, data)
      assert.is_nil(found.verdict)
      support.assert_close(0 / 0, found.low)
    end)
    assert.matches("repeating rows changes", warnings[1])
  end)
end)

describe("compare", function()
  it("pairs the rows, and so finds a small, steady difference under large noise", function()
    local y_pred = normal(50, 3):abs()
    local data = { y_true = lumet.zeros(50), y_pred = y_pred, baseline = y_pred + 0.01 }
    local found = lumet.compare("mae", data)
    support.assert_close({ -0.01, -0.01, -0.01 }, { found.difference, found.low, found.high }, 1e-9)
    assert.are.equal("the baseline is worse", found.verdict)
    data.baseline = y_pred:flip()
    assert.are.equal("no clear difference", lumet.compare("mae", data).verdict)
  end)
end)

describe("a script that depends on the order of rows", function()
  local source = [[local lumet = require("lumet")
    return { skip_laws = { "row_order" },
      reset = function(self) self.rows = lumet.List() end,
      update = function(self, y) self.rows:add(y) end,
      result = function(self) local y = self.rows:value()
        return (y:slice(0, 1) - y:slice(0, 0, -1)):lt(0):sum() end }]]

  it("has an interval only if groups are drawn", function()
    local data = { y_true = { 1, 2, 3, 4, 5, 6 }, ci = 0.9, resamples = 50 }
    local heard = support.warnings(function()
      support.assert_close(0 / 0, lumet.evaluate(support.load(source), data).high)
    end)
    assert.matches("order of rows", heard[1])
    data.y_true, data.resample = lumet.random(200, 1), (lumet.arange(200) / 20):floor()
    local found = lumet.evaluate(support.load(source), data)
    assert.is_true(found.low < found.value and found.value < found.high)
  end)
end)
