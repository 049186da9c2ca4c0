-- Dependencies point one way.
local dir = require("pl.dir")
local support = require("tests.cli.support")

local MAY_INCLUDE = {
  include = "",
  base = "",
  tensor = "base",
  ops = "base tensor",
  kernels = "base tensor ops",
  graph = "base tensor ops kernels",
  io = "base tensor kernels",
  bind = "base ops graph io",
  host = "base graph bind",
  module = "bind",
  cli = "base io host",
  python = "tensor",
}
local KEPT_TO = {
  ["lua[%w]*%.h"] = "bind host module",
  ["lauxlib%.h"] = "bind",
  ["%w*intrin%.h"] = "kernels",
  ["arm_neon%.h"] = "kernels",
  ["sleef%.h"] = "kernels",
  ["Python%.h"] = "python",
}

local function lists(words, word)
  return (" " .. words .. " "):find(" " .. word .. " ", 1, true) ~= nil
end

describe("each folder of the engine", function()
  local sources = {}
  for _, ending in ipairs({ "*.c", "*.h" }) do
    for _, path in ipairs(dir.getallfiles("engine", ending)) do
      sources[#sources + 1] = path
    end
  end

  it("includes only from the layers below it", function()
    assert.is_true(#sources > 100)
    for _, path in ipairs(sources) do
      local layer, source = path:match("engine/(%a+)/"), support.read(path)
      for other in source:gmatch('#include "(%a+)/') do
        assert(other == layer or lists(MAY_INCLUDE[layer], other), path .. " includes " .. other)
      end
      for header, layers in pairs(KEPT_TO) do
        local found = source:match("#include <(" .. header .. ")>")
        assert(not found or lists(layers, layer), ("%s includes %s"):format(path, found))
      end
    end
  end)

  it("keeps Lua out of the program's sight", function()
    assert.is_nil(support.read("engine/host/terminal.h"):find('#include "%a+/'))
    assert.are.equal(
      "",
      support.shell([[grep -rh '#include "host/' engine/cli | grep -v terminal.h || true]])
    )
  end)
end)

describe("a stock script", function()
  it("requires nothing but lumet", function()
    for _, path in ipairs(dir.getallfiles("scripts", "*.lua")) do
      for name in support.read(path):gmatch('require%("(.-)"%)') do
        assert.are.equal("lumet", name, path)
      end
    end
  end)
end)
