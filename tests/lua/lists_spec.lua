-- Lists, against loops over seeded random rows; and the operations on groups that they rest on.
local lumet = require("lumet")
local support = require("tests.lua.support")

local unpack = table.unpack or rawget(_G, "unpack")

local ROWS, draws = {}, lumet.random(600, 4):totable()
for row = 1, 50 do
  ROWS[row] = {}
  for i = 1, math.floor(draws[row * 12] ^ 2 * 11) do
    ROWS[row][i] = math.floor(draws[row * 12 - i] * 9) - 4
  end
end
local lists = lumet.lists(ROWS)

local function assert_rows(found, of_row)
  local expected = {}
  for i, row in ipairs(ROWS) do
    expected[i] = of_row(row, i - 1)
  end
  support.assert_close(expected, found:totable(), 1e-15)
end

local function fold(row, total, step)
  for _, value in ipairs(row) do
    total = step(total, value)
  end
  return total
end

local function each(row, change)
  local changed = {}
  for i, value in ipairs(row) do
    changed[#changed + 1] = change(value, i)
  end
  return changed
end

local function sum(row)
  return fold(row, 0, function(a, b)
    return a + b
  end)
end

describe("lists", function()
  it("give their values, lengths and rows", function()
    local small = lumet.lists({ 5, 6, 7 }, { 2, 0, 1 })
    assert.are.same(
      { 3, { 5, 6 }, {}, { 7 } },
      { #small, small[0]:totable(), small[1]:totable(), small[-1]:totable() }
    )
    assert.are.same({ 0, 0, 2 }, small:row_ids():totable())
    assert.are.same({ 0, 1, 0 }, small:positions():totable())
    assert.are.same({ { 5, 6 }, { -1, -1 }, { 7, -1 } }, small:pad(-1):totable())
    assert.are.same({ { 5 }, { 0 }, { 7 } }, small:pad(nil, 1):totable())
    assert.are.same({ { 7 }, {}, { 7 } }, small:take({ 2, 1, -1 }):totable())
    for i, row in lists:rows() do
      assert.are.same(ROWS[i + 1], row:totable())
    end
  end)

  it("reduce within each row", function()
    assert_rows(lists:sum(), sum)
    assert_rows(lists:mean(1), function(row)
      return sum(row) / #row
    end)
    assert_rows(lists:max(-1), function(row)
      return fold(row, -math.huge, math.max)
    end)
    assert_rows(lists:min(), function(row)
      return fold(row, math.huge, math.min)
    end)
    assert_rows(lists:gt(2):any() + 2 * lists:gt(-3):all(), function(row)
      return (fold(row, 0, math.max) > 2 and 1 or 0) + (fold(row, 0, math.min) > -3 and 2 or 0)
    end)
    assert.are.same({ 1, 0 }, lumet.lists({ { 1, 3, 3 }, { 2 } }):argmax():totable())
  end)

  it("work on each item, beside numbers, other lists, or a value for each row", function()
    local by_row = lumet.arange(#ROWS)
    assert_rows(
      by_row * lumet.where(lists:lt(0), -lists, lists ^ 2) + 1 - lumet.abs(lists),
      function(row, i)
        return each(row, function(x)
          return i * (x < 0 and -x or x * x) + 1 - math.abs(x)
        end)
      end
    )
    assert_rows(lists:filter(lists:isin({ 1, -2 })), function(row)
      return each(row, function(x)
        return (x == 1 or x == -2) and x or nil
      end)
    end)
  end)

  it("sort, slice and add up within each row", function()
    for _, sorted in ipairs({ lists:sort(), lists:take_along_axis(lists:argsort()) }) do
      assert_rows(sorted, function(row)
        row = { unpack(row) }
        table.sort(row)
        return row
      end)
    end
    assert_rows(lists:slice(1, 1, -2), function(row)
      return { unpack(row, 2, #row - 2) }
    end)
    assert_rows(lists:cumsum(), function(row)
      return each(row, function(_, i)
        return sum({ unpack(row, 1, i) })
      end)
    end)
    assert_rows(lists:diff(), function(row)
      return each(row, function(x, i)
        return i > 1 and x - row[i - 1] or nil
      end)
    end)
  end)

  it("keep an infinity or NaN to its own row", function()
    local sums = lumet.lists({ { math.huge, 1 }, { 1, 0 / 0 }, { 2, 3 } }):cumsum()
    support.assert_close({ { math.huge, math.huge }, { 1, 0 / 0 }, { 2, 5 } }, sums:totable(), 0)
  end)

  it("nest, and hold rows of numbers as a tensor", function()
    local boxes = lumet.lists({ { { 1, 2 }, { 3, 4 } }, {}, { { 5, 6 } } })
    local uneven = lumet.lists({ { { 1 }, { 2, 3 } }, { {} } })
    assert.are.same({ 3, 2 }, { boxes:values():shape() })
    assert.are.same({ { 4, 6 }, { 0, 0 }, { 5, 6 } }, boxes:sum(1):totable())
    assert.are.same({ { 3, 7 }, {}, { 11 } }, boxes:sum(-1):totable())
    assert.are.same({ 6, 0 }, uneven:sum():totable())
    assert.are.same({ { 1, 2, 3 }, {} }, uneven:flatten():totable())
    assert.are.same({ 1, 2, 3, 4, 5, 6 }, boxes:values():values():totable())
    assert.are.same({ 1, 2, 3 }, uneven:values():values():totable())
    support.assert_fails(function()
      return uneven:values():sum()
    end, "give the axis")
  end)

  it("say what does not fit", function()
    for message, action in pairs({
      ["row 1 of the batch (counting from 0) has 1 items on one side, and 2"] = function()
        return lumet.lists({ { 1 }, { 2 } }) - lumet.lists({ { 1 }, { 2, 3 } })
      end,
      ["a value for each of their 50 rows"] = function()
        return lists + lumet.ones(3)
      end,
      ["take x:values() or x:pad(0)"] = function()
        return lumet.Mean():add(lists)
      end,
      ["did you mean x:lengths()"] = function()
        return lists:len()
      end,
      ["add up to the number of values"] = function()
        return lumet.lists({ 1, 2 }, { 3, -1 })
      end,
      ["row 1 (counting from 0): it holds text, where the first holds a number"] = function()
        return lumet.lists({ { 1 }, { "a" } })
      end,
      ["nests more than 16 deep"] = function()
        local loop = {}
        loop[1] = loop
        return lumet.lists(loop)
      end,
    }) do
      support.assert_fails(action, message)
    end
  end)
end)

describe("an operation on groups", function()
  it("finds the positions that are not 0", function()
    local rows, columns = lumet.nonzero({ { 0, 3, 0 }, { 0 / 0, 0, -1 } })
    assert.are.same({ { 0, 1, 1 }, { 1, 0, 2 } }, { rows:totable(), columns:totable() })
    assert.are.same({}, lumet.zeros(3):nonzero():totable())
  end)

  it("finds members, exactly", function()
    local big = lumet.tensor({ 2 ^ 53 }, "int64")
    assert.are.same(
      { { 1, 0 }, { 0, 0 } },
      lumet.isin({ { 2, 9 }, { 0 / 0, -1 } }, { 5, 2, 0 / 0 }):totable()
    )
    assert.are.same({ 1 }, lumet.tensor({ 0.1 }, "float32"):isin({ 0.1 }):totable())
    assert.are.same({ 1, 0 }, { big:isin(big)[0], big:isin({})[0] })
  end)

  it("gives each id's extremes and mean, by column", function()
    local values, ids = { { 1, 5 }, { 4, 0 / 0 }, { 3, 2 } }, { 2, 0, 2 }
    local nan, huge = 0 / 0, math.huge
    support.assert_close(
      { { 4, nan }, { -huge, -huge }, { 3, 5 } },
      lumet.segment_max(values, ids),
      0
    )
    support.assert_close(
      { { 4, nan }, { huge, huge }, { 1, 2 } },
      lumet.segment_min(values, ids),
      0
    )
    support.assert_close(
      { { 4, nan }, { nan, nan }, { 2, 3.5 } },
      lumet.segment_mean(values, ids),
      0
    )
  end)

  it("has a gradient", function()
    local loss = lumet.new(lumet.loss(function(ids, x)
      return (x:segment_max(ids) + 10 * x:segment_min(ids) + 100 * x:segment_mean(ids)):sum()
    end))
    local _, gradient = loss:value_and_grad({ 0, 1, 0 }, { 1, 7, 3 })
    assert.are.same({ 60, 111, 51 }, gradient:totable())
  end)
end)
