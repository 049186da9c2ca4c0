-- Counts that compare the same rows with the same value for each row share one reading of them.
local lumet = require("lumet")

-- stylua: ignore
local TESTS = {
  eq = function(a, b) return a == b end,
  ne = function(a, b) return a ~= b end,
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  gt = function(a, b) return a > b end,
  ge = function(a, b) return a >= b end,
}
local NAMES = { "eq", "ne", "lt", "le", "gt", "ge" }
local REALS = { 0, -0.0, 1, 2, 3, -1, math.huge, -math.huge, 0 / 0 }

local function random_rows(rows, columns, dtype)
  local data = {}
  for row = 1, rows do
    data[row] = {}
    for column = 1, columns do
      data[row][column] = dtype:find("float") and REALS[math.random(#REALS)] or math.random(0, 4)
    end
  end
  return data
end

local function counted_by_hand(data, name, column)
  local counts = {}
  for row, values in ipairs(data) do
    counts[row] = 0
    for _, value in ipairs(values) do
      counts[row] = counts[row] + (TESTS[name](value, values[column]) and 1 or 0)
    end
  end
  return counts
end

local function check_pair(rows, columns, dtype, first, second, second_column)
  local data = random_rows(rows, columns, dtype)
  local x = lumet.tensor(data, dtype)
  local pivots = { x:slice(1, 0, 1), x:slice(1, 1, 2) }
  local found = x[first](x, pivots[1]):sum(1) * 65536 + x[second](x, pivots[second_column]):sum(1)
  local expected, low =
    counted_by_hand(data, first, 1), counted_by_hand(data, second, second_column)
  for row = 1, rows do
    expected[row] = expected[row] * 65536 + low[row]
  end
  assert.are.same(expected, found:totable())
end

local function any_name()
  return NAMES[math.random(#NAMES)]
end

describe("several counts of the same rows", function()
  it("are those of plain Lua for every pair of comparisons, and each dtype", function()
    math.randomseed(11)
    for _, first in ipairs(NAMES) do
      for _, second in ipairs(NAMES) do
        for _, dtype in ipairs({ "float32", "float64", "int64", "uint8" }) do
          check_pair(300, 19, dtype, first, second, 1)
        end
      end
    end
  end)

  it("are right for rows of every length, wherever they start", function()
    math.randomseed(12)
    for columns = 15, 100 do
      check_pair(290, columns, columns % 3 == 0 and "float64" or "float32", "gt", "le", 1)
    end
    check_pair(301, 1001, "float32", any_name(), any_name(), 1)
    check_pair(3, 30001, "float32", any_name(), any_name(), 1)
  end)

  it("keep to their own values to compare with", function()
    math.randomseed(13)
    check_pair(300, 50, "float32", "gt", "eq", 2)
  end)

  it("leave a count of the NaNs right", function()
    math.randomseed(14)
    local Counter = lumet.metric()
    function Counter:reset()
      self.nans, self.unequal, self.numbers, self.above =
        lumet.Sum(), lumet.Sum(), lumet.Sum(), lumet.Sum()
    end
    function Counter:update(_, x)
      self.nans:add(x:isnan())
      self.numbers:add(x:eq(x))
      self.above:add(x:gt(x:slice(1, 0, 1)):sum(1))
      self.unequal:add(x:ne(x))
    end
    function Counter:result()
      local totals = { self.nans, self.unequal, self.numbers, self.above }
      return lumet.tensor({
        totals[1]:value(),
        totals[2]:value(),
        totals[3]:value(),
        totals[4]:value(),
      })
    end

    local data, nans, above = random_rows(2001, 53, "float32"), 0, 0
    for _, values in ipairs(data) do
      for _, value in ipairs(values) do
        nans, above = nans + (value ~= value and 1 or 0), above + (value > values[1] and 1 or 0)
      end
    end
    local counter = lumet.new(Counter)
    counter:update(nil, lumet.tensor(data, "float32"))
    assert.are.same({ nans, nans, 2001 * 53 - nans, above }, counter:result():totable())
  end)

  it("let top_k_accuracy find a NaN at every place of a row", function()
    local labels, places = lumet.zeros({ 200 }, "int64"), lumet.arange(200 * 37):reshape(200, 37)
    for place = 150 * 37, 151 * 37 do
      local scores = lumet.where(places:eq(place), 0 / 0, places):astype("float32")
      local metric = lumet.new("top_k_accuracy")
      assert.error_matches(function()
        metric:update(labels, scores)
      end, "y_pred is nan in row " .. math.floor(place / 37))
    end
  end)
end)
