local lumet = require("lumet")
local support = require("tests.lua.support")

-- A right metric, with one part at a time replaced.
local function script(parts)
  local source = ([[
local lumet = require("lumet")
local Metric, hidden = lumet.$kind({}), 0
function Metric:reset() self.total, self.rows = lumet.Sum(), lumet.List() $reset end
function Metric:update(y_true, y_pred, weight) $update end
function Metric:result() $result end
$more
return Metric]]):gsub("%$(%a+)", function(name)
    local usual = {
      kind = "metric",
      update = "self.total:add(y_pred, weight)",
      result = "return self.total:value()",
    }
    return parts[name] or usual[name] or ""
  end)
  return support.load(source)
end

local function findings_of(metric, settings)
  local passed, text, findings = lumet.check(metric, settings)
  local by_law = {}
  for _, finding in ipairs(findings) do
    by_law[finding.law] = finding
  end
  return by_law, passed, text
end

local FAULTS = {
  reset = { update = "hidden = hidden + y_pred:sum()", result = "return hidden" },
  one_row = { update = "self.total:add(y_pred:squeeze():sum(0))" },
  batch_size = { update = "self.total:add(y_pred:max())" },
  row_order = {
    update = "self.rows:add(y_pred)",
    result = "return self.rows:value():cumsum():sum()",
  },
  result = { result = "self.total:add(1) return self.total:value()" },
  merge = {
    reset = "self.n = 0",
    update = "self.n = self.n + y_pred:sum()",
    result = "return self.n",
    more = "function Metric:merge(other) self.n = other.n end",
  },
  save = { reset = "self.rule = function() end" },
  weight_2 = { update = "self.total:add(y_pred, weight and weight:gt(0))" },
  weight_0 = {
    reset = "self.most = lumet.Max()",
    update = "self.most:add(y_pred) self.total:add(1 + 0 * y_pred)",
    result = "return self.most:value() + self.total:value()",
  },
  gradient = {
    kind = "loss",
    update = "self.total:add((y_pred - y_true) ^ 2, weight) return (y_pred - y_true) ^ 2",
    more = "function Metric:gradient(y_true, y_pred) return y_pred - y_true end",
  },
  growth = { update = "self.rows:add(y_pred) self.total:add(self.rows:value():sort():sum() * 0)" },
}

describe("lumet.check", function()
  it("passes a right script, and says why a law does not apply", function()
    local findings, passed, text = findings_of(script({}))
    assert(passed, text)
    for law, finding in pairs(findings) do
      assert.is_not_nil(FAULTS[law], "no faulty script for " .. law)
      assert.are.equal(law == "gradient" and "skipped" or "passed", finding.verdict, law)
    end
    assert.matches("not a loss", findings.gradient.detail)
  end)

  for law, parts in pairs(FAULTS) do
    it("catches a breach of " .. law, function()
      local findings, passed, text = findings_of(script(parts))
      assert.is_false(passed)
      assert.are.equal("failed", findings[law].verdict, text)
      assert.matches("fix: ", findings[law].detail)
    end)
  end

  it("skips the laws that a script breaks on purpose, and no others", function()
    local parts = { more = 'Metric.skip_laws = { "row_order" }' }
    parts.update, parts.result = FAULTS.row_order.update, FAULTS.row_order.result
    local findings = findings_of(script(parts))
    assert.matches("skip_laws", findings.row_order.detail)
    assert.are.equal("passed", findings.batch_size.verdict)
  end)

  it("tells a short form not to weight its values, and that its data was a guess", function()
    local twice = support.load("return function(_, y_pred, w) return y_pred * (w or 1) end")
    local findings, _, text = findings_of(twice)
    assert.matches("do not multiply", findings.weight_2.detail)
    assert.matches("shape was a guess", text)
  end)

  it("gives rows of several values to a script that works along the last axis", function()
    local spread = "return require('lumet').loss(function(_, p) return %s end)"
    assert(lumet.check(support.load(spread:format("p:max(-1) - p:min(-1)"))))
    local findings = findings_of(support.load(spread:format("p:max(-1) - p:min()")))
    assert.are.equal("failed", findings.batch_size.verdict)
  end)

  it("blames the seam where a script reads earlier rows and has no merge hook", function()
    local lagged = script({
      update = "self.total:add(y_pred:sum() * #self.rows:value()) self.rows:add(y_pred)",
    })
    assert.matches("seam", findings_of(lagged).merge.detail)
  end)

  it("catches state in a global", function()
    local leaky = script({ update = "seen = (seen or 0) + y_pred:sum()", result = "return seen" })
    assert.are.equal("failed", findings_of(leaky).reset.verdict)
  end)

  it("catches a PSNR that averages batch means, and shows two rows that prove it", function()
    local psnr = script({
      reset = "self.mean = lumet.Mean()",
      update = "self.mean:add(-10 * lumet.log10(((y_pred - y_true) ^ 2):mean()))",
      result = "return self.mean:value()",
    })
    local data = { y_true = { 0, 0, 0, 0 }, y_pred = { 0.1, 0.1, 0.1, 0.001 } }
    local detail = findings_of(psnr, data).batch_size.detail
    assert.matches("0.1, 0.001]", detail:gsub("  +", " "), 1, true)
    assert.matches("23.009", detail, 1, true) -- -10 log10((0.01 + 0.000001) / 2)
    assert.matches("40", detail, 1, true) -- (20 + 60) / 2
  end)

  for name in ("psnr zero_labels zero_count trimmed_loss stock_loss"):gmatch("%S+") do
    it("passes the example " .. name, function()
      assert(lumet.check(("scripts/examples/%s.lua"):format(name)))
    end)
  end
end)
