-- However groups and resamples are worked out, they give what the script gives on those rows alone.
local core = require("lumet.core")
local evaluation = require("lumet.tools.evaluation")
local lumet = require("lumet")
local support = require("tests.lua.support")

local ROWS = 1500

local function noise(seed, ...)
  return lumet.random({ ROWS, ... }, seed)
end

local groups, weight = (noise(1) ^ 2 * 12):floor() * 1009, (noise(2) - 0.2):relu()
local ids, scores = (noise(3) * 4):floor():astype("int64"), noise(4, 4):softmax()
local flags, numbers = noise(5):gt(0.6), noise(6):astype("float32")

local function stateful(update, result)
  return lumet.metric({
    reset = function(self)
      self.parts = { total = lumet.Sum(), top = lumet.Max() }
    end,
    update = update,
    result = result or function(self)
      return self.parts.total:value()
    end,
  })
end

local JOBS = {
  mse = { "mse", noise(7, 3), noise(8, 3) },
  ["squares past float32"] = { "mse", numbers * 0, numbers * 2 ^ 70 },
  columns = { "rmse(multioutput=raw_values)", noise(7, 3), noise(8, 3) },
  pooled = { "rmse", noise(7, 2, 3), noise(8, 2, 3) },
  extreme = { "max_error", noise(7), numbers },
  counts = { "f1(average=macro)", ids, scores },
  ["counts by class"] = { "recall(average=none)", ids, scores },
  matrix = { "confusion_matrix", ids, scores },
  binary = { "f1", flags, numbers },
  masked = { "cross_entropy(ignore_index=2)", ids, scores },
  moments = { "pearson", noise(7), numbers },
  rows = { "roc_auc", flags, numbers },
  ["a batch's total"] = {
    stateful(function(self, _, y_pred, weights)
      self.parts.total:add((y_pred * (weights or 1)):sum())
    end),
    flags,
    numbers,
  },
  ["the number of rows"] = {
    stateful(function(self, y_true, _, _)
      self.parts.total:add(#y_true)
    end),
    flags,
    numbers,
  },
  ["sorted values that are nearly all 0"] = {
    stateful(function(self, _, y_pred, _)
      self.parts.total:add(y_pred:gt(0.998):sort())
    end),
    flags,
    numbers,
  },
  ["a state that is read"] = {
    stateful(function(self, _, y_pred, _)
      self.parts.top:add(y_pred)
      self.best = self.parts.top:value()
    end, function(self)
      return self.best
    end),
    flags,
    numbers,
  },
}

local function result_on(job, rows, weights)
  local metric = lumet.new(job[1])
  metric:update(job[2]:take(rows, 0), job[3]:take(rows, 0), weights and weights:take(rows))
  return metric:result()
end

describe("groups give each one's own result", function()
  for name, job in pairs(JOBS) do
    for _, weights in ipairs({ false, weight }) do
      it(name .. (weights and ", with weights" or ""), function()
        local started = evaluation.start(lumet.new(job[1]), { by = "group" })
        for _, ends in ipairs({ { 0, 700 }, { 700, 710 }, { 710, 1490 }, { 1490, ROWS } }) do
          local function part(x)
            return x and x:slice(0, ends[1], ends[2]) or nil
          end
          started:update(part(job[2]), part(job[3]), part(weights), { group = part(groups) })
        end
        started:result() -- which must change nothing
        local found = started:result()
        for _, key in ipairs(groups:unique():totable()) do
          local rows = lumet.arange(ROWS):filter(groups:eq(key))
          support.assert_close(result_on(job, rows, weights or nil), found.by[key], 1e-6, key)
          assert.equal(#rows, found.rows[key])
        end
      end)
    end
  end

  it("with no more passes for many groups than for a few", function()
    local function passes(count)
      core.record(true)
      lumet.evaluate("mae", { y_true = flags, y_pred = numbers, by = lumet.arange(ROWS) % count })
      return select(2, core.record(false):gsub("\t", ""))
    end
    assert.is_true(passes(1000) < 2 * passes(3))
  end)
end)

describe("an interval from two resamples runs between their results", function()
  for name, job in pairs(JOBS) do
    it(name, function()
      local found
      support.warnings(function()
        found = lumet.evaluate(
          job[1],
          { y_true = job[2], y_pred = job[3], weight = weight, ci = 0.5, resamples = 2 }
        )
      end)
      local results = {}
      for seed = 1, 2 do
        results[seed] = result_on(job, (lumet.random(ROWS, seed) * ROWS):floor(), weight)
      end
      local is_given = lumet.eq(found.low, found.low) -- a stuck one is refused
      local function ends(low, high)
        return { lumet.where(is_given, low, 0), lumet.where(is_given, high, 0) }
      end
      support.assert_close(
        ends(lumet.minimum(results[1], results[2]), lumet.maximum(results[1], results[2])),
        ends(found.low, found.high),
        1e-6
      )
      assert.is_true(lumet.any(is_given) == 1 or job[1] == "max_error" or type(job[1]) == "table")
    end)
  end
end)
