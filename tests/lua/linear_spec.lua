-- Products, eigenvalues, orders and recurrences, at the sizes where their kernels change course.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close = support.assert_close

local function whole(shape, seed, dtype)
  return (lumet.random(shape, seed) * 9 - 4):floor():astype(dtype)
end

describe("matmul", function()
  for _, dtype in ipairs({ "float32", "float64" }) do
    it("gives the sums of products, in " .. dtype, function()
      for seed, sizes in ipairs({
        { 1, 300, 40 },
        { 9, 300, 1 },
        { 11, 3, 5 },
        { 203, 517, 37 },
        { 6, 256, 64 },
      }) do
        local a, b =
          whole({ sizes[1], sizes[2] }, seed, dtype), whole({ sizes[2], sizes[3] }, -seed, dtype)
        local product = a:matmul(b)
        assert.equal("float64", product:dtype())
        assert.equal(1, product:eq((a:expand_dims(2) * b:expand_dims(0)):sum(1)):all())
      end
    end)
  end

  it("does not drift over a million float32 terms", function()
    local tenths = lumet.full({ 2, 1e6 }, 0.1, "float32")
    assert_close(1e6 * tenths[0][0], tenths:matmul(lumet.ones({ 1e6, 2 }, "float32"))[1][1], 1e-5)
  end)

  it("counts masks exactly", function()
    local masks = lumet.ones({ 2, 2 ^ 24 + 1 }, "bool")
    assert.equal(2 ^ 24 + 1, masks:matmul(masks:transpose())[0][1])
  end)
end)

describe("eigvalsh", function()
  it("gives the known eigenvalues of second differences", function()
    local n = 300
    local apart = (lumet.arange(n):expand_dims(0) - lumet.arange(n):expand_dims(1)):abs()
    local expected = 2 - 2 * (lumet.arange(1, n + 1) * math.pi / (n + 1)):cos()
    assert_close(expected, (2 * apart:eq(0) - apart:eq(1)):eigvalsh(), 1e-10)
  end)

  it("takes stacks, and gives NaN for a matrix that is not finite", function()
    local stack = { { { 2, 0 }, { 1, 2 } }, { { math.huge, 0 }, { 0, 1 } } }
    assert_close({ { 1, 3 }, { 0 / 0, 0 / 0 } }, lumet.eigvalsh(stack))
  end)
end)

describe("the order of many short lines", function()
  it("is that of each line alone, with ties, infinities and a NaN", function()
    for _, dtype in ipairs({ "float32", "float64", "int64" }) do
      for _, length in ipairs({ 4, 7, 45, 3000 }) do
        local x = whole({ 35, length }, length, dtype)
        if dtype ~= "int64" then
          x =
            lumet.where(lumet.arange(x:size()):reshape(35, -1):eq(20 * length), 0 / 0, x / x:gt(-4))
        end
        local order, _, best = x:argsort(), x:topk(3)
        for row = 0, 34 do
          assert.equal(1, order[row]:eq(x[row]:argsort()):all())
          assert.same(select(2, x[row]:topk(3)):totable(), best[row]:totable())
        end
      end
    end
  end)
end)

describe("a recurrence", function()
  it("runs along an axis, with an output for each step", function()
    local last, outputs = lumet.scan({ { 1, 2, 3 }, { 4, 5, 6 } }, 0, function(state, column, at)
      return state * 10 + column, column * at
    end, 1)
    assert_close({ { 123, 456 }, { { 0, 2, 6 }, { 0, 5, 12 } } }, { last, outputs })
  end)

  it("has a quick linear form", function()
    assert_close({ 8, 6, 4 }, lumet.linear_scan({ 8, 2, 1 }, 0.5))
    assert_close({ { 1, 1 }, { 3, 4 } }, lumet.linear_scan({ { 1, 1 }, { 1, 1 } }, { { 2, 3 } }, 0))
  end)
end)
