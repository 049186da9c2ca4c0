-- A script is known by its source and by the files that it requires.
local dir = require("pl.dir")
local host = require("lumet.runtime.host")
local lumet = require("lumet")
local support = require("tests.lua.support")
local utils = require("pl.utils")

local MAIN = {
  ["at once"] = 'local cost = require("parts.cost") return function(y, p) return cost(p - y) end',
  ["in a hook"] = 'return function(y, p) return require("parts.cost")(p - y) end',
  ["by a name that is worked out"] = 'return function(y, p) return require("parts." .. "cost")(p - y) end',
}

for how, main in pairs(MAIN) do
  describe("a script that requires a file " .. how, function()
    local folder, metric = os.tmpname(), nil
    local path = folder .. "/main.lua"

    local function write_power(power)
      utils.writefile(folder .. "/power.lua", "return " .. power)
    end

    local function warnings_on_loading(into)
      return support.warnings(function()
        into:load_bytes(metric:save_bytes())
      end)
    end

    before_each(function()
      os.remove(folder)
      dir.makepath(folder .. "/parts")
      utils.writefile(path, main)
      utils.writefile(
        folder .. "/parts/cost.lua",
        'return function(x) return x ^ require("power") end'
      )
      write_power(1)
      metric = lumet.new(path)
      metric:update({ 0 }, { 3 })
    end)

    teardown(function()
      dir.rmtree(folder)
    end)

    it("takes its own state in silence, from its files or from its bundle", function()
      local about = host.describe(metric)
      local bundled = host.load_source(false, about.name, about.source)
      assert.are.same({}, warnings_on_loading(lumet.new(path)))
      assert.are.same({}, warnings_on_loading(bundled))
      metric = bundled
      assert.are.same({}, warnings_on_loading(lumet.new(path)))
      assert.are.equal(3, bundled:result())
    end)

    it("names the file that has changed, on loading and on reloading", function()
      write_power(2)
      assert.matches("power.lua has changed", warnings_on_loading(lumet.new(path))[1])
      assert.matches(
        "power.lua has changed",
        support.warnings(function()
          metric:reload()
        end)[1]
      )
    end)
  end)
end

describe("a stored state that lists no required files", function()
  for _, name in ipairs({ "in_parts-1", "in_parts-bundled-1" }) do
    it("opens in silence: " .. name, function()
      local metric = lumet.new("tests/states/in_parts.lua")
      assert.are.same(
        {},
        support.warnings(function()
          metric:load(("tests/states/%s.state"):format(name)) -- saved after { 0 }, { 3 }
        end)
      )
      assert.are.equal(9, metric:result())
    end)
  end
end)
