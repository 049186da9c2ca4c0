local lumet = require("lumet")
local support = require("tests.lua.support")

local NAN = 0 / 0

local function updated(spec, ...)
  local metric = lumet.new(spec)
  metric:update(...)
  return metric
end

local function assert_refused(spec, inputs, ...)
  support.assert_fails(function()
    updated(spec, inputs[1], inputs[2], inputs[3], inputs[4])
  end, ...)
end

local function assert_undefined(reason, metric)
  local warnings = support.warnings(function()
    support.assert_close(NAN, metric:result())
  end)
  assert.matches(reason, warnings[1], 1, true)
end

describe("a ranking score", function()
  it("gathers a query named by text from every batch", function()
    local mrr = updated("mrr", { 0, 1, 1 }, { 9, 5, 1 }, nil, { query = { "ab", "a", "" } })
    mrr:update({ 1, 0, 0 }, { 5, 7, 1 }, nil, { query = { "ab", "ab", "a" } })
    support.assert_close((1 / 3 + 1 + 1) / 3, mrr:result())
  end)

  it("weights a query by the weight that its items share, and drops an item of weight 0", function()
    for _, names in ipairs({ { 7, 8, 9 }, { "a", "b", "c" } }) do
      local a, b, c = names[1], names[2], names[3]
      local mrr = updated("mrr", { 0, 1, 0 }, { 9, 5, 7 }, { 3, 1, 0 }, { query = { a, b, b } })
      mrr:update({ 1, NAN }, { 5, NAN }, { 3, 0 }, { query = { a, c } })
      mrr:update({ 1 }, { NAN }, { 0 }, { query = { c } })
      support.assert_close((3 / 2 + 1) / 4, mrr:result())
    end
  end)

  it("gives a constant model what a random order would get", function()
    local relevance, scores = lumet.arange(1000):eq(500):reshape(1, -1), lumet.zeros({ 1, 1000 })
    local harmonic = (1 / lumet.arange(1, 1001)):sum()
    support.assert_close(harmonic / 1000, updated("mrr", relevance, scores):result(), 1e-10)
    support.assert_close(0.01, updated("hit_rate", relevance, scores):result(), 1e-10)
  end)

  it("does not count a query that is all padding, or has weight 0", function()
    local relevance, scores =
      { { 0, 1 }, { -1, -1 }, { NAN, 1 } }, { { 2, 1 }, { NAN, 0 }, { NAN, 0 } }
    for name, expected in pairs({ mrr = 0.5, coverage_error = 2, ndcg = 1 / lumet.log2(3) }) do
      local metric = updated(name .. "(ignore_index=-1)", relevance, scores, { 3, 1, 0 })
      support.assert_close(expected, metric:result())
    end
  end)

  it("says when no query has a score", function()
    assert_undefined("no query", updated("ndcg(zero_division=nan)", { { 0, 0 } }, { { 1, 2 } }))
    assert_undefined(
      "no query",
      updated("ndcg(ignore_index=-1)", { -1 }, { 1 }, nil, { query = { 4 } })
    )
  end)

  it("needs to know the queries", function()
    assert_refused("ndcg", { { 0, 1 }, { 1, 2 } }, "`query`; pass it by that name")
    assert_refused("ndcg", { { { 0 }, { 1 } }, { { 1 }, { 2 } } }, "`query`; pass it by that name")
    assert_refused("ndcg", { { 0, 1 }, { 1, 2 }, nil, { query = { 1 } } }, "each of the 2 rows")
    assert_refused(
      "ndcg",
      { { 0, 1 }, { 1, 2 }, nil, { query = { 1, NAN } } },
      "query is nan",
      "row 1"
    )
  end)

  it("refuses a mixture of ways to give them", function()
    local metric = updated("ndcg", { 1 }, { 1 }, nil, { query = { 1 } })
    support.assert_fails(function()
      metric:update({ 1 }, { 1 }, nil, { query = { "1" } })
    end, "both numbers and text")
    metric:update({ { 0, 1 } }, { { 1, 2 } })
    support.assert_fails(function()
      metric:result()
    end, "one form throughout")
  end)

  it("refuses bad relevance, NaN scores and weights for items", function()
    assert_refused("ndcg", { { { 1, -1 } }, { { 1, 2 } } }, "y_true is -1", "ignore_index")
    assert_refused("ndcg", { { { 1, 0 } }, { { 1, NAN } } }, "y_pred is nan", "row 0")
    local unequal = updated("ndcg", { 1 }, { 1 }, { 2 }, { query = { 1 } })
    unequal:update({ 0 }, { 2 }, nil, { query = { 1 } })
    support.assert_fails(function()
      unequal:result()
    end, "weights are for queries", "the same weight")
    assert_refused("ndcg", { { { 1, 0 } }, { { 1, 2 } }, { { 1, 2 } } }, "weights are for queries")
  end)

  it("refuses bad options", function()
    assert_refused("ndcg(k=0)", {}, "whole number from 1")
    assert_refused("ndcg(gain=squared)", {}, "linear, exponential")
    assert_refused("dcg(log_base=1)", {}, "above 1")
  end)
end)

describe("concordance_index", function()
  it("refuses missing or bad events, and NaN", function()
    local spec = "concordance_index"
    assert_refused(spec, { { 1, 2 }, { 1, 2 } }, "event", "pass it by that name")
    assert_refused(spec, { { 1, 2 }, { 1, 2 }, nil, { event = { 1, 2 } } }, "event is 2", "row 1")
    assert_refused(spec, { { 1, NAN }, { 1, 2 }, nil, { event = { 1, 1 } } }, "y_true is nan")
    assert_refused(spec, { { 1, 2 }, { 1, NAN }, nil, { event = { 1, 1 } } }, "y_pred is nan")
  end)

  it("is NaN with no pair to compare", function()
    assert_undefined(
      "no event",
      updated("concordance_index", { 1, 2 }, { 1, 2 }, nil, { event = { 0, 1 } })
    )
  end)
end)

describe("a row for each query", function()
  local relevance = (lumet.random({ 60, 9 }, 1) * 4 - 1.5):floor():maximum(-1) -- -1 is padding
  local scores = lumet.random({ 60, 9 }, 2)
  scores = lumet.where(lumet.arange(60):expand_dims(1):lt(20), (scores * 5):floor(), scores)
  local query = (lumet.arange(540) / 9):floor()
  for name in
    ([[ndcg() ndcg(k=3) dcg(k=3,gain=exponential) mrr() mrr(k=2) hit_rate(k=2) precision_at_k(k=3)
    recall_at_k(k=30) mean_average_precision(k=4) r_precision() query_auc() coverage_error()
    label_ranking_loss()]]):gmatch("%S+")
  do
    it("scores as its items do one by one, with ties and padding or without: " .. name, function()
      for spec, y_true in pairs({
        [name] = relevance:relu(),
        [name .. "(ignore_index=-1)"] = relevance,
      }) do
        local by_item = updated(spec, y_true:flatten(), scores:flatten(), nil, { query = query })
        support.assert_close(by_item:result(), updated(spec, y_true, scores):result(), 1e-10)
      end
    end)
  end
end)
