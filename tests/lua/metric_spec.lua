local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails

local function summing(fields)
  local metric = lumet.metric(fields)
  function metric:reset()
    self.total = lumet.Sum()
  end
  function metric:update(y_true, _, weight)
    self.total:add(y_true, weight)
  end
  function metric:result()
    return self.total:value()
  end
  return metric
end

describe("the short form", function()
  it("counts rows, not batches", function()
    local mse = lumet.new("mse")
    mse:update({ 5 }, { 7 })
    mse:update({ 1, 2, 3 }, { 1, 2, 3 })
    assert.are.equal(1, mse:result())
  end)

  it("is sum(w m v) / sum(w m)", function()
    local metric = lumet.new(function(y_true, y_pred)
      return y_pred, y_true
    end)
    metric:update({ { 1, 0 }, { 2, 1 } }, { { 10, 0 / 0 }, { 20, 30 } }, { 3, 1 })
    assert_close((3 * 10 + 2 * 20 + 30) / (3 + 2 + 1), metric:result())
  end)

  it("refuses one value for the whole batch", function()
    local metric = lumet.new(function(y_true)
      return y_true:mean()
    end)
    assert_fails(function()
      metric:update({ 1, 2 })
    end, "one value for the whole batch", "metric_spec.lua:")
  end)

  it("drops a last axis of 1 that only one input has", function()
    local mae = lumet.new("mae")
    mae:update({ 1, 2 }, { { 2 }, { 5 } })
    mae:update({ { 1 } }, { 3 })
    assert.are.equal(2, mae:result())
  end)
end)

describe("hooks", function()
  it("start from an empty self at each reset, with the old state at hand", function()
    local metric = lumet.new({
      reset = function(self, previous)
        self.best = previous and math.max(previous.best, previous.last or 0) or 0
      end,
      update = function(self, y_true)
        self.last = y_true:sum()
      end,
      result = function(self)
        return { best = self.best, last = self.last }
      end,
    })
    metric:update({ 3, 4 })
    metric:reset()
    metric:update({ 2 })
    assert.are.same({ best = 7, last = 2 }, metric:result())
    metric:reset()
    assert.are.same({ best = 7 }, metric:result())
  end)

  it("are not called for a batch with no rows", function()
    local metric = lumet.new({ update = error, result = os.time })
    assert.has_no.errors(function()
      metric:update({}, {})
    end)
  end)

  it("get other inputs by name, and text as strings", function()
    local metric = lumet.new(function(_, _, _, extra)
      return extra.price * (extra.unit[2] == "cents" and 0.01 or 1)
    end)
    metric:update(nil, nil, nil, { price = { 100, 300 }, unit = { "cents", "cents" } })
    assert_close(2, metric:result())
  end)

  it("give NaN and a warning if the result fails before any data", function()
    local metric, result = support.load([[return {
      update = function(self, y_true) self.last = y_true end,
      result = function(self) return self.last:sum() end }]])
    local warnings = support.warnings(function()
      result = metric:result()
    end)
    assert.is_true(result ~= result)
    assert.matches("has had no data", warnings[1])
  end)

  for wrong, right in pairs({ reset_states = "reset", update_state = "update", compute = "result" }) do
    it(("are offered in place of %s"):format(wrong), function()
      local fields = summing()
      fields[wrong], fields[right] = fields[right], nil
      assert_fails(function()
        lumet.new(fields)
      end, wrong, ("name it '%s'"):format(right))
    end)
  end
end)

describe("inputs", function()
  it("must have equal rows, and sound weights", function()
    local mse = lumet.new("mse")
    assert_fails(function()
      mse:update({ 1, 2 }, { 1, 2, 3 })
    end, "2 rows in y_true but 3 in y_pred")
    assert_fails(function()
      mse:update({ 1, 2 }, { 1, 2 }, { 1, -1 })
    end, "-1", "row 1")
  end)
end)

describe("a name", function()
  local function options_of(text)
    local source = [[local lumet = require("lumet")
      return lumet.metric({ update = function() end, options = {
        n = 1, word = "a", flag = false, any = lumet.optional } })]]
    return support.load(source, text).options
  end

  it("takes Lua literals and bare words as options", function()
    assert.are.same({ n = 1, word = "a", flag = false }, options_of(""))
    assert.are.equal(-math.huge, options_of("(n=-math.huge)").n)
    assert.are.same(
      { n = -2.5e3, word = "macro", flag = true, any = { 1, { "x, y" } } },
      options_of([[(n=-2.5e3, word = macro, flag=true, any={1, {'x, y'}})]])
    )
  end)

  it("takes a label", function()
    assert.are.equal("top5", lumet.new("top5=top_k_accuracy(k=5)").label)
    assert.are.equal("psnr(max_value=2)", lumet.new("scripts/examples/psnr.lua(max_value=2)").label)
  end)

  for name, advice in pairs({
    msee = "mse",
    roc_auc_score = "roc_auc",
    ["huber(delt=1)"] = "delta",
    ["huber(delta=big)"] = "must be a number",
    ["huber(delta=1"] = "expected",
  }) do
    it(("such as %s is refused with advice"):format(name), function()
      assert_fails(function()
        lumet.new(name)
      end, advice)
    end)
  end
end)

describe("a collection", function()
  it("gives each member's result under its label", function()
    local both = lumet.collection({ "mse", distance = "mae" })
    both:update({ 0, 0 }, { 1, 3 })
    assert.are.same({ mse = 5, distance = 2 }, both:result())
  end)

  it("refuses two equal labels", function()
    assert_fails(function()
      lumet.collection({ "mse", mse = "mae" })
    end, "two metrics have the label 'mse'")
  end)
end)

describe("a script", function()
  local function evaluate(expression)
    local source =
      "local seen = %s return { update = next, result = function() return seen and 1 or 0 end }"
    return support.load(source:format(expression)):result() == 1
  end

  it("has no way to files, processes, bytecode or the engine's insides", function()
    assert.is_true(evaluate("math.floor"))
    for name in ("io os debug package dofile loadfile string.dump getfenv jit"):gmatch("%S+") do
      assert.is_false(evaluate(name), name)
    end
    assert.is_false(evaluate(("load(%q)"):format(string.dump(function() end))))
    for _, module in ipairs({ "io", "os", "ffi", "lumet.core" }) do
      assert_fails(function()
        evaluate(("require(%q)"):format(module))
      end, "cannot require")
    end
  end)

  it("cannot disturb another", function()
    evaluate("(function() leak, math.pi, require('lumet').abs = 1, 3, nil end)()")
    assert.is_true(evaluate("leak == nil and math.pi > 3.1 and require('lumet').abs(-1) == 1"))
  end)
end)

describe("a slip in a script", function()
  for source, advice in pairs({
    ["function(y_true, y_pred, extra) return extra.price end"] = "'extra' would get weight",
    ["function(y_pred, y_true) return y_pred end"] = "'y_true' would get y_pred",
    ["function(self, y_true, y_pred) return self end"] = "a bare function has no self",
    ["function(y_true, y_pred) return y_true:max(y_pred) end"] = "a:maximum(b)",
  }) do
    it("is named: " .. advice, function()
      assert_fails(function()
        support.load("return " .. source):update({ 1 }, { 2 })
      end, advice)
    end)
  end
end)

describe("inputs that do not suit the script", function()
  it("names an absent one, whatever update calls it", function()
    for _, body in ipairs({ "p:abs() - y", "y - p" }) do
      support.assert_fails(function()
        support.load(("return function(y, p) return %s end"):format(body)):update({ 1 })
      end, "y_pred was not given", "pass it to update")
    end
  end)

  it("refuses one prediction that meets several labels", function()
    local function loss_of(body, y_true, y_pred)
      local source = "return require('lumet').loss(function(y, p) return %s end)"
      return (support.load(source:format(body)):value_and_grad(y_true, y_pred))
    end
    local wide, narrow = { { 1, 9 }, { 2, 9 } }, { { 1 }, { 2 } }
    support.assert_fails(function()
      loss_of("(p - y) ^ 2", wide, narrow)
    end, "all 2 columns of y_true", ":mean(-1)")
    assert.are.equal((64 + 49) / 4, loss_of("((p - y) ^ 2):mean(-1)", wide, narrow))
    assert.are.equal((64 + 49) / 4, loss_of("(p - y) ^ 2", narrow, wide))
  end)
end)
