-- The rules of docs/tensors.md, one example at a time.
local lumet = require("lumet")
local support = require("tests.lua.support")

local tensor, assert_close = lumet.tensor, support.assert_close

local BIG = 9007199254740993 -- the first whole number that float64 cannot hold

local function assert_holds(expected, x, dtype)
  assert.are.same(expected, x:totable())
  assert.are.equal(dtype or "float64", x:dtype())
end

describe("making a tensor", function()
  it("gives float64 unless a dtype is named", function()
    assert_holds({ { 1, 2 }, { 3, 4 } }, tensor({ { 1, 2 }, { 3, 4 } }))
    assert_holds({ 1, -2 }, tensor({ 1.9, -2.9 }, "int8"), "int8")
    assert_holds({ 1, 0 }, tensor({ true, false }, "bool"), "bool")
    assert_holds({ { 0, 0 } }, lumet.zeros({ 1, 2 }))
    assert_holds({ 1, 1 }, lumet.ones(2, "uint8"), "uint8")
    assert_holds({ 2.5, 2.5 }, lumet.full(2, 2.5))
    assert_holds({ { 1, 0 }, { 0, 1 } }, lumet.eye(2))
    assert_holds({ { 0, 1 }, { 5, 6 } }, tensor({ lumet.arange(2), { 5, 6 } }))
    assert_holds({ { 5, 6 }, { 0, 1 } }, tensor({ { 5, 6 }, lumet.arange(2) }))
    assert.are.same({ 2, 0 }, { tensor({ {}, {} }):shape() })
  end)

  it("counts with arange as NumPy does", function()
    assert_holds({ 0, 1, 2 }, lumet.arange(3))
    assert_holds({ 1, 1.5 }, lumet.arange(1, 2, 0.5))
    assert_holds({ 3, 1 }, lumet.arange(3, 0, -2))
    assert_holds({}, lumet.arange(3, 0))
    assert.are.equal(4, #lumet.arange(math.mininteger, math.maxinteger, -(math.mininteger / 2)))
  end)

  it("draws uniform numbers, the same ones for the same seed", function()
    local drawn = lumet.random({ 100, 100 }, 7)
    assert.is_true(drawn:min() >= 0 and drawn:max() < 1)
    assert_close({ 1 / 2, 1 / 12 }, { drawn:mean(), drawn:var() }, 0.03)
    assert.are.same(drawn[0]:totable(), lumet.random(100, 7):totable())
    assert.are.equal(0, drawn[0]:eq(lumet.random(100, 8)):any())
    assert.are_not.equal(lumet.random(), lumet.random())
  end)

  it("copies a buffer whenever an operation is given one", function()
    local buffer = lumet.buffer(300)
    buffer[0], buffer[-1] = 1, 2
    local doubled = buffer * 2
    buffer[0] = 100
    assert.are.same({ 6, 102, 300 }, { doubled:sum(), buffer:sum(), #buffer })
    assert.are.equal(3, lumet.buffer({ { 1, 2 }, { 3, 4 } })[2])
  end)
end)

describe("looking at a tensor", function()
  local x = tensor({ { 1, 2, 3 }, { 4, 5, 6 } })

  it("counts from 0, and from the end where negative", function()
    assert.are.same({ 1, 6, 4 }, { x[0][0], x[-1][-1], x:transpose()[0][1] })
    assert.are.same({ 2, 2, 6, 3 }, { #x, x:ndim(), x:size(), x:size(-1) })
    assert.are.same({ 2, 3 }, { x:shape() })
    local seen = {}
    for i, row in x:rows() do
      seen[i] = row:sum()
    end
    assert.are.same({ [0] = 6, 15 }, seen)
  end)

  it("gives a plain number where no axis is left", function()
    local numbers = { x:sum(), x:argmax(), x:any(), x[0]:take(1), x[0]:matmul(x[1]), lumet.sqrt(9) }
    assert.are.same({ 21, 5, 1, 2, 32, 3 }, numbers)
    assert.are.equal(21, x:sum(nil, true):item())
  end)

  it("prints values, shape and dtype, cut short when large", function()
    assert.are.equal("tensor([[1, 2, 3],\n        [4, 5, 6]], shape=(2, 3), float64)", tostring(x))
    assert.are.equal(
      "tensor([0.1, nan], shape=(2), float32)",
      tensor({ 0.1, 0 / 0 }, "float32"):tostring()
    )
    assert.are.equal("= tensor([], shape=(0, 2), float64)", "= " .. lumet.zeros({ 0, 2 }))
    local long = "tensor([0, 1, 2, ..., 997, 998, 999], shape=(1000), float64)"
    assert.are.equal(long, tostring(lumet.arange(1000)))
  end)
end)

describe("arithmetic", function()
  it("has Lua's operators, with a number or table on either side", function()
    local x = tensor({ -3, 4 })
    local floor_divide = load("local a, b = ... return a // b") or debug.getmetatable(x).__idiv
    assert.are.same(
      { { -2, 5 }, { 4, -3 }, { -6, 12 }, { -4, 3 }, { 0.125, 16 }, { 0, 1 }, { -2, 2 }, { 3, -4 } },
      support.plain({ x + 1, 1 - x, { 2, 3 } * x, 12 / x, 2 ^ x, x % 3, floor_divide(x, 2), -x })
    )
  end)

  it("never wraps an integer", function()
    local x = tensor({ 200, 3 }, "uint8")
    assert_holds({ 40000, 9 }, x * x, "float32")
    assert_holds({ -197, 197 }, x:flip() - x, "float32")
    assert_holds({ -1.0 * math.mininteger }, -tensor({ math.mininteger }, "int64"))
    assert_holds({ 2 ^ 31 }, tensor({ 2 ^ 31 - 1 }, "int32") + 1)
  end)

  it("keeps totals in float64", function()
    local x = lumet.concat({ tensor({ 2 ^ 24 }, "float32"), lumet.ones(100001, "float32") })
    assert.are.equal(2 ^ 24 + 100001, x:sum())
    assert.are.equal(2 ^ 24 + 100001, x:cumsum()[-1])
    assert_close(2 / 3, tensor({ 1e9 + 1, 1e9 + 2, 1e9 + 3 }):var())
  end)

  it("gives a number or a mask the other operand's precision", function()
    local single = tensor({ 0.1 }, "float32")
    local mask = single:gt(0)
    assert.are.equal("float32", (single * 0.1 * mask):dtype())
    assert_holds({ 0.1 }, mask * 0.1)
    assert_holds({ 2 }, mask + mask)
    assert_holds({ 1 }, single:eq(0.1), "bool")
    assert_holds({ 1e-300 }, (single * 0):maximum(1e-300))
  end)

  it("stretches axes of length 1", function()
    assert_holds({ { 11, 21 }, { 12, 22 } }, tensor({ { 1 }, { 2 } }) + tensor({ { 10, 20 } }))
  end)
end)

describe("64-bit ids #lua54", function()
  local ids = tensor({ BIG + 1, BIG, BIG - 1, BIG }, "int64")

  it("compare, sort and group exactly", function()
    assert_holds({ 0, 1, 0, 1 }, ids:eq(BIG), "bool")
    assert_holds({ BIG - 1, BIG, BIG + 1 }, ids:unique(), "int64")
    assert_holds({ 1, 2, 1 }, ids:unique():searchsorted(ids):bincount())
    assert.are.same({ BIG + 1, BIG - 1, BIG }, { ids:max(), ids:min(), ids[1] })
  end)

  it("survive joining to an empty start", function()
    assert_holds(ids:totable(), lumet.concat({ lumet.zeros(0), ids }), "int64")
  end)

  it("meet exactly whether signed or not", function()
    local unsigned = lumet.concat({ ids:astype("uint64"), tensor({ 2 ^ 63 }, "uint64") })
    local signed = tensor({ BIG, BIG, -1, BIG + 1, math.maxinteger }, "int64")
    assert_holds({ 1, 0, 1, 0, 1 }, unsigned:gt(signed), "bool")
    assert_holds({ 1, 1, 0, 3, 4 }, unsigned:sort():searchsorted(signed), "int64")
    assert_holds({ 3, 1, 1, 1, 5 }, signed:sort():searchsorted(unsigned), "int64")
    assert.are.equal(2 ^ 63, unsigned:max())
  end)
end)

describe("concat", function()
  it("leaves earlier tensors as they were when it appends in place", function()
    local start = lumet.concat({ lumet.arange(5), { 5 } })
    local one, other = lumet.concat({ start, { 6 } }), lumet.concat({ start, { -1 } })
    assert.are.same({ 6, 21, 14 }, { #start, one:sum(), other:sum() })
  end)
end)

describe("quantile", function()
  it("takes several q at once", function()
    local x = tensor({ { 4, 0, 2 }, { 1, 1, 5 } })
    assert_holds({ { 1, 1 }, { 4, 5 } }, x:quantile({ 0.25, 1 }, 1))
    assert.are.equal(1.5, x:quantile(tensor(0.5)))
  end)

  it("does not overflow between far values", function()
    assert.are.equal(0, lumet.quantile({ -1e308, 1e308 }, 0.5))
  end)
end)

describe("eigh", function()
  local function assert_decomposes(matrix)
    local values, vectors = matrix:eigh()
    local scale = math.max(matrix:abs():max(), 1e-300)
    local rebuilt = (vectors * values:expand_dims(0)):matmul(vectors:transpose())
    assert.is_true(((rebuilt - matrix) / scale):abs():max() < 1e-13)
    assert.is_true((vectors:transpose():matmul(vectors) - lumet.eye(#matrix)):abs():max() < 1e-13)
    assert.are.equal(1, values:diff():ge(0):all())
  end

  it("finds the known values of the second-difference matrix", function()
    local n = 15
    local apart = (lumet.arange(n):expand_dims(0) - lumet.arange(n):expand_dims(1)):abs()
    local expected = {}
    for k = 1, n do
      expected[k] = 2 - 2 * math.cos(k * math.pi / (n + 1))
    end
    assert_close(expected, ((2 * apart:eq(0) - apart:eq(1)):eigh()))
  end)

  it("gives ascending values and orthonormal columns that rebuild the matrix", function()
    for _, n in ipairs({ 1, 2, 3, 7, 33 }) do
      local noise = lumet.random({ n, n }, n) - 0.5
      for _, scale in ipairs({ 0, 1e-200, 1, 1e200 }) do
        assert_decomposes((noise + noise:transpose()) * scale)
      end
      assert_decomposes(lumet.ones({ n, n }, "int8"))
    end
  end)

  it("takes a stack of matrices, and gives NaN for one that is not finite", function()
    local values = tensor({ { { 2, 1 }, { 1, 2 } }, { { 1, 0 }, { 0, math.huge } } }):eigh()
    assert_close({ { 1, 3 }, { "NaN", "NaN" } }, values)
    assert.are.same({ 0, 0 }, { select(2, lumet.zeros({ 0, 0 }):eigh()):shape() })
  end)
end)
