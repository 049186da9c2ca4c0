-- Inputs and weights that a script does not read, and what it says that it takes.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function assert_refused(metric, extra, ...)
  support.assert_fails(function()
    metric:update({ 1, 0 }, { 0.4, 0.1 }, nil, extra)
  end, ...)
end

describe("a named input that no script reads", function()
  it("is refused, with what was meant", function()
    assert_refused(lumet.new("mae"), { weight = { 1, 0 } }, "'weight'", "sample_weight")
    assert_refused(lumet.new("accuracy"), { threshold = 0.3 }, "option", "accuracy(threshold=")
    assert_refused(
      lumet.collection({ "mae", "mse" }),
      { mask = { 1, 0 } },
      "'mask'",
      "sample_weight"
    )
    assert_refused(lumet.new("ndcg"), { qeury = { 1, 1 } }, "did you mean 'query'")
    assert_refused(lumet.new("ndcg"), { query = { 1, 1 }, weight = { 1, 1 } }, "sample_weight")
    support.assert_fails(function()
      lumet.evaluate("mae", { y_true = { 1 }, y_pred = { 1 }, extra = { weights = { 1 } } })
    end, "sample_weight")
  end)

  for way, source in pairs({
    ["by a field"] = "return function(_, p, _, more) return p * more.price end",
    ["by its text"] = "return function(_, p, _, extra) return p * extra['price'] end",
    ["in a helper"] = [[local function price(inputs) return inputs.price end
      return function(_, p, _, extra) return p * price(extra) end]],
    ["only when an option says so"] = [[return { options = { priced = true },
      update = function(self, _, p, _, extra) return self.options.priced and p * extra.price or p end }]],
  }) do
    it("is told from one that is read " .. way, function()
      local metric = support.load(source)
      metric:update(nil, { 2 }, nil, { price = { 3 } })
      assert.are.equal(6, metric:result())
      assert_refused(metric, { price = { 1, 1 }, mask = { 1, 0 } }, "'mask'")
    end)
  end

  it("is no error for a script that takes them all, or if it is spare", function()
    local all = support.load([[return function(_, p, _, extra)
      for _, value in pairs(extra) do p = p + value end return p end]])
    all:update(nil, { 1 }, nil, { a = { 2 }, b = { 4 } })
    assert.are.equal(7, all:result())
    local mae = lumet.new("mae")
    mae:update({ 0 }, { 2 }, nil, setmetatable({ id = { 5 } }, { spare = { id = true } }))
    assert.are.equal(2, mae:result())
  end)
end)

describe("weights", function()
  local function total(parameters, body)
    local metric = support.load(([[return {
      reset = function(self) self.total = require("lumet").Sum() end,
      update = function(self, %s)
        self.total:add(%s)
      end,
      result = function(self) return self.total:value() end }]]):format(parameters, body))
    metric:update({ 1, 2 }, nil, { 3, 0 })
    return metric:result()
  end

  it("that a script never uses are refused", function()
    for parameters, body in pairs({
      y = "y",
      ["y, _"] = "y",
      ["y, _, w"] = "y --[[ w ]]",
      ["y, _, total"] = "y, self.total and 'total' and nil",
    }) do
      support.assert_fails(function()
        total(parameters, body)
      end, "user.lua:3", "never uses them", "name that parameter _")
    end
  end)

  it("may be used, or declined by name", function()
    assert.are.equal(3, total("y, _, w", "y, w"))
    assert.are.equal(3, total("y, _, _", "y"))
    assert.are.equal(3, total("y, ...", "y, select(2, ...) and select(2, ...)"))
  end)
end)

describe("inputs", function()
  it("holds an extra input to its kind", function()
    local source =
      [[return require("lumet").metric({ inputs = { price = "numbers", shop = "labels" } },
      function(_, p, _, extra) return p * extra.price end)]]
    assert_refused(
      support.load(source),
      { price = { "$1", "$2" } },
      "takes numbers as price",
      "'$1'"
    )
    assert_refused(support.load(source), { price = { 1, 2 }, shop = { "a", "A" } }, "letter case")
  end)

  it("refuses a kind that there is not", function()
    support.assert_fails(function()
      support.load('return { inputs = { y_true = "label" }, update = function() end }')
    end, "lists or records, not 'label'")
  end)

  it("is in every stock script", function()
    for _, path in ipairs(require("lumet.core").stock_names()) do
      local loader = require("lumet.runtime.scripts.loader")
      local inputs = loader.run(loader.stock(path:match("[^.]*$"))).inputs
      assert.is_truthy(
        inputs and inputs.y_pred and (inputs.y_true or path == "text.pass_at_k"),
        path
      )
    end
  end)
end)

describe("self.training", function()
  it("is true until the host says otherwise, and outlasts a reset", function()
    local metric =
      support.load("return { update = function(self, y) return self.training and y or -y end }")
    metric:update({ 1 })
    assert.are.equal(1, metric:result())
    metric:set_training(false)
    metric:reset()
    metric:update({ 1 })
    assert.are.equal(-1, metric:result())
  end)
end)

describe("weights that are only tested, or given a default", function()
  local function update(body)
    local metric = support.load(([[
      local lumet = require("lumet")
      local Metric = lumet.metric()
      function Metric:reset() self.mean = lumet.Mean() end
      function Metric:update(y_true, y_pred, w) %s end
      function Metric:result() return self.mean:value() end
      return Metric]]):format(body))
    metric:update({ 1, 5 }, { 0, 0 }, { 1, 0 })
    return metric:result()
  end

  it("are refused, like those that are never named", function()
    for _, idle in ipairs({ "w = w or 1", "if w then y_pred = nil end", "assert(w ~= nil)" }) do
      support.assert_fails(function()
        update(idle .. " self.mean:add(y_true)")
      end, "weight")
    end
    assert.are.equal(1, update("w = w or 1 self.mean:add(y_true, w)"))
    assert.are.equal(1, update("self.mean:add(y_true, ({ w = w }).w)"))
  end)
end)
