-- A refused batch leaves no trace in a state of any size. Each script here is run twice, once with
-- bad batches among the good, and must end the same.
local differ = require("lumet.state.differ")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function script(reset, update, top)
  return ([[local lumet = require("lumet") %s
    local M = lumet.metric({})
    function M:reset(previous) self.rows, self.n = {}, previous and #previous.rows or 0 %s end
    function M:update(y, _, _, extra)
      for i, x in ipairs(y:totable()) do self.rows[#self.rows + 1] = x %s end
      self.total:add(y)
      lumet.expect(y:ge(0), "negative")
    end
    function M:result() return #self.rows end
    return M]]):format(top or "", "self.total = lumet.Sum() " .. reset, update)
end

local SCRIPTS = {
  ["a list"] = script("", "local _ = extra.key"),
  ["accumulators by key"] = script(
    "self.by = {}",
    [[local key = extra.key[i]
      self.by[key] = self.by[key] or { lumet.Mean(), lumet.List(), lumet.Moments() }
      for _, each in ipairs(self.by[key]) do each:add({ x }) end]]
  ),
  ["entries that are overwritten and removed"] = script(
    "self.seen, self.cells = {}, lumet.buffer(20000) self.again = self",
    "self.seen[extra.key[i]] = not self.seen[extra.key[i]] or nil self.cells[i] = self.cells[i] + x"
  ),
  ["a table that the hook knows by an upvalue"] = script(
    "self.counts = {} counts = self.counts",
    "counts[extra.key[i]] = (counts[extra.key[i]] or 0) + 1",
    "local counts"
  ),
  ["objects with methods"] = script(
    "self.tally = setmetatable({ n = 0 }, Tally)",
    "self.tally:add(x + #extra.key)",
    "local Tally = {} Tally.__index = Tally function Tally:add(x) self.n = self.n + x end"
  ),
}

local function feed(metric, step, is_bad)
  local values, keys = {}, {}
  for i = 1, step % 3 == 0 and 40 or 5 do
    values[i], keys[i] = (step * 7 + i) % 11 + 0.1, "k" .. (step * 13 + i) % 150
  end
  values[#values] = is_bad and -1 or values[#values]
  assert.are.equal(not is_bad, (pcall(metric.update, metric, values, nil, nil, { key = keys })))
  keys[1] = "the host's again"
end

describe("refused batches leave no trace in", function()
  for name, source in pairs(SCRIPTS) do
    it(name, function()
      local tried, spared = support.load(source), support.load(source)
      for step = 1, 150 do
        feed(tried, step)
        feed(spared, step)
        for _ = 1, step % 37 == 0 and 2 or step % 50 == 0 and 1 or 0 do
          feed(tried, step + 1, true)
        end
      end
      assert.are.equal(50 * 40 + 100 * 5, tried:result())
      assert.is_nil((differ.find(spared.instances[1].state, tried.instances[1].state)))
      feed(tried, 1, true)
      tried:reset()
      assert.are.equal(50 * 40 + 100 * 5, tried.instances[1].state.n)
    end)
  end
end)

describe("with a large state, a refused batch", function()
  local function listing(value_of)
    return lumet.new({
      reset = function(self)
        self.rows = {}
      end,
      update = function(self, y_true)
        for _ = 1, 50 do
          table.insert(self.rows, value_of())
        end
        assert(y_true[0] > 0)
      end,
      result = function(self)
        return lumet.sum(self.rows)
      end,
    })
  end

  local function assert_unchanged_by_refusal(metric, between)
    for step = 1, 60 do
      metric:update({ 1 })
      local _ = between and between(step)
    end
    local before = metric:result()
    assert.is_false(pcall(metric.update, metric, { 0 }))
    assert.are.equal(before, metric:result())
  end

  it("keeps random numbers as they were drawn", function()
    assert_unchanged_by_refusal(listing(math.random))
    assert_unchanged_by_refusal(listing(function()
      return lumet.random(1)[0]
    end))
  end)

  it("keeps what was counted under settings that the host has changed since", function()
    local scale, settings = 1, { offset = 0 }
    assert_unchanged_by_refusal(
      listing(function()
        return scale + settings.offset
      end),
      function(step)
        scale, settings.offset = step, step % 7
      end
    )
    assert.are.same({ 60, 60 % 7 }, { scale, settings.offset })
  end)

  it("repeats nothing that the hook does outside its state", function()
    local calls, log = 0, {}
    assert_unchanged_by_refusal(listing(function()
      calls = calls + 1
      log[#log + 1] = calls % 50 == 0 and calls or nil
      return calls
    end))
    assert.are.same({ 61 * 50, 61 }, { calls, #log })
  end)

  it("leaves the short form's mean, and the other members of a collection", function()
    local short = support.load([[return { update = function(self, y)
      for i = 1, 100 do self[#self + 1] = i end
      return y * #self end }]])
    local all =
      lumet.collection({ short = short, later = listing(function()
        return 1
      end) })
    for step = 1, 21 do
      assert.are.equal(step ~= 20, (pcall(all.update, all, { step ~= 20 and 1 or 0 })))
    end
    assert.are.same({ short = 100 * (1 + 20) / 2, later = 20 * 50 }, all:result())
  end)

  it("is undone after a time limit too", function()
    finally(function()
      lumet.set_limits({})
    end)
    local metric = support.load(
      [[return { result = function(self) return #self end,
      update = function(self, y) repeat self[#self + 1] = 1 until y[0] > 0 and #self % 500 == 0 end }]]
    )
    for _ = 1, 4 do
      metric:update({ 1 })
    end
    lumet.set_limits({ time_limit = 0.02 })
    support.assert_fails(function()
      metric:update({ 0 })
    end, "time limit")
    lumet.set_limits({})
    assert.are.equal(2000, metric:result())
  end)

  it("does not make updates slow down as the state grows", function()
    local _, report, findings =
      lumet.check(support.load(script("", "calls = calls + 1", "local calls = 0")))
    assert.are.same(
      { "growth", "passed" },
      { findings[#findings].law, findings[#findings].verdict },
      report
    )
  end)
end)

describe("a hook that updates its own metric", function()
  for _, size in ipairs({ 0, 1, 1000 }) do
    it(("loses nothing if either update fails, with %d entries"):format(size), function()
      local metric
      metric = lumet.new({
        reset = function(self)
          self.total = lumet.Sum()
          for i = 1, size do
            self[i] = 0
          end
        end,
        update = function(self, y_true)
          self.total:add(y_true[0])
          self[1] = self[1] and self[1] + 1
          if #y_true > 1 then
            pcall(metric.update, metric, y_true:slice(0, 1))
          end
          assert(y_true[0] > 0)
        end,
        result = function(self)
          return { self.total:value(), self[1] }
        end,
      })
      metric:update({ 1 })
      metric:update({ 2, 4, -8, 16 })
      assert.is_false(pcall(metric.update, metric, { -32, 64, 128 }))
      assert.are.same({ 1 + 2 + 4, size > 0 and 3 or nil }, metric:result())
      assert.are.equal(1 + 4 + 3, (require("lumet.core").progress(metric[1])))
    end)
  end
end)
