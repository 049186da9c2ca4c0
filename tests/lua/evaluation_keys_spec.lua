-- Several keys, periods, bins and missing groups; several baselines.
local evaluation = require("lumet.tools.evaluation")
local lumet = require("lumet")
local support = require("tests.lua.support")

local NAN = 0 / 0

-- How many rows each group of a column has.
local function sizes(column, cut)
  local zeros = lumet.zeros(#column)
  return lumet.evaluate(
    "mae",
    { y_true = zeros, y_pred = zeros, extra = { x = column }, by = "x" .. cut }
  ).rows
end

describe("several keys", function()
  local data = { y_true = { 0, 0, 0, 0 }, y_pred = { 1, 2, 4, 8 } }
  data.extra = { site = { "a", "b", "a", "a" }, visit = { 1, 1, 2, 1 }, arm = { 0, 0, 0, 5 } }

  it("give a level for each", function()
    data.by = { "site", "visit", "arm" }
    assert.are.same({
      all = 15 / 4,
      keys = { "site", "visit", "arm" },
      by = { a = { { [0] = 1, [5] = 8 }, { [0] = 4 } }, b = { { [0] = 2 } } },
      rows = { a = { { [0] = 1, [5] = 1 }, { [0] = 1 } }, b = { { [0] = 1 } } },
    }, lumet.evaluate("mae", data))
  end)

  it("are refused if one is unknown or repeated", function()
    for message, by in pairs({
      ["no input 'vist'"] = { "site", "vist" },
      twice = { "site", "site" },
    }) do
      data.by = by
      support.assert_fails(function()
        lumet.evaluate("mae", data)
      end, message)
    end
  end)

  it("give what the metric does on those rows alone, however they fall into batches", function()
    local count = 900
    local y_true, y_pred = lumet.random(count, 1):gt(0.5), lumet.random(count, 2)
    local site, age = (lumet.random(count, 3) * 3):floor(), lumet.random(count, 4)
    local started = evaluation.start(lumet.new("roc_auc"), { by = { "site", "age:quantiles=2" } })
    for start = 0, count - 1, 70 do
      local function part(x)
        return x:slice(0, start, start + 70)
      end
      started:update(part(y_true), part(y_pred), nil, { site = part(site), age = part(age) })
    end
    local chosen = site:eq(2):logical_and(age:ge(age:quantile(0.5)))
    local alone =
      lumet.evaluate("roc_auc", { y_true = y_true:filter(chosen), y_pred = y_pred:filter(chosen) })
    support.assert_close(alone, started:result().by[2][("[%.6g, inf)"):format(age:quantile(0.5))])
  end)
end)

describe("periods", function()
  it("follow the calendar", function() -- the weeks and weekdays are from Python's datetime
    local dates = {
      "2021-01-03",
      "2021-01-04 00:30:00",
      "2024-12-30T23:59:59Z",
      "2020-12-31",
      "2024-02-29",
      "1900-03-01",
    }
    assert.are.same(
      { ["2020-W53"] = 2, ["2021-W01"] = 1, ["2025-W01"] = 1, ["2024-W09"] = 1, ["1900-W09"] = 1 },
      sizes(dates, ":week")
    )
    assert.are.same({ ["1 Mon"] = 2, ["4 Thu"] = 3, ["7 Sun"] = 1 }, sizes(dates, ":weekday"))
    assert.are.same(
      { ["1900"] = 1, ["2020"] = 1, ["2021"] = 2, ["2024"] = 2 },
      sizes(dates, ":year")
    )
    dates = { "2024-03-31 14:05:00", "2024-03-31 14:59:00", "2024-04-01" }
    assert.are.same({ ["2024-Q1"] = 2, ["2024-Q2"] = 1 }, sizes(dates, ":quarter"))
    assert.are.same({ ["2024-03"] = 2, ["2024-04"] = 1 }, sizes(dates, ":month"))
    assert.are.same({ ["2024-03-31"] = 2, ["2024-04-01"] = 1 }, sizes(dates, ":day"))
    assert.are.same({ ["2024-03-31 14:00"] = 2, ["2024-04-01 00:00"] = 1 }, sizes(dates, ":hour"))
  end)

  it("refuse what is not an ISO date", function()
    for _, date in ipairs({
      "03/04/2024",
      "2023-02-29",
      "2024-13-01",
      "2024-01-01 25:00",
      "2024-01-011",
      1700000000,
    }) do
      support.assert_fails(function()
        sizes({ date }, ":month")
      end, "not a date", "2024-03-09")
    end
  end)
end)

describe("bins", function()
  it("hold their lower edge, and NaN is missing", function()
    local ages = { 17.9, 18, 40, NAN, -3, 1 / 0, NAN }
    assert.are.same(
      { ["[-inf, 18)"] = 2, ["[18, 40)"] = 1, ["[40, inf)"] = 2, ["(missing)"] = 2 },
      sizes(ages, ":edges=18,40")
    )
    assert.are.same(
      { ["[-10, 0)"] = 1, ["[0, 10)"] = 2, ["(missing)"] = 1 },
      sizes({ -3, 0, 9, NAN }, ":width=10")
    )
    assert.are.same(
      { ["[-inf, 2.5)"] = 2, ["[2.5, inf)"] = 2, ["(missing)"] = 1 },
      sizes({ 4, 1, NAN, 3, 2 }, ":quantiles=2")
    )
    assert.are.same({ [1] = 1, ["(missing)"] = 2 }, sizes({ NAN, 1, -NAN }, ""))
  end)

  it("have the edges that decimals do", function()
    local expected = { ["[0.3, 0.4)"] = 1, ["[0.6, 0.7)"] = 1, ["[0.7, 0.8)"] = 1 }
    for _, dtype in ipairs({ "float64", "float32" }) do
      assert.are.same(expected, sizes(lumet.tensor({ 0.3, 0.6, 0.7 }, dtype), ":width=0.1"))
    end
  end)

  it("refuse text, and settings that make no sense", function()
    for cut, message in pairs({
      ["edges=2,1"] = "ascending",
      ["edges="] = "ascending",
      ["width=0"] = "above 0",
      ["quantiles=1"] = "from 2",
    }) do
      support.assert_fails(function()
        sizes({ 1 }, ":" .. cut)
      end, message)
    end
    support.assert_fails(function()
      sizes({ "12", "old" }, ":width=5")
    end, "'old'")
  end)
end)

describe("a missing group", function()
  it("is refused where the script reads the key, or whole groups are drawn", function()
    local data = { y_pred = { 1, 2 }, extra = { site = { 1, NAN } }, by = "site" }
    local reader =
      support.load("return function(_, y_pred, _, extra) return y_pred * extra.site end")
    support.assert_fails(function()
      lumet.evaluate(reader, data)
    end, "missing")
    data.by, data.resample, data.ci = nil, "site", 0.9
    support.assert_fails(function()
      lumet.evaluate("mean", data)
    end, "missing")
  end)
end)

describe("several baselines", function()
  it("each give what it does alone, on the same resamples", function()
    local noise = lumet.random(60, 5)
    local others = { near = noise * 0.5, far = noise * 3 }
    local data = { y_true = lumet.zeros(60), y_pred = noise, resamples = 60 }
    data.extra, data.baseline = others, { "near", "far" }
    local found = lumet.compare("mae", data)
    support.assert_close(
      { noise:mean(), noise:mean() / 2, -2 * noise:mean() },
      { found.model, found.baselines.near.difference, found.baselines.far.difference }
    )
    assert.are.equal("the baseline is better", found.baselines.near.verdict)
    data.extra, data.baseline = nil, others.far
    assert.are.same(lumet.compare("mae", data), found.baselines.far)
  end)
end)
