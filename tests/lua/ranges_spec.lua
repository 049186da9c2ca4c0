-- Terms may leave the range of their dtype while the answer fits.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close = support.assert_close

-- To a relative tolerance, however small the number is.
local function assert_near(expected, found, tolerance)
  assert_close(1, found / expected, tolerance or 1e-6)
end

local function evaluate(metric, ...)
  local runner, batch = lumet.new(metric), { ... }
  local warnings = support.warnings(function()
    runner:update(batch[1], batch[2], batch[3])
  end)
  assert.are.same({}, warnings)
  return runner:result()
end

local function filled(shape, value, dtype)
  return lumet.concat({ lumet.full(shape, value, dtype) })
end

describe("a total of float32 terms", function()
  for _, shape in ipairs({ { 3 }, { 70000 }, { 600, 5 }, { 3, 9000 } }) do
    for _, size in ipairs({ 1e-30, 1e-22, 1e25 }) do
      it(
        ("is right for squares of %g in shape %s"):format(size, table.concat(shape, " by ")),
        function()
          local y, p = filled(shape, 0, "float32"), filled(shape, size, "float32")
          local function by_row(a, b)
            return ((b - a) ^ 2):reshape(#a, -1):mean(1)
          end
          for _, metric in ipairs({ "mse", by_row }) do
            assert_near(size ^ 2, evaluate(metric, y, p))
            assert_near(size ^ 2, evaluate(metric, y, p, filled(#y, 1e30, "float32")))
          end
          assert_near(size ^ 2, lumet.new("mse"):derive(y, p).loss)
          assert_near(
            -20 * math.log(size, 10),
            evaluate("psnr(max_value=1)", y:reshape(#y, -1), p:reshape(#p, -1))
          )
        end
      )
    end
  end

  it("takes a difference or an exponential that float32 cannot hold", function()
    local y, p = lumet.tensor({ -3e38 }, "float32"), lumet.tensor({ 3e38 }, "float32")
    assert_near(6e38, evaluate("mae", y, p))
    assert_near(6e38, evaluate("max_error", y, p))
    assert_near(
      math.exp(100),
      evaluate(function(_, x)
        return x:exp()
      end, nil, lumet.tensor({ 100 }, "float32"))
    )
  end)

  it("still leaves out rows of weight 0, and keeps NaN", function()
    local y, p = lumet.zeros(2, "float32"), lumet.tensor({ 1e25, 0 / 0 }, "float32")
    assert_near(1e50, evaluate("mse", y, p, { 1, 0 }))
    local mse = lumet.new("mse")
    assert.are.equal(1, #support.warnings(function()
      mse:update(y, p)
    end))
    assert_close(0 / 0, mse:result())
  end)
end)

describe("a score of values near the greatest float", function()
  it("is that of the same values when small", function()
    local y, p = lumet.tensor({ -3, -2, 0, -1, 3 }), lumet.tensor({ -2.5, -2, -1, -0.5, 2 })
    for name in ("r2 pearson smape wmape d2_pinball explained_variance"):gmatch("%S+") do
      for dtype, scale in pairs({ float32 = 2 ^ 126, float64 = 2 ^ 1022 }) do
        local found = evaluate(name, (y * scale):astype(dtype), (p * scale):astype(dtype))
        assert_close(evaluate(name, y, p), found, 1e-6, name)
      end
    end
  end)
end)

describe("a constant y_true", function()
  it("is met exactly, however little its rows weigh, unless only one counts", function()
    for name in ("r2 explained_variance d2_pinball"):gmatch("%S+") do
      for expected, weights in pairs({ ["1"] = { 1e-9, 1e-9 }, NaN = { 1, 0 } }) do
        local score = lumet.new(name)
        score:update({ 2, 2 }, { 2, 2 }, weights)
        support.warnings(function()
          assert_close(tonumber(expected) or 0 / 0, score:copy():result())
        end)
      end
    end
  end)
end)

describe("an accumulator", function()
  it("has room for totals beyond float64, and merges them", function()
    for _, size in ipairs({ 1e-300, 1e300, 1e308 }) do
      local mean, other = lumet.Mean({ axis = 0 }), lumet.Mean({ axis = 0 })
      mean:add({ { size / 4, 1 }, { size / 4, 1 } }, { size, size })
      other:add({ { size, 4 } }, { size })
      mean:merge(other)
      assert_near(size / 2, mean:value()[0], 1e-15)
      assert_near(2, mean:value()[1], 1e-15)
    end
    local sum = lumet.Sum()
    for _, term in ipairs({ 1e308, 1e308, -1.5e308 }) do
      sum:add(term)
    end
    assert_near(5e307, sum:value(), 1e-15)
  end)

  it("gives quotients and roots of such totals", function()
    local squares, half = lumet.Sum(), lumet.Sum()
    squares:add({ 3e200, 4e200 }, { 3e200, 4e200 })
    half:add(5e200, 2.5e200)
    assert_close(
      { math.huge, 2, 25 },
      { squares:value(), squares:over(half), squares:over(1e200, 1e200) }
    )
    assert_near(5e200, squares:root(), 1e-15)
    support.assert_fails(function()
      squares:over({ 1, 2 })
    end, "a divisor needs one number")
  end)

  it("gives moments in a unit", function()
    local moments = lumet.Moments()
    moments:add({ { 1, 0 }, { 3, 4 } }, { 1e300, 1e300 })
    moments:add({ { 1, 0 }, { 3, 4 } }, { 1e300, 1e300 })
    assert_close({ { 1, 1 }, { 1, 1 } }, moments:value({ 1, 2 }).covariance)
    local column = lumet.Moments()
    column:add({ 1e200, 3e200 })
    assert_close({ 2, 1 }, { column:value(1e200).mean, column:value(1e200).variance })
  end)
end)

describe("a derivative", function()
  it("that fits float32 does not overflow on the way", function()
    for _, rows in ipairs({ 8, 5000 }) do
      local y, p = filled(rows, -2e38, "float32"), filled(rows, 2e38, "float32")
      local _, pullback = lumet.new("mse"):forward(y, p)
      for _, gradient in ipairs({
        lumet.new("mse"):derive(y, p).gradient,
        (pullback(lumet.full(rows, 1 / rows))),
      }) do
        assert.are.equal("float32", gradient:dtype())
        assert_near(8e38 / rows, gradient[-1])
      end
    end
  end)

  it("does not depend on the scale of a mean's weights", function()
    for dtype, sizes in pairs({ float32 = { 2 ^ -140, 2 ^ 126 }, float64 = { 1e-310, 5e307 } }) do
      for _, size in ipairs(sizes) do
        local y, p = lumet.zeros(2, "float32"), lumet.tensor({ 1, 2 }, "float32")
        local weight = lumet.tensor({ 3 * size, size }, dtype)
        local found = lumet.new("mse"):derive(y, p, weight, nil, { hessian = true })
        assert_close(
          { 7 / 4, { 1.5, 1 }, { 1.5, 0.5 } },
          { found.loss, found.gradient, found.hessian },
          1e-7
        )
      end
    end
  end)

  it("has the curvature of what is made of a distance of 0", function()
    local function hessian_of(formula)
      local loss = lumet.new(lumet.loss(function(_, p)
        return formula(p)
      end))
      local found = loss:derive(nil, { { 0, 0 } }, nil, nil, { hessian = true })
      assert_close({ { 0, 0 } }, found.gradient)
      return found.hessian[0][1]
    end
    for expected, formulas in pairs({
      [0] = {
        lumet.abs,
        lumet.norm,
        lumet.std,
        function(p)
          return p:abs() ^ 1.5
        end,
      },
      [2] = {
        function(p)
          return p:norm(1) ^ 2
        end,
        function(p)
          return (p:abs() ^ 2):sum(1)
        end,
      },
      [-1] = {
        function(p)
          return p:norm(1):cos()
        end,
      },
      [0.5] = {
        function(p)
          return p:std(1) ^ 2
        end,
      },
    }) do
      for _, formula in ipairs(formulas) do
        assert_close(expected, hessian_of(formula))
      end
    end
  end)
end)

describe("searchsorted", function()
  it("refuses values that do not ascend", function()
    local long = lumet.arange(5000)
    for _, values in ipairs({ { 1, 3, 2 }, { 0 / 0, 1 }, lumet.concat({ long, { 7 } }) }) do
      support.assert_fails(function()
        lumet.searchsorted(values, 2)
      end, "must ascend")
    end
    assert.are.equal(2, lumet.searchsorted({ 1, 1, 3, 0 / 0, 0 / 0 }, 2))
  end)
end)

describe("norm and std", function()
  it("take each vector at its own scale", function()
    for dtype, sizes in pairs({
      float32 = { 1e-30, 1, 1e30 },
      float64 = { 1e-300, 1e-160, 1, 1e300 },
    }) do
      local scale = lumet.tensor(sizes)
      local x = (scale:expand_dims(1) * { { 3, -4 } }):astype(dtype)
      assert_close(lumet.full(#x, 5), x:norm(1) / scale, 1e-6)
      assert_close(lumet.full(#x, 3.5), x:std(1) / scale, 1e-6)
      assert_near(5 * sizes[1], x[0]:norm())
      assert_close(-24 / 25, evaluate("cosine_similarity", x, x:flip(1)), 1e-6)
    end
  end)
end)

describe("64-bit integers #lua54", function()
  local START = 1700000000000000000

  for _, rows in ipairs({ 4, 5000 }) do
    it(("are subtracted before they are rounded, in %d rows"):format(rows), function()
      local stamps, later = {}, {}
      for i = 1, rows do
        stamps[i], later[i] = START + i % 2 * 10, START + i % 2 * 10 + 3
      end
      for _, dtype in ipairs({ "int64", "uint64" }) do
        local y, p = lumet.tensor(stamps, "int64"), lumet.tensor(later, dtype)
        assert_close({ 3, 9, 1 - 9 / 25, 1 }, {
          evaluate("mae", y, p),
          evaluate("mse", y, p),
          evaluate("r2", y, p),
          evaluate("pearson", y, p),
        })
        assert_close(8, evaluate("mae", p, lumet.full(rows, START * 1.0)))
        assert_close({ -10, 13, 1 }, { p:diff()[0], (p - START)[0], (p % 2)[0] })
        assert_close(6 / rows, lumet.new("mse"):derive(y, p).gradient[0])
      end
    end)
  end
end)
