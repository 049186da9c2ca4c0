local lumet = require("lumet")
local scoring = require("tests.lua.scoring")
local support = require("tests.lua.support")

local NAN = 0 / 0
local WITH_OUTPUTS = {
  "concordance_correlation",
  "d2_pinball",
  "d2_tweedie",
  "explained_variance",
  "kendall",
  "median_absolute_error",
  "pearson",
  "r2",
  "rmse",
  "rmsle",
  "spearman",
}
local OTHERS =
  { "mae", "mape", "max_error", "mse", "msle", "smape", "wmape", "d2_tweedie(power=1)" }

local score, assert_undefined, assert_refused =
  scoring.score, scoring.assert_undefined, scoring.assert_refused

for _, names in ipairs({ WITH_OUTPUTS, OTHERS }) do
  for _, name in ipairs(names) do
    describe(name, function()
      local y_true, y_pred = { 1, 2, 4, 8 }, { 2, 1, 5, 6 }

      it("drops a row of weight 0, and repeats one of weight 2", function()
        local weighted, warnings = score(
          name,
          { 1, 2, NAN, 4, 8 },
          { 2, 1, -9, 5, 6 },
          { 1, 2, 0, 1, 1 }
        )
        support.assert_close(score(name, { 1, 2, 2, 4, 8 }, { 2, 1, 1, 5, 6 }), weighted)
        assert.are.equal("", warnings)
      end)

      it("is NaN, with a warning, if no row counts", function()
        assert_undefined("counted", name, y_true, y_pred, { 0, 0, 0, 0 })
        assert_undefined("counted", name, { y_true }, { y_pred }, { 0 })
      end)

      it("never makes a number of NaN", function()
        for _, inputs in ipairs({ { y_true, { 2, NAN, 5, 6 } }, { { 1, NAN, 4, 8 }, y_pred } }) do
          local ok, result, warnings = pcall(score, name, inputs[1], inputs[2])
          assert.is_true(not ok or result ~= result)
          assert.truthy((ok and warnings or result):find("row 1"))
        end
      end)

      it("refuses unequal shapes, and a missing input", function()
        assert_refused("(4, 2)", name, y_true, lumet.ones({ 4, 2 }))
        assert_refused("y_pred", name, y_true)
      end)
    end)
  end
end

describe("several outputs", function()
  local y_true, y_pred = lumet.random({ 6, 2, 2 }, 1), lumet.random({ 6, 2, 2 }, 2)
  local rows, predicted_rows = y_true:reshape(6, 4), y_pred:reshape(6, 4)
  local weight = lumet.arange(6) + 1

  for _, name in ipairs(WITH_OUTPUTS) do
    it("are the columns for " .. name, function()
      local each = {}
      for i = 0, 3 do
        each[i + 1] = score(name, rows:take(i, 1), predicted_rows:take(i, 1), weight)
      end
      support.assert_close(
        each,
        score(name .. "(multioutput=raw_values)", rows, predicted_rows, weight),
        1e-10
      )
      local weighted = score(name .. "(output_weights={0, 3, 1, 0})", rows, predicted_rows, weight)
      support.assert_close((3 * each[2] + each[3]) / 4, weighted, 1e-10)
    end)

    it("are pooled on request, or beyond two axes, for " .. name, function()
      local spread_weight = (lumet.arange(24) / 4):floor() + 1
      local pooled = score(name, y_true:flatten(), y_pred:flatten(), spread_weight)
      support.assert_close(pooled, score(name, y_true, y_pred, weight), 1e-10)
      support.assert_close(
        pooled,
        score(name .. "(multioutput=pooled)", rows, predicted_rows, weight),
        1e-10
      )
    end)
  end
end)

describe("a constant input", function()
  local tenths, varied = lumet.full(7, 0.1), lumet.arange(7) + 1 -- its mean rounds

  it("leaves correlations undefined", function()
    for _, name in ipairs({ "pearson", "spearman", "kendall", "kendall(variant=c)" }) do
      assert_undefined("does not vary", name, tenths, varied, varied / 10)
      assert_undefined("does not vary", name, varied, tenths)
    end
    assert_undefined("does not vary", "pearson(axis=1)", { tenths }, { varied })
    assert_undefined("one constant", "concordance_correlation", tenths, tenths)
  end)

  it("gives R² and its kin scikit-learn's 1 or 0, with a warning", function()
    for _, name in ipairs({ "r2", "explained_variance", "d2_pinball" }) do
      local missed, warnings = score(name, tenths, varied, varied / 10)
      assert.are.same({ 0, 1 }, { missed, (score(name, tenths, tenths)) })
      assert.truthy(warnings:find("y_true is constant"))
      assert_undefined("does not vary", name .. "(force_finite=false)", tenths, varied)
      assert_undefined("does not vary", name, { 1 }, { 2 })
    end
    assert_undefined("does not vary", "d2_tweedie(power=1.5)", tenths, varied)
  end)

  it("of zeros is no error for smape, and leaves wmape undefined", function()
    assert.are.equal(1, (score("smape", { 0, 0 }, { 0, 3 })))
    assert_undefined("all 0", "wmape", { 0, 0 }, { 0, 3 })
    assert.are.equal(
      0.5,
      (score("cosine_similarity", { { 0, 0 }, { 0, 2 } }, { { 1, 1 }, { 0, 1 } }))
    )
  end)
end)

describe("a regression score", function()
  it("refuses options that it cannot follow", function()
    for name, text in pairs({
      ["r2(multioutput=mean)"] = "uniform_average, raw_values, pooled, variance_weighted",
      ["rmse(multioutput=variance_weighted)"] = "cannot be 'variance_weighted'",
      ["rmse(output_weights={1, -1})"] = "a number from 0",
      ["rmse(output_weights={0, 0})"] = "not all 0",
      ["rmse(output_weights={1, 2, 3})"] = "3 numbers, but there are 2 outputs",
      ["rmse(output_weights={1, 2}, multioutput=pooled)"] = "cannot go with",
      ["r2(regressors=-1)"] = "regressors",
      ["d2_pinball(alpha=2)"] = "alpha",
      ["d2_tweedie(power=0.5)"] = "power",
      ["kendall(variant=a)"] = "b, c",
      ["msle(clip_below=zero)"] = "clip_below",
      ["mape(epsilon=-1)"] = "epsilon",
      ["pearson(axis=-2)"] = "axis 0 hold the samples",
      ["cosine_similarity(axis=0)"] = "axis 0 hold the samples",
    }) do
      assert_refused(text, name, { { 1, 2 }, { 3, 5 } }, { { 1, 3 }, { 2, 4 } })
    end
  end)

  it("names a value outside its domain", function()
    assert_refused("y_pred is -1 in row 1", "msle", { 1, 1 }, { 0, -1 })
    assert_refused("clip_below=0", "rmsle", { 1, -2 }, { 0, 1 })
    assert_refused("y_pred is 0 in row 0", "d2_tweedie(power=1)", { 1, 2 }, { 0, 1 })
    assert_refused("y_true is 0 in row 1", "d2_tweedie(power=2)", { 1, 0 }, { 1, 1 })
  end)

  it("has no adjusted R² from too few rows", function()
    assert_undefined("more rows", "r2(regressors=2)", { 1, 2, 4 }, { 1, 2, 3 })
  end)

  it("takes the midpoint for a median between two values, whatever the weights round to", function()
    local errors = lumet.arange(10)
    assert.are.equal(4.5, (score("median_absolute_error", errors, 0 * errors, lumet.full(10, 0.1))))
  end)

  it("orders 100,000 rows", function()
    -- The second half comes first: the pairs across the halves are the discordant ones.
    local n, half = 100000, 50000
    local y = lumet.arange(n)
    support.assert_close(1 - 4 * half ^ 2 / (n * (n - 1)), (score("kendall", y, (y + half) % n)))
    support.assert_close(1 - 6 * half ^ 2 / (n ^ 2 - 1), (score("spearman", y, (y + half) % n)))
  end)
end)

describe("mean and sum", function()
  it("take y_pred, or y_true alone", function()
    assert.are.equal(5, (score("mean", { 1, 1 }, { 2, 6 }, { 1, 3 })))
    assert.are.equal(3, (score("sum", { 1, 2 })))
  end)
end)
