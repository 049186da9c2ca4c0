-- tests/surface/names.txt has the names that the manual shows. Programs may depend on each.
local support = require("tests.cli.support")

local function set_of(text)
  local set = {}
  for line in text:gmatch("[^\n]+") do
    set[line] = true
  end
  return set
end

local function only_in(set, other)
  local names = {}
  for name in pairs(set) do
    names[#names + 1] = not other[name] and name or nil
  end
  table.sort(names)
  return table.concat(names, "\n")
end

describe("the public names", function()
  local listing = 'dofile("tests/surface/names.lua")'
  local found = set_of(
    support.run({ "repl", stdin = listing, env = { LUMET_PROGRAM = support.program } }).stdout
  )
  local listed = set_of(support.read("tests/surface/names.txt"))

  it("are all still there", function()
    assert.are.equal("", only_in(listed, found))
  end)

  it("are all listed", function()
    assert.are.equal("", only_in(found, listed))
  end)
end)
