-- Every operation that works along axes, on small tensors of every dtype and layout.
local calls = require("tests.lua.naive.calls")
local dtypes = require("tests.lua.naive.dtypes")
local samples = require("tests.lua.naive.samples")
local sweep = require("tests.lua.naive.sweep")

local EMPTY = { { 0 }, { 0, 3 }, { 3, 0 }, { 2, 0, 150 }, { 150, 0 } }
local EAGER = { { 1 }, { 2 }, { 9 }, { 67 }, { 1, 1 }, { 5, 7 }, { 3, 1, 5 }, { 2, 3, 2, 3 } }
local FUSED = { { 129 }, { 1031 }, { 3, 67 }, { 131, 3 }, { 141, 1 }, { 7, 5, 33 }, { 3, 4, 5, 3 } }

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
end)
