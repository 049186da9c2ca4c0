local lumet = require("lumet")
local support = require("tests.lua.support")

local function by_every_pair(x, y, weights)
  local totals = {}
  for i = 1, #x do
    totals[i] = 0
    for j = 1, #x do
      if x[j] < x[i] and y[j] < y[i] then
        totals[i] = totals[i] + (weights and weights[j] or 1)
      end
    end
  end
  return totals
end

describe("count_dominated", function()
  it("agrees with looking at every pair, with few ties or many", function()
    for seed, size in ipairs({ 1, 2, 3, 7, 8, 9, 64, 257 }) do
      for _, levels in ipairs({ 1, 3, 20, 1e6 }) do
        local drawn = (lumet.random({ 3, size }, seed) * levels):floor():totable()
        local x, y, weights = drawn[1], drawn[2], drawn[3]
        support.assert_close(by_every_pair(x, y), lumet.count_dominated(x, y))
        support.assert_close(by_every_pair(x, y, weights), lumet.count_dominated(x, y, weights))
      end
    end
  end)

  it("finds NaN neither above nor below anything", function()
    local x, y = { 1, 0 / 0, 3, 0, math.huge }, { -math.huge, 5, 0 / 0, 0 / 0, 2 }
    support.assert_close({ 0, 0, 0, 0, 1 }, lumet.count_dominated(x, y))
  end)

  it("takes strided inputs of any dtype, and empty ones", function()
    local points = lumet.tensor({ { 3, 9, 1 }, { 1, 2, 4 }, { 2, 5, 2 } }, "uint8")
    local totals = points:take(0, 1):count_dominated(points:take(1, 1), points:take(2, 1))
    support.assert_close({ 6, 0, 4 }, totals)
    assert.are.equal(0, #lumet.count_dominated(lumet.zeros(0), lumet.zeros(0)))
  end)

  it("refuses shapes that do not match", function()
    for shapes, arguments in pairs({
      ["(2) and (3)"] = { { 1, 2 }, { 1, 2, 3 } },
      ["(2) and (1)"] = { { 1, 2 }, { 1, 2 }, { 1 } },
      ["(1, 2) and (1, 2)"] = { { { 1, 2 } }, { { 1, 2 } } },
    }) do
      support.assert_fails(function()
        lumet.count_dominated(arguments[1], arguments[2], arguments[3])
      end, shapes)
    end
  end)
end)
