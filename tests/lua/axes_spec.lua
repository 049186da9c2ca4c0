-- Every operation that works along axes, on small tensors of every dtype and layout.
local calls = require("tests.lua.naive.calls")
local dtypes = require("tests.lua.naive.dtypes")
local samples = require("tests.lua.naive.samples")
local sweep = require("tests.lua.naive.sweep")

local EMPTY = { { 0 }, { 0, 3 }, { 3, 0 }, { 2, 0, 150 }, { 150, 0 } }
local EAGER = { { 1 }, { 2 }, { 9 }, { 67 }, { 1, 1 }, { 5, 7 }, { 3, 1, 5 }, { 2, 3, 2, 3 } }
local FUSED =
  { { 513 }, { 1031 }, { 3, 173 }, { 173, 3 }, { 517, 1 }, { 7, 5, 33 }, { 3, 4, 15, 3 } }

describe("operations along axes", function()
  for name in pairs(calls) do
    it(name .. " agrees with its reference", function()
      math.randomseed(2)
      for _, dtype in ipairs(dtypes.names) do
        for _, shapes in ipairs({ EMPTY, EAGER, EAGER, EAGER, FUSED }) do
          sweep(name, samples.any_of(shapes), dtype)
        end
      end
      for _, shape in ipairs(FUSED) do
        sweep(name, shape, "float32")
        sweep(name, shape, "float64")
      end
    end)
  end

  it("fold rows of each length at which a kernel changes its method", function()
    math.randomseed(3)
    for _, length in ipairs({ 2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 15, 16, 17, 32, 33, 63, 64, 65 }) do
      for name in ("sum min max argmin argmax logsumexp"):gmatch("%S+") do
        for _, dtype in ipairs({ "float32", "float32", "float64", "int64", "uint64" }) do
          sweep(name, { length <= 4 and 150 or 35, length }, dtype, 1)
        end
      end
    end
  end)
end)
