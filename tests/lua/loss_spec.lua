local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails
local NAN = 0 / 0
local HESSIAN = { hessian = true }

local function loss_of(update, fields)
  if not fields then
    return lumet.new(lumet.loss(update))
  end
  fields.update = function(_, y_true, y_pred, weight, extra)
    return update(y_true, y_pred, weight, extra)
  end
  return lumet.new(lumet.loss(fields))
end

local function gradient_of(update, ...)
  return (select(2, loss_of(update):value_and_grad(...)))
end

local function squared(y_true, y_pred)
  return (y_pred - y_true) ^ 2
end

local function plain_squared(y_true, y_pred)
  local values = {}
  for i, miss in ipairs((y_pred - y_true):totable()) do
    values[i] = miss * miss
  end
  return values
end

describe("a loss", function()
  it("is differentiated as a weighted mean", function()
    local found = loss_of(squared):derive({ 0, 0, NAN }, { 1, 2, 5 }, { 3, 1, 0 }, nil, HESSIAN)
    assert_close(7 / 4, found.loss)
    assert_close({ 6 / 4, 4 / 4, 0 }, found.gradient)
    assert_close({ 6 / 4, 2 / 4, 0 }, found.hessian)
  end)

  it("gives a gradient in y_pred's shape as given, and in its precision", function()
    local gradient = gradient_of(squared, { 0, 0 }, lumet.tensor({ { 1 }, { 2 } }, "float16"))
    assert_close({ { 1 }, { 2 } }, gradient)
    assert.are.equal("float32", gradient:dtype())
    assert_close({ 1, 2 }, gradient_of(squared, { 0, 0 }, lumet.tensor({ 1, 2 }, "int64")))
  end)

  it("is 0, with a zero gradient, for a batch with no weight or no rows", function()
    local function whole(y_true, y_pred, weight)
      return (weight * squared(y_true, y_pred)):sum() / weight:sum()
    end
    for _, loss in ipairs({
      loss_of(squared),
      loss_of(whole),
      loss_of(plain_squared, { gradient = "numeric" }),
    }) do
      local nothing = { loss = 0, gradient = { 0, 0 }, hessian = { 0, 0 }, gradients = {} }
      assert_close(nothing, loss:derive({ 1, 2 }, { 3, 5 }, { 0, 0 }, nil, HESSIAN))
      assert_close({ 0, {} }, { loss:value_and_grad({}, {}) })
    end
  end)

  it("differentiates a factor that depends on y_pred", function()
    local function self_weighted(_, y_pred)
      return y_pred, y_pred -- (a^2 + b^2) / (a + b)
    end
    assert_close({ -1 / 8, 7 / 8 }, gradient_of(self_weighted, nil, { 1, 3 }))
    local numeric = loss_of(self_weighted, { gradient = "numeric" })
    assert_close({ -1 / 8, 7 / 8 }, numeric:derive(nil, { 1, 3 }).gradient, 1e-8)
  end)

  it("gives gradients for the extra inputs asked for", function()
    local function scaled(y_true, y_pred, _, extra)
      return squared(y_true + extra.offset, extra.scale * y_pred)
    end
    local extra, settings = { scale = 2, offset = { 1, 1 } }, { inputs = { "scale", "offset" } }
    for _, fields in ipairs({ {}, { gradient = "numeric" } }) do
      local found = loss_of(scaled, fields):derive({ 0, 0 }, { 1, 2 }, nil, extra, settings)
      assert_close({ 2, 6 }, found.gradient, 1e-8)
      assert_close({ scale = 7, offset = { -1, -3 } }, found.gradients, 1e-8)
    end
    assert_fails(function()
      loss_of(scaled):derive({ 0 }, { 1 }, nil, extra, { inputs = { "scael" } })
    end, "did you mean 'scale'")
  end)

  it("changes its state once a batch, and keeps no gradient in it", function()
    for _, way in ipairs({ false, "numeric" }) do
      local Drifting = lumet.loss({ gradient = way or nil })
      function Drifting:reset()
        self.calls, self.last, self.seen = 0, 0, lumet.Sum()
      end
      function Drifting:update(_, y_pred)
        self.calls = self.calls + 1
        self.seen:add(y_pred)
        local values = self.calls * (y_pred - self.last) ^ 2
        self.last = y_pred
        return values
      end
      function Drifting:result()
        return { calls = self.calls, seen = self.seen:value() }
      end
      local loss = lumet.new(Drifting)
      loss:derive(nil, { 1 }, nil, nil, HESSIAN)
      local found = loss:derive(nil, { 4 }, nil, nil, HESSIAN)
      assert_close({ loss = 18, gradient = { 12 }, hessian = { 4 }, gradients = {} }, found, 1e-6)
      assert_close({ calls = 2, seen = 5 }, loss:result())
    end
  end)

  it("is not counted if its gradient fails", function()
    local loss = loss_of(plain_squared)
    loss:update({ 0 }, { 2 })
    assert_fails(function()
      loss:value_and_grad({ 0 }, { 9 })
    end, "no gradient")
    assert.are.equal(4, loss:result())
  end)

  it("is the only kind of metric with a gradient", function()
    assert_fails(function()
      lumet.new(squared):value_and_grad({ 0 }, { 1 })
    end, "lumet.loss")
  end)
end)

describe("a pullback", function()
  local function masked(y_true, y_pred)
    return squared(y_true, y_pred), y_true:isfinite()
  end
  local ways = {
    automatic = {},
    numeric = { gradient = "numeric" },
    ["by hand"] = {
      gradient = function(_, y_true, y_pred)
        return 2 * (y_pred - y_true)
      end,
    },
  }
  for name, fields in pairs(ways) do
    it("multiplies any cotangent by the Jacobian, " .. name, function()
      local loss = loss_of(masked, fields)
      local values, pullback, mask = loss:forward({ 0, NAN, 1 }, { 1, 2, 4 })
      assert_close({ { 1, 0, 9 }, { 1, 0, 1 } }, { values, mask })
      loss:update({ 0 }, { 2 })
      assert_close({ 20, 0, -6 }, (pullback({ 10, 7, -1 })), 1e-8)
      assert_close({ 2, 0, 0 }, (pullback({ 1, 0, 0 })), 1e-8)
      assert_close(14 / 3, loss:result())
      assert_fails(function()
        pullback({ 1, 2 })
      end, "(2)", "(3)")
    end)
  end
end)

describe("a pullback", function()
  for _, fields in ipairs({ "", 'gradient = "numeric"' }) do
    it("includes the slope of a factor, with {" .. fields .. "}", function()
      local loss = support.load(([[local Loss = require("lumet").loss({ %s })
        function Loss:update(_, y_pred) return y_pred ^ 2, y_pred end
        return Loss]]):format(fields))
      local values, pullback, factor = loss:forward(nil, { 1, 2, 0 })
      assert_close({ { 1, 4, 0 }, { 1, 2, 0 } }, { values, factor })
      assert_close({ 3, 12, 0 }, (pullback(factor)), 1e-8) -- the slope of y_pred ^ 3
    end)
  end
end)

describe("in a gradient", function()
  it("an exact zero beats NaN and infinity", function()
    assert_close(
      { 0, 0.125 },
      gradient_of(function(_, p)
        return lumet.where(p:gt(0), p:sqrt(), 0)
      end, nil, { -1, 4 })
    )
    assert_close(
      { { 0, 0 }, { 0.3, 0.4 } },
      gradient_of(function(_, p)
        return p:norm(1)
      end, nil, { { 0, 0 }, { 3, 4 } })
    )
    local projection = loss_of(function(_, p, _, extra)
      return p:matmul(extra.matrix)
    end)
    local found = projection:derive(
      nil,
      { { 1, 2 }, { NAN, 0 } },
      { 1, 0 },
      { matrix = { 3, 4 } },
      { inputs = { "matrix" } }
    )
    assert_close({ { 3, 4 }, { 0, 0 } }, found.gradient)
    assert_close({ 1, 2 }, found.gradients.matrix)
  end)

  it("a kink takes the midpoint", function()
    local function at_zero(name, ...)
      local bound = ...
      return gradient_of(function(_, p)
        return bound and p[name](p, bound) or p[name](p)
      end, nil, { 0 })[0]
    end
    assert_close(
      { 0, 0.5, 0.5, 0.5 },
      { at_zero("abs"), at_zero("relu"), at_zero("minimum", 0), at_zero("maximum", 0) }
    )
    assert_close(
      { 0.5, 0, 0.5 },
      gradient_of(function(_, p)
        return p:max()
      end, nil, { 2, 1, 2 })
    )
  end)

  it("a product with a zero in it is right", function()
    assert_close(
      { 0, 6, 0 },
      gradient_of(function(_, p)
        return p:prod()
      end, nil, { 2, 0, 3 })
    )
  end)
end)

describe("reading numbers", function()
  it("is an error that names the ways out, if nothing else ties the loss to y_pred", function()
    assert_fails(function()
      loss_of(plain_squared):value_and_grad({ 0 }, { 1 })
    end, "loss_spec.lua:", "tensor operations", "hook", "numeric")
    assert_fails(function()
      gradient_of(function(y_true, y_pred)
        return y_pred:round():ne(y_true)
      end, { 0 }, { 1 })
    end, "round")
  end)
end)

describe("hooks", function()
  local function slope(_, y_true, y_pred)
    return 2 * (y_pred - y_true)
  end

  it("give each sample's derivative, and the engine weights it", function()
    local found = loss_of(plain_squared, { gradient = slope }):derive(
      { 0, 0 },
      { 1, 2 },
      { 3, 1 },
      nil,
      HESSIAN
    )
    assert_close(
      { loss = 7 / 4, gradient = { 1.5, 1 }, hessian = { 1.5, 0.5 }, gradients = {} },
      found
    )
  end)

  it("serve a value for each element, for each row, or for the batch", function()
    local y_true, y_pred, weight = { { 0, 0 }, { 0, 0 } }, { { 1, 2 }, { 3, 4 } }, { 3, 1 }
    local function by_row(y, p)
      return squared(y, p):sum(1)
    end
    local function whole(y, p, w)
      return (by_row(y, p) * w):sum() / w:sum()
    end
    for _, update in ipairs({ squared, by_row, whole }) do
      local expected = loss_of(update):derive(y_true, y_pred, weight, nil, HESSIAN)
      assert_close(
        expected,
        loss_of(update, { gradient = slope, hessian = 2 }):derive(
          y_true,
          y_pred,
          weight,
          nil,
          HESSIAN
        )
      )
    end
  end)

  it("override the Hessian", function()
    local loss = loss_of(function(y_true, y_pred)
      return (y_pred - y_true):abs()
    end, { hessian = 1 })
    assert_close({ 0.5, 0.5 }, loss:derive({ 0, 0 }, { 1, -2 }, nil, nil, HESSIAN).hessian)
  end)

  it("are refused in the wrong shape, or if a Hessian cannot follow from them", function()
    local function returning(value)
      return loss_of(plain_squared, {
        gradient = function()
          return value
        end,
      })
    end
    assert_fails(function()
      returning({ 1 }):derive({ 0, 0 }, { 1, 2 })
    end, "shape (1)", "(2)")
    assert_fails(function()
      returning({ 1, 1 }):derive({ 0, 0 }, { 1, 2 }, nil, nil, HESSIAN)
    end, "hessian")
  end)
end)

describe("samples that affect each other", function()
  local function variance(_, y_pred)
    return (y_pred - y_pred:mean()) ^ 2
  end
  local function neighbours(_, y_pred) -- only the last two rows meet
    return y_pred * lumet.concat({ lumet.ones(#y_pred - 1), y_pred:slice(0, -2, -1) })
  end

  it("get the exact Hessian, and the right numeric gradient", function()
    for _, fields in ipairs({ {}, { gradient = "numeric" } }) do
      local found = loss_of(variance, fields):derive(nil, { 1, 2, 3, 6 }, nil, nil, HESSIAN)
      assert_close({ -1, -0.5, 0, 1.5 }, found.gradient, 1e-7)
      assert_close(lumet.full(4, 2 / 4 * (1 - 1 / 4)), found.hessian, 1e-6)
      assert_close(
        { 0.2, 0.2, 0.2, 1.2, 0.8 },
        loss_of(neighbours, fields):derive(nil, { 1, 2, 3, 4, 5 }).gradient,
        1e-7
      )
    end
  end)

  it("are refused where the slow way would take too long", function()
    assert_fails(function()
      loss_of(variance):derive(nil, lumet.random(2e5, 1), nil, nil, HESSIAN)
    end, "200000 values", "hessian")
    assert_fails(function()
      loss_of(variance, { gradient = "numeric" }):derive(nil, lumet.random(6000, 1))
    end, "affect each other", "smaller batch")
  end)

  it("are not assumed: independent rows take few calls", function()
    local calls = 0
    local loss = loss_of(function(y_true, y_pred)
      calls = calls + 1
      return plain_squared(y_true, y_pred)
    end, { gradient = "numeric" })
    local y_pred = lumet.random(1000, 1) + 1
    assert_close(y_pred / 500, loss:derive(lumet.zeros(1000), y_pred).gradient, 1e-8)
    assert.is_true(calls <= 2 * 10 + 4)
  end)
end)

describe("NaN or infinity from finite inputs", function()
  local function warnings_of(expression, method)
    local source =
      'local lumet = require("lumet")\nreturn lumet.loss(function(y, p, _)\n  local miss = p - y\n  return (%s)\nend)'
    return support.warnings(function()
      local loss = support.load(source:format(expression))
      loss:update({ 0, 0 }, { 5, 6 })
      for _ = 1, 2 do
        loss[method](loss, { 1, 1, 1, 1 }, { 3, 0, 1, 0 }, { 1, 0, 1, 1 })
      end
    end)
  end

  it("is traced to the line, the operation and the first sample that counts", function()
    for _, method in ipairs({ "update", "derive" }) do
      local warnings = warnings_of("(miss + 0.5):log():exp() + miss:mean()", method)
      assert.are.equal(1, #warnings)
      assert.matches("user.lua:4: 'log' gave nan in row 5", warnings[1], 1, true)
    end
    local heard = table.concat(warnings_of("(1 / miss:abs()):sum()", "derive"), "\n")
    assert.matches("user.lua:4: '/' gave inf in row 4", heard, 1, true)
  end)

  it("is traced through the gradient", function()
    local warnings = warnings_of("miss:relu():sqrt()", "derive")
    assert.are.equal(1, #warnings)
    assert.matches(
      "gradient met NaN or infinity: user.lua:4: the derivative of 'sqrt' gave inf in row 4",
      warnings[1],
      1,
      true
    )
  end)

  it("is laid on an input, if that was not finite", function()
    local warnings = support.warnings(function()
      loss_of(squared):derive({ 0, NAN }, { 1, 1 })
    end)
    assert.matches("y_true is nan in row 1", warnings[1])
  end)
end)

describe("a long tape", function()
  it("of a million nodes is differentiated and freed", function()
    local steps = 500000
    local gradient = gradient_of(function(_, y_pred)
      local x = y_pred:sum()
      local total = x
      for _ = 1, steps do
        total = total * 1 + x
      end
      return total
    end, nil, { 0.5 })
    assert.are.equal(steps + 1, gradient[0])
    collectgarbage()
  end)

  it("may pick each element of a large input in turn", function()
    local count = 50000
    local gradient = gradient_of(function(_, y_pred)
      local total = 0
      for i = 0, count - 1 do
        total = total + i * y_pred:take(i, 0)
      end
      return total
    end, nil, lumet.ones(count))
    assert.are.equal(1, gradient:eq(lumet.arange(count)):all())
  end)

  for name, pick in pairs({
    ["a position"] = function(x, i)
      return x:take(i, 1)
    end,
    ["a list"] = function(x, i)
      return x:take({ i }, 1):sum(1)
    end,
    ["positions along an axis"] = function(x, i)
      return x:take_along_axis({ { i } }, 1):sum(1)
    end,
  }) do
    it("may walk the columns of a large batch by " .. name, function()
      local rows, columns = 256, 300
      local inputs = lumet.arange(rows * columns):astype("float64"):reshape({ rows, columns })
      local gradient = gradient_of(function(_, y_pred)
        local total = 0
        for i = 0, columns - 1 do
          total = 0.99 * total + pick(y_pred, i) ^ 2
        end
        return total
      end, nil, inputs)
      local later_steps = columns - 1 - lumet.arange(columns):astype("float64")
      local decay = (0.99 ^ later_steps):reshape({ 1, columns })
      assert_close(2 * inputs * decay / rows, gradient)
    end)
  end

  it("may be made of tensors too large to compute at once", function()
    local gradient = gradient_of(function(_, y_pred)
      local total = y_pred
      for _ = 1, 3000 do
        total = total:maximum(0) + y_pred
      end
      return total:sum()
    end, nil, lumet.ones(600))
    assert_close(lumet.full(600, 3001), gradient)
  end)
end)
