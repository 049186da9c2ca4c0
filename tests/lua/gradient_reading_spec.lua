-- Plain numbers that a loss reads out of its tensors.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails

local SOURCE = [[
local lumet = require("lumet")
local Loss = lumet.loss({})
function Loss:reset() self.mean, self.moments, self.rows = lumet.Mean(), lumet.Moments(), lumet.List() end
function Loss:update(y, p, w)
  local miss = p - y
  %s
end
return Loss]]

local function loss_of(body)
  return support.load(SOURCE:format(body))
end

local CUTTING = {
  "return miss ^ 2 + miss:mean():item() ^ 2",
  "return miss ^ 2 * p[0]",
  "return miss ^ 2 + lumet.tensor(p:totable()) * 10",
  "return miss ^ 2 + lumet.buffer(p)",
  "return miss ^ 2 + 1e-5 * p:max():item()",
  "return miss ^ 2 + (y * p:mean():item()):astype('float32')",
  "return (miss ^ 2):mean() + math.log(p:sum():item())",
  "return miss ^ 2, lumet.tensor(p:totable())",
  "return (miss ^ 2):minimum((miss ^ 2):quantile(0.5):item())",
  "local cut = miss:quantile(0.9):item() return lumet.where(miss:le(cut), miss ^ 2, 0) + cut",
  "self.mean:add(p) return miss ^ 2 / self.mean:value()",
  "self.moments:add(p) return miss ^ 2 / self.moments:value().variance",
  "self.rows:add(p) return miss ^ 2 * self.rows:value():mean()",
  "return miss ^ 2 + lumet.new('mae'):value_and_grad(y, p)",
  "local mae = lumet.new('mae') mae:update(y, p) return miss ^ 2 + mae:result()",
  "return miss ^ 2 + y:count_dominated(y, p)",
  "return miss ^ 2 * lumet.random(#p) * p:mean():item()",
}

-- Each with what it means, written without reading.
local HARMLESS = {
  ["if p:abs():max():item() > 1e6 then error('diverged') end return miss ^ 2"] = "return miss ^ 2",
  ["return miss ^ 2 * p:detach()[0]"] = "return miss ^ 2 * p:detach():take(0)",
  ["local first = p[0] return miss ^ 2 / p:detach():std()"] = "return miss ^ 2 / p:detach():std()",
  ["self.last = p:mean():item() self.mean:add(p) return miss ^ 2"] = "return miss ^ 2",
  ["local s = miss:totable() table.sort(s) return lumet.where(miss:le(s[math.ceil(0.8 * #s)]), miss ^ 2, 0)"] = "return miss:le(miss:detach():sort()[math.ceil(0.8 * #p) - 1]) * miss ^ 2",
  ["return miss ^ 2, miss:lt(miss:quantile(0.5):item())"] = "return miss ^ 2, miss:lt(miss:quantile(0.5))",
  ["local top = p:max():item() return (p - top):exp():sum():log() + top"] = "return p:logsumexp()",
  ["return (p:astype('float64') - p:mean():item()) ^ 2"] = "return (p - p:mean()) ^ 2",
  ["return miss ^ 2 * math.ceil(p:max():item())"] = "return miss ^ 2 * p:max():ceil()",
  ["return lumet.where(p:eq(p:max():item()), p, 0):sum()"] = "return p:max()",
  ["assert(p[0] == p:detach()[0]) return miss ^ 2"] = "return miss ^ 2",
}

describe("reading numbers", function()
  for _, dtype in ipairs({ "float32", "float64" }) do
    for _, rows in ipairs({ 11, 30001 }) do
      local y, p = lumet.random(rows, 1):astype(dtype), (lumet.random(rows, 2) + 1):astype(dtype)
      local what = (", for %d rows of %s"):format(rows, dtype)

      it("is refused each time if that cuts off gradient" .. what, function()
        for _, body in ipairs(CUTTING) do
          local loss = loss_of(body)
          for _ = 1, 2 do
            local ok, message = pcall(loss.derive, loss, y, p)
            assert(not ok, body)
            assert.matches("^user.lua:6: .*tensor operations.*numeric.*detach", message)
          end
          loss:update(y, p)
        end
      end)

      it("is otherwise free and silent" .. what, function()
        for body, meant in pairs(HARMLESS) do
          local expected = loss_of(meant):derive(y, p, nil, nil, { sum = true }).gradient
          local warnings = support.warnings(function()
            local found = loss_of(body):derive(y, p, nil, nil, { sum = true }).gradient
            assert((found - expected):abs():max() < 1e-5, body)
          end)
          assert.are.same({}, warnings)
        end
      end)
    end
  end

  it("is judged at the midpoint of a kink", function()
    local loss = loss_of("return (p - p:quantile(0.5):item()):abs()")
    assert_close({ -1 / 3, 1 / 3, 0 }, loss:derive({ 0, 0, 0 }, { 1, 7, 2 }).gradient)
  end)

  it("is refused by a pullback, and for the weights beside a hook", function()
    local _, pullback = loss_of(CUTTING[1]):forward({ 0, 0 }, { 1, 3 })
    assert_fails(function()
      pullback({ 1, 1 })
    end, "detach")
    local Hooked = lumet.loss({})
    function Hooked.update(_, _, p, w)
      return lumet.tensor(p:totable()) * w[0]
    end
    function Hooked.gradient(_, _, p, w)
      return 0 * p + w[0]
    end
    assert_close({ 1, 1 }, lumet.new(Hooked):derive(nil, { 1, 3 }, { 2, 2 }).gradient)
    assert_fails(function()
      lumet.new(Hooked):derive(nil, { 1, 3 }, { 2, 2 }, nil, { inputs = { "sample_weight" } })
    end, "detach")
  end)

  it("is refused on the first batch where it matters, however late", function()
    local loss = loss_of("return miss ^ 2 + math.max(p:max():item() - 500, 0)")
    for step = 1, 499 do
      loss:derive({ 0, 0 }, { 1, step })
    end
    assert_fails(function()
      loss:derive({ 0, 0 }, { 1, 501 })
    end, "detach")
  end)

  it("costs few more runs, which change no state and draw no random numbers", function()
    local function runs_of(update)
      local runs, seen = 0, lumet.Sum()
      local loss = lumet.new(lumet.loss(function(_, p)
        runs = runs + 1
        seen:add(1)
        return update(p)
      end))
      for step = 1, 640 do
        loss:derive(nil, lumet.random(5, step))
      end
      assert.are.equal(640, seen:value())
      return runs - 640
    end
    assert.are.equal(
      4,
      runs_of(function(p)
        return p:le(p:max():item()) * p ^ 2
      end)
    )
    assert.is_true(runs_of(function(p)
      return (p - p:mean():item()) ^ 2
    end) <= 14 * (4 + 10))
    local core, draws = require("lumet.core"), {}
    local start = core.random_state()
    for i, body in ipairs({ "local _ = p[0] ", "" }) do
      core.random_state(start)
      loss_of(body .. "return miss * lumet.random()"):derive({ 0 }, { 1 })
      draws[i] = lumet.random()
    end
    assert.are.equal(draws[1], draws[2])
  end)
end)
