-- Rows too long for a tile. Past 4096 elements a reduction streams; past 131072 no operation along
-- the row is fused; and from 65536 elements the work is shared among threads.
local calls = require("tests.lua.naive.calls")
local lumet = require("lumet")
local samples = require("tests.lua.naive.samples")
local sweep = require("tests.lua.naive.sweep")

local DTYPES = { "float32", "float32", "float64", "int64", "uint8" }

describe("operations on wide rows", function()
  for name in pairs(calls) do
    it(name .. " agrees with its reference", function()
      math.randomseed(3)
      sweep(name, { 2, 4099 }, samples.any_of(DTYPES), 1)
      sweep(name, { 2, 1367, 3 }, samples.any_of(DTYPES), 1)
      sweep(name, { 2, 4099 }, samples.any_of(DTYPES), 0)
    end)
  end

  for name in ("sum max argmax log_softmax cumsum sort topk flip take matmul"):gmatch("%S+") do
    it(name .. " agrees with its reference on the widest rows", function()
      math.randomseed(4)
      sweep(name, { 2, 131073 }, "float32", 1)
    end)
  end

  it("finds the first extreme of a row that is never stored", function()
    local distance = ((lumet.arange(400000) % 150000) - 140000):abs()
    assert.are.same({ 140000, 90000 }, distance:reshape(2, 200000):argmin(1):totable())
    assert.are.equal(0, distance:argmax())
    assert.are.equal(140000, (distance / distance):argmax()) -- the first NaN
  end)

  it("finds an extreme or a NaN at every place of a row", function()
    for columns = 65, 135 do
      local places = lumet.arange(columns)
      for _, dtype in ipairs({ "float32", "float64" }) do
        local peaks = places:reshape(columns, 1):eq(places:reshape(1, columns)):astype(dtype)
        assert.are.equal(columns, peaks:max(1):sum())
        assert.are.equal(-columns, (-peaks):min(1):sum())
        assert.are.equal(columns, ((1 - peaks) / (1 - peaks)):max(1):isnan():sum())
      end
    end
  end)

  it("streams short rows that cut across the wide ones they come from", function()
    local counts = lumet.ones({ 21, 4099 }):cumsum(1):reshape(4099, 7, 3)
    local expected = {}
    for i = 0, counts:size() - 1 do
      local at = math.floor(i / 21) * 3 + i % 3 + 1
      expected[at] = (expected[at] or 0) + i % 4099 + 1
    end
    assert.are.same(expected, counts:sum(1):flatten():totable())
  end)

  it("counts comparisons in rows of every short length, wherever they start", function()
    for columns = 1, 150 do
      local rows = columns < 6 and 1403 or 37
      local x = (lumet.arange(rows * columns) * 7 % 11):astype("float32"):reshape(rows, columns)
      local above, equal, data = {}, 0, x:totable()
      for row, values in ipairs(data) do
        above[row] = 0
        for _, value in ipairs(values) do
          above[row] = above[row] + (value > values[1] and 1 or 0)
          equal = equal + (value == 3 and 1 or 0)
        end
      end
      assert.are.same(above, x:gt(x:slice(1, 0, 1)):sum(1):totable())
      assert.are.equal(equal, x:eq(3):sum(1):sum())
    end
  end)

  for name in ("sum min argmin rank pick correlate"):gmatch("%S+") do
    it(name .. " agrees with its reference across threads", function()
      math.randomseed(5)
      sweep(name, { 3, 151, 149 }, "float32")
    end)
  end
end)
