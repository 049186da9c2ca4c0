-- Running products, interpolation, linear systems, distances and pairings, against plain loops.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close, assert_fails = support.assert_close, support.assert_fails
local NAN, INF = 0 / 0, math.huge

local function gradient_of(values_of, point, weight)
  local loss = lumet.new(lumet.loss(function(_, y_pred)
    return values_of(y_pred)
  end))
  return loss:derive(nil, point, weight).gradient
end

describe("asin", function()
  it("undoes the sine, and keeps the digits of small angles", function()
    local x = { -1, -0.5, 1, 1.5 }
    assert_close({ -math.pi / 2, -math.pi / 6, math.pi / 2, NAN }, lumet.asin(x))
    assert.equal(1e-20, lumet.asin(1e-20))
    assert_close({ 1 / 0.8 }, gradient_of(lumet.asin, { 0.6 }))
  end)
end)

describe("cumprod", function()
  it("multiplies along either axis", function()
    local x = lumet.random({ 30, 40 }, 1) * 4 - 2
    local rows = x:totable()
    for _, row in ipairs(rows) do
      for j = 2, #row do
        row[j] = row[j] * row[j - 1]
      end
    end
    assert_close(rows, x:cumprod())
    assert_close(rows, x:transpose():cumprod(0):transpose())
    assert.equal(0, #lumet.zeros(0):cumprod())
  end)

  it("keeps a NaN, and makes one of zero times infinity", function()
    local x = { { 2, NAN, 0 }, { 0, INF, 1 }, { INF, -1, 0 } }
    assert_close({ { 2, NAN, NAN }, { 0, NAN, NAN }, { INF, -INF, NAN } }, lumet.cumprod(x))
  end)

  it("has a gradient at a zero", function()
    local gradient = gradient_of(function(x)
      return x:cumprod():sum(1)
    end, { { 2, 0, 3 } })
    assert_close({ { 1, 8, 0 } }, gradient) -- of a + ab + abc
  end)
end)

describe("linspace", function()
  it("includes both ends exactly", function()
    assert.same({ 1, 0.5, 0, -0.5 }, lumet.linspace(1, -0.5, 4):totable())
    assert.equal(0.9, lumet.linspace(0, 0.9, 4)[-1])
    assert.same({ 3 }, lumet.linspace(3, 5, 1):totable())
    assert.equal(0, #lumet.linspace(3, 5, 0))
    assert_fails(function()
      lumet.linspace(0, 1)
    end, "how many")
  end)
end)

describe("normal", function()
  it("repeats for a seed, and follows the normal distribution", function()
    local x = lumet.normal({ 200, 100 }, 7)
    assert.same({ 200, 100 }, { x:shape() })
    assert.equal(1, x:eq(lumet.normal({ 200, 100 }, 7)):all())
    assert.equal(0, x:eq(lumet.normal({ 200, 100 }, 8)):any())
    assert.is_number(lumet.normal())
    local shares = (1 + (x:flatten():sort() / math.sqrt(2)):erf()) / 2
    local gap = (shares - lumet.linspace(0, 1, x:size())):abs():max()
    assert.is_true(gap < 1.95 / math.sqrt(x:size())) -- Kolmogorov's bound at 0.1%
  end)
end)

describe("interp", function()
  it("is the line between the neighbouring points", function()
    local xp, fp = lumet.random(9, 1):sort(), lumet.random(9, 2)
    local x, expected = lumet.random(600, 3) * 1.2 - 0.1, {}
    for i, at in ipairs(x:totable()) do
      expected[i] = at < xp[0] and fp[0] or fp[-1]
      for k = 1, #xp - 1 do
        if at >= xp[k - 1] and at < xp[k] then
          expected[i] = fp[k - 1] + (fp[k] - fp[k - 1]) * (at - xp[k - 1]) / (xp[k] - xp[k - 1])
        end
      end
    end
    assert_close(lumet.reshape(expected, 20, 30), x:reshape(20, 30):interp(xp, fp))
  end)

  it("takes steps, one point, and values that are not finite", function()
    local x = { -INF, 0.5, 1, INF, NAN }
    assert_close({ 0, 1, 5, 7, NAN }, lumet.interp(x, { 0, 1, 1, 2 }, { 0, 2, 5, 7 }))
    assert_close({ 3, INF, INF }, lumet.interp({ 0, 0.5, 1 }, { 0, 1 }, { 3, INF }))
    assert.equal(4, lumet.interp(9, { 1 }, { 4 }))
  end)

  it("refuses points that are out of order, unpaired or not finite", function()
    for text, xp in pairs({ ascend = { 2, 1 }, ["same points"] = { 1 }, finite = { 1, NAN } }) do
      assert_fails(function()
        lumet.interp(1, xp, { 1, 2 })
      end, text)
    end
  end)
end)

describe("tril", function()
  it("clears what is above a diagonal, and keeps the dtype", function()
    local x = lumet.tensor({ { { 1, 2, NAN }, { 4, 5, 6 } } })
    assert.same({ { { 1, 0, 0 }, { 4, 5, 0 } } }, x:tril():totable())
    assert.same({ { 1, 2, 0 }, { 4, 5, 6 } }, x[0]:tril(1):totable())
    assert.same({ { 0, 0, 0 }, { 4, 0, 0 } }, x[0]:tril(-1):totable())
    assert.equal("bool", x:gt(1):tril():dtype())
  end)
end)

describe("broadcast_to", function()
  it("repeats axes of length 1, and no others", function()
    local column = lumet.tensor({ { 1 }, { 2 } }, "int8")
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 } }, column:broadcast_to({ 2, 3 }):totable())
    assert.equal("int8", column:broadcast_to(2, 0):dtype())
    assert.same({ 7, 7 }, lumet.broadcast_to(7, 2):totable())
    for _, shape in ipairs({ { 3, 3 }, { 1, 2, 1 }, { 2, -1 } }) do
      assert_fails(function()
        column:broadcast_to(shape)
      end, "shape")
    end
  end)
end)

describe("cdist", function()
  local function by_loop(a, b, metric)
    local power = ({ euclidean = 2, sqeuclidean = 2, manhattan = 1 })[metric] or tonumber(metric)
    local total, greatest, ab, aa, bb = 0, 0, 0, 0, 0
    for k = 1, #a do
      local gap = math.abs(a[k] - b[k])
      total, greatest = total + gap ^ (power or 1), math.max(greatest, gap)
      ab, aa, bb = ab + a[k] * b[k], aa + a[k] ^ 2, bb + b[k] ^ 2
    end
    local named = { sqeuclidean = total, chebyshev = greatest, cosine = 1 - ab / (aa * bb) ^ 0.5 }
    return named[metric] or total ^ (1 / power)
  end

  for _, metric in ipairs({ "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", 3 }) do
    it("gives each pair's distance: " .. metric, function()
      local a, b, expected = lumet.normal({ 2, 17, 5 }, 1), lumet.normal({ 2, 9, 5 }, 2), {}
      for i, row in ipairs(a[1]:totable()) do
        expected[i] = {}
        for j, other in ipairs(b[1]:totable()) do
          expected[i][j] = by_loop(row, other, metric)
        end
      end
      assert_close(expected, a:cdist(b, metric)[1])
      assert_close(expected, a[1]:cdist(b[1], metric))
    end)
  end

  it("keeps the digits of near points, and of far ones", function()
    assert_close({ { 5 } }, lumet.cdist({ { 1e12, 1e12 } }, { { 1e12 + 3, 1e12 + 4 } }))
    assert_close({ { 1e200 } }, lumet.cdist({ { 1e200, 0 } }, { { 0, 0 } }, 7))
  end)

  it("refuses other shapes and metrics", function()
    assert_fails(function()
      lumet.cdist({ { 1, 2 } }, { { 1 } })
    end, "(1, 2) and (1, 1)")
    assert_fails(function()
      lumet.cdist({ { 1 } }, { { 1 } }, "taxi")
    end, "manhattan", "taxi")
  end)
end)

describe("solve and cholesky", function()
  it("undo a product, at each size of the last panel", function()
    for _, n in ipairs({ 1, 2, 4, 7, 41 }) do
      local a, x = lumet.normal({ 3, n, n }, n), lumet.normal({ 3, n, 2 }, -n)
      assert_close(x, a:solve(a:matmul(x)), 1e-8)
      assert_close(x, a[0]:solve(a[0]:matmul(x)), 1e-8)
      assert_close(x[0]:take(0, 1), a[0]:solve(a[0]:matmul(x[0]:take(0, 1))), 1e-8)
      local lower = a:tril(-1) + (3 + a:abs()) * lumet.eye(n):expand_dims(0)
      assert_close(lower, lower:matmul(lower:transpose(0, 2, 1)):tril():cholesky(), 1e-9)
    end
    assert.same({ 0, 2 }, { lumet.zeros({ 0, 0 }):solve(lumet.zeros({ 0, 2 })):shape() })
  end)

  it("give NaN only for the matrices that have no answer", function()
    local stack = { { { 1, 2 }, { 2, 4 } }, { { 4, 2 }, { 2, 2 } }, { { INF, 0 }, { 0, 1 } } }
    assert_close({ { NAN, NAN }, { 1, 2 }, { NAN, NAN } }, lumet.solve(stack, { 8, 6 }))
    local none = { { NAN, NAN }, { NAN, NAN } }
    assert_close({ none, { { 2, 0 }, { 1, 1 } }, none }, lumet.cholesky(stack))
    assert_close({ 1, 1 }, lumet.solve({ { 1e-20, 1 }, { 1, 1 } }, { 1, 2 })) -- needs a pivot
  end)

  it("give no gradient to such a matrix in a row of weight 0", function()
    local stack, weight = { { { 0 } }, { { 4 } } }, { 0, 1 }
    assert_close({ { { 0 } }, { { 1 / 4 } } }, gradient_of(lumet.cholesky, stack, weight))
    local gradient = gradient_of(function(a)
      return a:solve({ 1 })
    end, stack, weight)
    assert_close({ { { 0 } }, { { -1 / 16 } } }, gradient)
  end)

  it("refuse shapes that do not fit", function()
    assert_fails(function()
      lumet.cholesky({ { 1, 2 } })
    end, "square")
    assert_fails(function()
      lumet.eye(2):solve({ 1, 2, 3 })
    end, "(2, 2) and (3)")
  end)
end)

describe("linear_assignment", function()
  local function cheapest(costs, row, taken)
    local least = costs[row] and INF or 0
    for column, cost in ipairs(costs[row] or {}) do
      if not taken[column] then
        taken[column] = true
        least = math.min(least, cost + cheapest(costs, row + 1, taken))
        taken[column] = nil
      end
    end
    return least
  end

  it("finds the cheapest of all pairings, with and without ties", function()
    for seed, sides in ipairs({ { 1, 1 }, { 5, 5 }, { 3, 6 }, { 6, 4 }, { 6, 6 }, { 5, 2 } }) do
      local stack = lumet.normal({ 8, sides[1], sides[2] }, seed)
      stack = lumet.concat({ stack, stack:round() })
      local rows, columns = stack:linear_assignment()
      for i, costs in stack:rows() do
        local wide = sides[1] > sides[2] and costs:transpose() or costs
        assert.same(rows[i]:unique():totable(), rows[i]:totable())
        assert.equal(#wide, #columns[i]:unique())
        local total = costs:take(rows[i], 0):pick(columns[i]):sum()
        assert_close(cheapest(wide:totable(), 1, {}), total)
      end
    end
  end)

  it("pairs points on a line in their order, in a stack that threads share", function()
    local a, b = lumet.random({ 6, 70, 1 }, 1), lumet.random({ 6, 70, 1 }, 2)
    local _, columns = a:cdist(b, "sqeuclidean"):linear_assignment()
    assert_close(a:squeeze():rank(), b:squeeze():rank():take_along_axis(columns))
  end)

  it("avoids infinite costs, and says when it cannot", function()
    assert_close({ { 0, 1 }, { 1, 0 } }, { lumet.linear_assignment({ { 0, 9 }, { 9, INF } }) })
    assert.equal(0, #lumet.zeros({ 3, 0 }):linear_assignment())
    for text, costs in pairs({
      ["infinite cost"] = { { 1, INF }, { 1, INF } },
      NaN = { { 1, NAN } },
      matrix = { 1, 2 },
    }) do
      assert_fails(function()
        lumet.linear_assignment(costs)
      end, text)
    end
  end)
end)

describe("distance_transform", function()
  -- By measuring to every zero.
  local function by_every_pair(mask, spacing)
    local places, positions, stride = {}, lumet.arange(mask:size()), mask:size()
    for axis, length in ipairs({ mask:shape() }) do
      stride = stride / length
      places[axis] = (positions / stride):floor() % length * spacing[axis]
    end
    places = lumet.stack(places, 1)
    local zeros = places:filter(mask:flatten():eq(0))
    return places:cdist(zeros):min(1):reshape(mask:shape())
  end

  it("is exact, with any spacing and any share of zeros", function()
    for seed, case in ipairs({
      { { 40 }, { 1 }, 0.1 },
      { { 13, 17 }, { 1, 1 }, 0.5 },
      { { 31, 1, 9 }, { 0.7, 5, 2 }, 0.03 },
      { { 7, 8, 9 }, { 3, 0.8, 0.6 }, 0.02 },
      { { 150, 130 }, { 1, 1.5 }, 0.0005 },
    }) do
      local mask = lumet.random(case[1], seed):gt(case[3])
      local gaps = mask:distance_transform(nil, case[2]) - by_every_pair(mask, case[2])
      assert.is_true(gaps:abs():max() < 1e-12)
    end
  end)

  it("keeps the images of a stack apart", function()
    local stack = { { { 0, 2 }, { NAN, 1 } }, { { 1, 1 }, { 1, 1 } } }
    local expected = { { { 0, 3 }, { 4, 5 } }, { { INF, INF }, { INF, INF } } }
    assert_close(expected, lumet.distance_transform(stack, { -1, 1 }, { 3, 4 }))
    assert.equal(0, lumet.zeros({ 2, 0 }):distance_transform():size())
  end)

  it("refuses a wrong spacing", function()
    for _, spacing in ipairs({ 0, NAN, { 1 }, { 1, -1 } }) do
      assert_fails(function()
        lumet.eye(2):distance_transform(nil, spacing)
      end, "spacing")
    end
  end)
end)
