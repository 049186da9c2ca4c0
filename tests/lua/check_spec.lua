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

local SQUARES = "self.total:add((y_pred - y_true) ^ 2, weight) return (y_pred - y_true) ^ 2"

local FAULTS = {
  finite = { update = "self.total:add((-1 - y_pred ^ 2):log(), weight)" },
  conditions = { update = "local any = y_pred:any() self.total:add(any and y_pred, weight)" },
  flat = {
    kind = "loss",
    update = "self.total:add(y_pred, weight) return y_pred:round() + 0 * y_pred",
  },
  hessian = { kind = "loss", update = SQUARES, more = "function Metric:hessian() return 1 end" },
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
    update = "self.most:add(y_pred) self.total:add(1 + 0 * y_pred, weight and weight:maximum(1))",
    result = "return self.most:value() + self.total:value()",
  },
  gradient = {
    kind = "loss",
    update = SQUARES,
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
      local is_for_losses = FAULTS[law].kind == "loss"
      assert.are.equal(is_for_losses and "skipped" or "passed", finding.verdict, law)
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

  it("shows the value that it got", function()
    local findings, _, text =
      findings_of("mae", { y_true = { 0, 0, 0, 0 }, y_pred = { 1, 2, 3, 5 } })
    assert.are.equal("2.75", findings.finite.detail)
    assert.matches("the result is a number: 2.75", text, 1, true)
  end)

  it("says where a NaN came from, and finds one field that is never a number", function()
    assert.matches("user.lua:4: 'log' gave nan", findings_of(script(FAULTS.finite)).finite.detail)
    local half =
      script({ result = "return { sum = self.total:value(), worst = lumet.Max():value() }" })
    assert.matches("the result.worst: NaN", findings_of(half).finite.detail, 1, true)
    local endless = script({ result = "return 1 / (0 * self.total:value())" })
    assert.are.equal("failed", findings_of(endless).finite.verdict)
  end)

  it("allows an infinity, a NaN field or a zero gradient that is right for the rows", function()
    local same = { { 0.5, 0.1 }, { 0.2, 0.3 }, { 0.9, 0.4 } }
    assert(lumet.check("psnr", { y_true = same, y_pred = same }))
    assert(lumet.check("hinge", { y_true = { 1, -1, 1 }, y_pred = { 5, -5, 5 } }))
    local rooted =
      script({ result = "return { self.total:value(), lumet.sqrt(self.total:value()) }" })
    assert(lumet.check(rooted, { y_pred = { -1, -2, -3 } }))
  end)

  it("passes a right hessian, and a positive stand-in where the loss is straight", function()
    local loss = "return require('lumet').loss({ %s update = function(_, y, p) return %s end })"
    for hook, formula in pairs({
      ["hessian = function(_, _, p) return p:exp() end,"] = "p:exp() - y * p",
      ["gradient = 'numeric', hessian = function(_, _, p) return p:exp() end,"] = "p:exp()",
      ["hessian = function() return 1 end,"] = "(p - y):abs()",
    }) do
      local findings, _, text = findings_of(support.load(loss:format(hook, formula)))
      assert.are.equal("passed", findings.hessian.verdict, text)
    end
    assert.is_false(lumet.check(support.load(loss:format("hessian = -1,", "(p - y):abs()"))))
  end)

  it("finds a dependence on the order of ties, in either input", function()
    for _, inputs in ipairs({ "y_pred, y_true", "y_true, y_pred" }) do
      local findings, _, text = findings_of(script({
        update = ("self.rows:add(lumet.stack({ %s }, 1))"):format(inputs),
        result = [[local rows = self.rows:value()
          return rows:take(1, 1):take(rows:take(0, 1):argsort()):cumsum():sum()]],
      }))
      assert.are.equal("failed", findings.row_order.verdict, text)
    end
  end)

  it("passes accumulators by key where keys are rare, unless weight 0 counts", function()
    local function by_key(weight)
      return support.load(([[local lumet = require("lumet")
        return { reset = function(self) self.by = {} end,
          update = function(self, _, y_pred, weight, extra)
            for i, key in ipairs(extra.key) do
              self.by[key] = self.by[key] or { lumet.Mean(), lumet.Sum() }
              for _, each in ipairs(self.by[key]) do each:add(y_pred[i - 1], %s) end
            end
          end,
          result = function(self)
            local found = {}
            for key, each in pairs(self.by) do found[key] = { each[1]:value(), each[2]:value() } end
            return found
          end }]]):format(weight))
    end
    local rows = { y_pred = { 1, 2, 3, 4 }, extra = { key = { "a", "b", "b", "c" } } }
    assert(lumet.check(by_key("weight and weight[i - 1]"), rows))
    assert(lumet.check(by_key("weight and weight[i - 1]")))
    local findings = findings_of(by_key("weight and math.max(weight[i - 1], 1)"), rows)
    assert.are.equal("failed", findings.weight_0.verdict)
  end)

  it("names randomness as a likely cause, only where there is some", function()
    for noise, cause in pairs({
      ["math.random()"] = "the same rows gave two results",
      ["lumet.random(#y_pred, 1)"] = "even with a seed",
    }) do
      local noisy = script({ update = ("self.total:add(y_pred * %s, weight)"):format(noise) })
      assert.matches("likely cause: randomness.*" .. cause, findings_of(noisy).batch_size.detail)
    end
    assert.not_matches("random", (select(3, findings_of(script(FAULTS.batch_size)))))
  end)

  it("makes up the kinds of input that a script declares", function()
    local function title_for(inputs, formula)
      local source = "return { inputs = %s, update = function(_, y, p, _, extra) return %s end }"
      return select(2, lumet.check(support.load(source:format(inputs, formula)))):match(
        "made%-up ([^\n]*)"
      )
    end
    assert.are.equal("numbers", title_for("{}", "p - y"))
    assert.matches("^labels 0 and 1 with", title_for("{ y_true = 'labels' }", "p - y"))
    assert.are.equal("class ids", title_for("{ y_true = 'labels', y_pred = 'labels' }", "p - y"))
    assert.are.equal(
      "numbers",
      title_for("{ group = 'labels' }", "extra.group:one_hot(2):sum(1) * p")
    )
  end)

  it("takes labels by name, or as numbers that are not ids", function()
    local pets = { "cat", "dog", "dog", "cat" }
    local findings, passed, text = findings_of(
      "recall(pos_label=cat)",
      { y_true = pets, y_pred = { "cat", "dog", "dog", "dog" } }
    )
    assert(passed, text)
    assert.are.equal("0.5", findings.finite.detail)
    findings = findings_of(
      "recall(classes={5, 7})",
      { y_true = { 7, 7, 7, 7, 5 }, y_pred = { 7, 5, 5, 5, 5 } }
    )
    assert.are.equal("0.25", findings.finite.detail)
  end)

  it("passes a script that divides by the total of y_true", function()
    assert(lumet.check(script({
      reset = "self.demand = lumet.Sum()",
      update = "self.total:add(y_pred, weight) self.demand:add(y_true, weight)",
      result = "return self.total:value() / self.demand:value()",
    })))
  end)

  it("is steered by lumet.expect with a Lua boolean", function()
    local draws = script({
      update = 'lumet.expect(y_pred:ndim() == 2, "needs draws") self.total:add(y_pred, weight)',
    })
    assert(lumet.check(draws))
    support.assert_fails(function()
      draws:update({ 1 }, { 1 })
    end, "user.lua:4: needs draws")
  end)

  for _, name in ipairs({ "ctc", "cosine_embedding", "ms_ssim" }) do
    it("makes up data for " .. name, function()
      assert(lumet.check(name, { skip = { "growth" } }))
    end)
  end

  for name in ("psnr zero_labels zero_count trimmed_loss stock_loss"):gmatch("%S+") do
    it("passes the example " .. name, function()
      assert(lumet.check(("scripts/examples/%s.lua"):format(name)))
    end)
  end
end)
