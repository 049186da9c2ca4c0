-- The example scripts, driven as a training loop drives them.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function example(name, options)
  return lumet.new("scripts/examples/" .. name .. ".lua", options)
end

describe("over three epochs, with the host overwriting its buffers", function()
  local function feed(metric, values, shape)
    local buffers = { lumet.buffer(#values[1]), lumet.buffer(#values[1]) }
    for i, buffer in ipairs(buffers) do
      for at, value in ipairs(values[i] or values[1]) do
        buffer[at - 1] = value
      end
    end
    metric:update(
      shape and buffers[1]:reshape(shape) or buffers[1],
      buffers[2]:reshape(shape or -1)
    )
    for at = 0, #values[1] - 1 do
      buffers[1][at], buffers[2][at] = 0, 0
    end
  end

  for _, name in ipairs({ "zero_labels", "zero_count" }) do
    it(name .. " counts the same each time", function()
      local metric = example(name)
      for _ = 1, 3 do
        feed(metric, { { 0, 1, 0, 2 } })
        feed(metric, { { 3, 0, 0, 0 } })
        feed(metric, { { 7 } })
        assert.are.equal(5, metric:result())
        metric:reset()
        feed(metric, { { 1, 0, 1 } })
        assert.are.equal(1, metric:result())
        metric:reset()
      end
    end)
  end

  it("psnr averages images, with a short last batch", function()
    local metric = example("psnr")
    for _ = 1, 3 do
      feed(metric, { { 0, 0, 0, 0 }, { 0.1, 0.1, 0.01, 0.01 } }, { 2, 1, 2, 1 })
      feed(metric, { { 1, 1 }, { 0, 0 } }, { 1, 1, 2, 1 })
      support.assert_close((20 + 40 + 0) / 3, metric:result())
      metric:reset()
      feed(metric, { { 0, 0 }, { 0.001, 0.001 } }, { 1, 1, 2, 1 })
      support.assert_close(60, metric:result())
      metric:reset()
    end
  end)
end)

describe("the example that fits a line", function()
  local fitting = dofile("scripts/examples/fit_line.lua")
  local x, y = fitting.read("scripts/examples/data/diabetes.csv")
  local xs, ys = x:totable(), y:totable()

  local function least_squares(keep)
    local n, sx, sy, sxx, sxy = 0, 0, 0, 0, 0
    for i = 1, #xs do
      if keep(i) then
        n, sx, sy, sxx, sxy = n + 1, sx + xs[i], sy + ys[i], sxx + xs[i] ^ 2, sxy + xs[i] * ys[i]
      end
    end
    local slope = (n * sxy - sx * sy) / (n * sxx - sx ^ 2)
    return { slope, (sy - slope * sx) / n }
  end

  it("ends at the least-squares line with mse", function()
    support.assert_close(least_squares(tostring), { fitting.fit("mse", x, y) }, 1e-4)
  end)

  it("ends at the least-squares line of the rows that trimmed_loss keeps", function()
    local slope, intercept = fitting.fit("scripts/examples/trimmed_loss.lua", x, y)
    local misses, sorted = {}, {}
    for i = 1, #xs do
      misses[i] = math.abs(slope * xs[i] + intercept - ys[i])
      sorted[i] = misses[i]
    end
    table.sort(sorted)
    local line = least_squares(function(i)
      return misses[i] <= sorted[math.ceil(0.9 * #xs)]
    end)
    support.assert_close(line, { slope, intercept }, 1e-4)
    assert.is_true(math.abs(slope - least_squares(tostring)[1]) > 0.01)
  end)

  it("overstocks with stock_loss, until no nearby line costs less", function()
    local slope, intercept = fitting.fit("scripts/examples/stock_loss.lua", x, y)
    local function cost(a, b)
      local total, short = 0, 0
      for i = 1, #xs do
        local spare = a * xs[i] + b - ys[i]
        total = total + (spare >= 0 and math.log(1 + spare) or -3 * spare)
        short = short + (spare < 0 and 1 or 0)
      end
      return total / #xs, short / #xs
    end
    local least, short = cost(slope, intercept)
    assert.is_true(short < 0.25)
    for _, step in ipairs({ { 0.1, 0 }, { -0.1, 0 }, { 0, 0.1 }, { 0, -0.1 } }) do
      assert.is_true(least < cost(slope + step[1], intercept + step[2]))
    end
  end)
end)
