local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails
local BY_WEIGHT, SUMMED =
  { inputs = { "sample_weight" } }, { inputs = { "sample_weight" }, sum = true }

local function loss_of(update, gradient)
  local Loss = lumet.loss({ gradient = gradient })
  function Loss.update(_, y_true, y_pred, weight, extra)
    return update(y_true, y_pred, weight, extra)
  end
  return lumet.new(Loss)
end

local function squared(y_true, y_pred)
  return (y_pred - y_true) ^ 2
end

local function self_weighted(y_true, y_pred, weight)
  return lumet.where(weight, weight * squared(y_true, y_pred), 0):sum() / weight:sum()
end

local function slope(_, y_true, y_pred)
  return 2 * (y_pred - y_true)
end

describe("the weights' gradient", function()
  local y_true, y_pred, weight = { 0, 0, 0 }, { 1, 2, 3 }, { 3, 1, 0 } -- the mean is 7 / 4

  for way, gradient in pairs({ automatic = false, numeric = "numeric", ["with a hook"] = slope }) do
    for kind, update in pairs({ engine = squared, script = self_weighted }) do
      it(("is right, %s, where the %s applies them"):format(way, kind), function()
        local loss = loss_of(update, gradient or nil)
        local mean = loss:derive(y_true, y_pred, weight, nil, BY_WEIGHT)
        assert_close({ -3 / 16, 9 / 16, 29 / 16 }, mean.gradients.sample_weight, 1e-6)
        assert_close({ 1.5, 1, 0 }, mean.gradient, 1e-6)
        local sum = loss:derive(y_true, y_pred, weight, nil, SUMMED)
        assert_close({ 1, 4, 9 }, sum.gradients.sample_weight, 1e-6)
        assert_close({ 6, 4, 0 }, sum.gradient, 1e-6)
        assert_close(7 / 4, loss:result())
      end)
    end

    it("is the script's own part in a pullback, " .. way, function()
      local function part(update, cotangent)
        local loss = loss_of(update, gradient or nil)
        local _, pullback = loss:forward(y_true, y_pred, weight, nil, BY_WEIGHT)
        return select(2, pullback(cotangent)).sample_weight
      end
      assert_close({ 0, 0, 0 }, part(squared, { 1, 1, 1 }))
      assert_close({ -3, 9, 29 }, part(self_weighted, 16), 1e-6)
    end)
  end

  it("leaves the Hessian as it is, and as cheap", function()
    local rows = 200000
    local settings = { inputs = { "sample_weight" }, hessian = true }
    local found =
      lumet.new("mse"):derive(lumet.zeros(rows), lumet.ones(rows), lumet.ones(rows), nil, settings)
    assert_close({ 2, 2 }, { rows * found.hessian:min(), rows * found.hessian:max() })
  end)

  local points = lumet.random({ 4, 3 }, 1)
  for name, batch in pairs({
    cross_entropy = { { 0, 2, 1, 1 }, points:softmax() },
    info_nce = { lumet.random({ 4, 3 }, 2), points },
    cox = { { 1, 3, 2, 4 }, { 0.5, -1, 0.25, 1 }, { event = { 1, 1, 1, 0 } } },
    ["dice_loss(pooled=true)"] = { lumet.random({ 4, 3 }, 2):gt(0.5), points },
  }) do
    it("is the slope of " .. name .. ", at a weight of 0 too", function()
      local loss, weights, step = lumet.new(name), lumet.tensor({ 2, 0, 1.5, 3 }), 1e-7
      local found = loss:derive(batch[1], batch[2], weights, batch[3], BY_WEIGHT)
      for row = 0, 3 do
        local moved = loss:derive(batch[1], batch[2], weights + step * lumet.eye(4)[row], batch[3])
        assert_close((moved.loss - found.loss) / step, found.gradients.sample_weight[row], 1e-4)
      end
    end)
  end

  it(
    "is refused for a row of weight 0 that could not count, and the batch is not counted",
    function()
      local loss = lumet.new("cross_entropy")
      loss:update({ 0 }, { { 0.5, 0.5 } })
      assert_fails(function()
        loss:derive({ 0, 7 }, { { 0.9, 0.1 }, { 0.5, 0.5 } }, { 1, 0 }, nil, BY_WEIGHT)
      end, "7", "weight of 0")
      assert_close(math.log(2), loss:result())
    end
  )
end)

describe("a derivative that is not supplied", function()
  it("is an error", function()
    local function asking(inputs, gradient)
      return function()
        loss_of(squared, gradient):derive(
          { 0 },
          { 1 },
          nil,
          { unused = { 1 } },
          { inputs = inputs }
        )
      end
    end
    assert_fails(asking({ "y_true" }), "y_true gets no gradient", "extra input")
    assert_fails(asking({ "sample_weight" }), "needs weights")
    assert_fails(asking({ "unused" }), "nothing ties it to unused")
    assert_fails(asking({ "unused" }, slope), "serves y_pred alone")
    assert_fails(asking("unused"), "a list of names")
  end)
end)
