local core = require("lumet.core")
local lumet = require("lumet")
local scoring = require("tests.lua.scoring")
local support = require("tests.lua.support")

local NAN = 0 / 0
local FROM_FEATURES = { "calinski_harabasz", "davies_bouldin", "silhouette" }

local score, assert_undefined, assert_refused =
  scoring.score, scoring.assert_undefined, scoring.assert_refused

describe("a comparison with true classes", function()
  it("takes the best of a score for each cluster, and labels of any shape", function()
    local expected = { { 1, 1 }, { 0, 2 } }
    local scores = { { 0.6, 0.4 }, { 0.1, 0.9 }, { -2, 3 }, { 0, 1 } }
    support.assert_close(expected, (score("contingency_matrix", { 4, 4, 9, 9 }, scores)))
    local mask = lumet.tensor({ { 0, 1 }, { 1, 1 } }, "uint8")
    support.assert_close(expected, (score("contingency_matrix", { { 4, 4 }, { 9, 9 } }, mask)))
  end)

  it("refuses what is not a label, unless its weight is 0", function()
    assert_refused("y_pred is 0.5 in row 1", "rand", { 0, 1 }, { 0, 0.5 })
    assert_refused("y_true is nan in row 0", "v_measure", { NAN, 1 }, { 0, 1 })
    assert_refused("y_pred is nan in row 1", "v_measure", { 0, 1 }, { { 0, 1 }, { NAN, 0 } })
    assert_refused("as integers", "rand", lumet.eye(2), lumet.eye(2))
    assert_refused("y_pred", "rand", { 0, 1 })
    assert.are.equal(1, (score("rand", { 0, NAN, 1 }, { 5, 0.5, 3 }, { 1, 0, 1 })))
  end)

  it("takes fractions as weights only where it counts no pairs", function()
    support.assert_close(math.log(2), (score("mutual_info", { 0, 1 }, { 1, 0 }, { 0.1, 0.1 })))
    for _, name in ipairs({ "rand", "adjusted_rand", "fowlkes_mallows", "adjusted_mutual_info" }) do
      assert_refused("whole numbers", name, { 0, 1 }, { 1, 0 }, { 1, 0.5 })
    end
  end)

  it("is undefined with no rows, or for 0 / 0", function()
    assert_undefined("no row has counted", "adjusted_rand", { 0 }, { 0 }, { 0 })
    assert_undefined("alone", "adjusted_mutual_info(average_method=min)", { 0, 0, 1 }, { 0, 1, 2 })
    assert_refused("1e11", "adjusted_mutual_info", { 0, 1 }, { 0, 1 }, { 1e15, 1 })
    assert_refused("arithmetic, geometric, max, min", "adjusted_mutual_info(average_method=mean)")
  end)

  it("takes 20,000 clusters", function()
    -- Pairs against runs of four: each class lies in one cluster, which holds two classes.
    local rows = lumet.arange(40000)
    local classes, clusters = (rows / 2):floor() * 1e9, (rows / 4):floor()
    support.assert_close(math.log(10000), (score("mutual_info", classes, clusters)))
    support.assert_close(math.sqrt(1 / 3), (score("fowlkes_mallows", classes, clusters)))
  end)
end)

describe("a long stream", function()
  local rows, batches = lumet.arange(3000), 40
  local classes, clusters = rows % 2, rows % 3 - 1
  local points = lumet.stack({ 1e8 + 10 * clusters + 2 * classes, lumet.full(3000, 0.1) }, 1)
  local n = 3000 * batches

  for name, case in pairs({
    contingency_matrix = { classes, lumet.full({ 2, 3 }, n / 6) },
    calinski_harabasz = { points, (n * 200 / 3) / 2 / (n / (n - 3)) },
  }) do
    it("leaves " .. name .. " a small state, and survives a failed batch", function()
      local metric = lumet.new(name)
      collectgarbage()
      local before = core.memory()
      for _ = 1, batches do
        metric:update(case[1], clusters)
        support.assert_fails(function()
          metric:update(case[1], clusters + 0.5 * rows:eq(7))
        end, "whole number")
      end
      support.assert_close(case[2], metric:result(), 1e-8)
      collectgarbage()
      collectgarbage()
      assert.is_true(core.memory() - before < 8 * n)
    end)
  end
end)

describe("a score from features", function()
  local points, clusters = { 0, 2, 10, 14 }, { 7, 7, -1, -1 }

  it("takes one feature, and drops a row of weight 0", function()
    local expected = { 121 / (10 / 2), 3 / 11, (10 / 12 + 8 / 10 + 5 / 9 + 9 / 13) / 4 }
    for i, name in ipairs(FROM_FEATURES) do
      support.assert_close(expected[i], (score(name, points, clusters)))
      local weighted = score(name, { 0, 2, NAN, 10, 14 }, { 7, 7, 0.5, -1, -1 }, { 1, 1, 0, 1, 1 })
      support.assert_close(expected[i], weighted)
    end
  end)

  it("is undefined for one cluster, or one for each sample", function()
    for _, name in ipairs(FROM_FEATURES) do
      assert_undefined("two clusters", name, points, { 1, 1, 1, 1 })
      assert_undefined("two clusters", name, points, { 1, 2, 3, 4 })
      assert_undefined("two clusters", name, points, clusters, { 0, 0, 0, 0 })
    end
  end)

  it("refuses bad inputs", function()
    for _, name in ipairs(FROM_FEATURES) do
      assert_refused("y_true is inf in row 1", name, { 0, math.huge }, { 0, 1 })
      assert_refused("y_true must hold each sample's features", name, { 0, 1 }, lumet.eye(2))
      assert_refused("whole numbers", name, points, clusters, { 1, 1, 1, 0.5 })
    end
    assert_refused("no weights", "silhouette_samples", points, clusters, { 1, 1, 1, 1 })
    assert_refused("raise max_rows", "silhouette(max_rows=3)", points, clusters)
    assert_refused("chebyshev, cosine, euclidean", "silhouette(metric=l3)")
  end)

  it("sees that equal points have no spread", function()
    assert.are.equal(
      math.huge,
      (score("calinski_harabasz", { 0.1, 0.1, 0.1, 0.7 }, { 0, 0, 0, 1 }))
    )
    local result, warnings = score("calinski_harabasz", { 0.1, 0.1, 0.1, 0.1 }, { 0, 0, 1, 1 })
    assert.is_true(result ~= result)
    assert.truthy(warnings:find("all the points are the same"))
  end)

  it("finds no distance between equal points, however far out they lie", function()
    local here, there = lumet.random(50, 1) + 1e6, lumet.random(50, 2)
    local points_twice = lumet.stack({ here, here, here, here, there, there })
    for _, metric in ipairs({ "euclidean", "cosine" }) do
      local found =
        score(("silhouette_samples(metric=%s)"):format(metric), points_twice, { 0, 0, 1, 1, 2, 2 })
      support.assert_close({ 0, 0, 0, 0, 1, 1 }, found)
    end
  end)

  it("gives the silhouettes of more points than it compares at once", function()
    -- Each cluster has 200 points at each of two places 2 apart; the clusters are 10 apart.
    local rows = lumet.arange(800)
    local cluster, side = (rows / 400):floor(), rows % 2
    local nearest = lumet.where(side:eq(cluster), 11, 9)
    local found = score("silhouette_samples", 10 * cluster + 2 * side, cluster)
    support.assert_close(1 - 400 / 399 / nearest, found)
  end)
end)
