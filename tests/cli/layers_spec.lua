-- Dependencies point one way.
local dir = require("pl.dir")
local support = require("tests.cli.support")

local MAY_INCLUDE = {
  include = "",
  base = "",
  tensor = "base",
  ops = "base",
  kernels = "base tensor ops",
  graph = "base tensor ops kernels",
  compile = "base tensor ops graph",
  exec = "base tensor kernels graph compile",
  autodiff = "base ops kernels graph exec",
  state = "base kernels graph compile exec",
  text = "base exec",
  io = "base tensor",
  ["io/arrow"] = "base tensor io",
  ["io/text"] = "base tensor io",
  ["io/formats"] = "base tensor io io/text io/arrow",
  ["io/dataset"] = "base tensor kernels io io/text io/arrow io/formats",
  bind = "base ops graph exec autodiff state text io io/formats io/dataset",
  host = "base tensor graph exec state io/dataset bind",
  module = "bind",
  cli = "base io io/dataset host",
  python = "tensor io/dataset host",
}
local KEPT_TO = {
  ["lua[%w]*%.h"] = "bind host module",
  ["lauxlib%.h"] = "bind",
  ["%w*intrin%.h"] = "kernels",
  ["arm_neon%.h"] = "kernels",
  ["pcre2%.h"] = "text",
  ["sleef%.h"] = "kernels",
  ["Python%.h"] = "python",
}

local function lists(words, word)
  return (" " .. words .. " "):find(" " .. word .. " ", 1, true) ~= nil
end

local function layer_of(path)
  return path:match("^io/%a+%f[/]") or path:match("^%a+")
end

local function sources_in(folder, endings)
  local found = {}
  for ending in endings:gmatch("%S+") do
    for _, path in ipairs(dir.getallfiles(folder, ending)) do
      found[#found + 1] = path:match(folder .. "/(.*)")
    end
  end
  return found
end

local function code_of(path)
  return (support.read("engine/" .. path):gsub("/%*.-%*/", ""))
end

-- For each C file, the set of those that define a function that it calls.
local function find_calls()
  local files, defined_in, calls = sources_in("engine", "*.c"), {}, {}
  for _, path in ipairs(files) do
    for start, name in code_of(path):gmatch("\n(%a[%w_ *]-)(lm_[%w_]+)%b() {") do
      defined_in[name] = not start:find("static") and path or defined_in[name]
    end
  end
  for _, path in ipairs(files) do
    calls[path] = {}
    for name in code_of(path):gsub("LM_MAP%(", "lm_map("):gmatch("lm_[%w_]+") do
      calls[path][defined_in[name] or path] = true
    end
  end
  return calls
end

local function reached_from(path, calls, reached)
  for other in pairs(calls[path]) do
    if not reached[other] then
      reached[other] = true
      reached_from(other, calls, reached)
    end
  end
  return reached
end

describe("each folder of the engine", function()
  local sources = sources_in("engine", "*.c *.h")

  it("includes only from the layers below it", function()
    assert.is_true(#sources > 100)
    for _, path in ipairs(sources) do
      local layer, source = layer_of(path), code_of(path)
      for header in source:gmatch('#include "(%a+/[^"]*)') do
        local other = layer_of(header)
        assert(other == layer or lists(MAY_INCLUDE[layer], other), path .. " includes " .. other)
      end
      for header, layers in pairs(KEPT_TO) do
        local found = source:match("#include <(" .. header .. ")>")
        assert(not found or lists(layers, layer), ("%s includes %s"):format(path, found))
      end
    end
  end)

  it("has no circle of calls through more than four files", function()
    local calls, reach, largest = find_calls(), {}, 0
    for path in pairs(calls) do
      reach[path] = reached_from(path, calls, {})
    end
    for path, reached in pairs(reach) do
      local circle = {}
      for other in pairs(reached) do
        circle[#circle + 1] = reach[other][path] and other or nil
      end
      assert(#circle <= 4, table.concat(circle, " "))
      largest = math.max(largest, #circle)
    end
    assert.is_true(largest > 1) -- or the calls were not found
  end)

  it("holds about twenty source files at most, as does each of the library", function()
    for _, root in ipairs({ "engine", "lua" }) do
      local counts = {}
      for _, path in ipairs(sources_in(root, "*.c *.h *.py *.lua")) do
        local folder = path:match("(.*)/")
        counts[folder] = (counts[folder] or 0) + 1
        assert(counts[folder] <= 22, folder)
      end
    end
  end)

  it("names none of the stock metrics' common options", function()
    local words = "from_logits threshold ignore_index pos_label task max_value"
    for _, path in ipairs(sources) do
      for text in code_of(path):gmatch('"([%l_]+)"') do
        assert(not lists(words, text), path .. " names " .. text)
      end
    end
  end)

  it("keeps Lua out of the program's sight", function()
    assert.is_nil(support.read("engine/host/terminal.h"):find('#include "%a+/'))
    assert.is_nil(support.read("engine/host/feed.h"):find('#include "[bh]%a+/'))
    assert.are.equal(
      "",
      support.shell(
        [[grep -rh '#include "host/' engine/cli | grep -v -e terminal.h -e feed.h || true]]
      )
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
