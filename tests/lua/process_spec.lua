-- A Lua host's locale and rounding mode change nothing, and are left as they were.
local lumet = require("lumet")
local support = require("tests.lua.support")

local GERMAN = [[
package.cpath = %q
assert(os.setlocale("comma"))
local lumet = require("lumet")
local steps = lumet.new({
  options = { steps = {} },
  update = function(self, y) return y * self.options.steps[1] * tonumber(tostring(0.5)) end,
}, { steps = { 3 } })
local huber = lumet.new("huber(delta=0.5)")
steps:update({ 2 })
huber:update({ 0 }, { 2 })
local _, refusal = pcall(huber.merge, huber, lumet.new("huber(delta=1.5)"))
local _, misuse = pcall(lumet.sum, lumet.ones(2), 0.5)
local _, report = lumet.check(function(_, y_pred) return y_pred - y_pred:mean() + y_pred:max() end)
print(steps:result() == 3, huber:copy():result() == 0.875, refusal:match("delta is.*"))
print(misuse:match("not .*"), lumet.tensor({ 0.25 }), report:find("%%d,%%d"), os.setlocale())
]]

describe("a host whose locale has a decimal comma", function()
  it("reads and writes lumet's numbers with a point", function()
    local folder = os.tmpname()
    os.remove(folder)
    finally(function()
      os.execute("rm -r " .. folder)
    end)
    os.execute(("mkdir $ && localedef -i de_DE -f ISO-8859-1 $/comma"):gsub("%$", folder) .. "")
    local file = assert(io.open(folder .. "/host.lua", "w"))
    file:write(GERMAN:format(package.cpath))
    file:close()
    local pipe =
      assert(io.popen(("LOCPATH=%s %s %s/host.lua 2>&1"):format(folder, arg[-1], folder)))
    assert.are.equal(
      "true\ttrue\tdelta is 1.5, not 0.5\nnot 0.5\ttensor([0.25], shape=(1), float64)\tnil\tcomma\n",
      pipe:read("*a")
    )
    pipe:close()
  end)
end)

if rawget(_G, "jit") then
  describe("a host that rounds upwards", function()
    local ffi = require("ffi")
    ffi.cdef("int fesetround(int); int fegetround(void);")
    local UPWARD = ffi.arch == "arm64" and 0x400000 or 0x800

    it("gets the nearest numbers from operations and from hooks, even after an error", function()
      local nearest = 1 / 3
      finally(function()
        ffi.C.fesetround(0)
      end)
      ffi.C.fesetround(UPWARD)
      local metric = support.load([[return {
        update = function(self, y) self.y = y[0] end,
        result = function(self) return self.y / 3 end }]])
      assert.has_error(function()
        metric:update()
      end)
      metric:update({ 1 })
      assert.is_true(metric:result() == nearest and (lumet.ones(1) / 3)[0] == nearest)
      assert.are.equal(UPWARD, ffi.C.fegetround())
    end)
  end)
end
