local lumet = require("lumet")
local support = require("tests.lua.support")

local function summing(fields, reset, factor)
  return ([[local lumet = require("lumet")
    return { %s
      reset = function(self) self.total = lumet.Sum() %s end,
      update = function(self, y_true) self.total:add(y_true * %s) end,
      result = function(self) return self.total:value() end }]]):format(fields, reset, factor)
end

describe("reloading", function()
  local path, metric = os.tmpname() .. ".lua", nil

  local function write(source)
    local file = assert(io.open(path, "w"))
    file:write(source)
    file:close()
  end

  before_each(function()
    write(summing("", "", 1))
    metric = lumet.new(path)
    metric:update({ 1, 2 })
  end)

  teardown(function()
    os.remove(path)
    os.remove((path:gsub("%.lua$", "")))
  end)

  it("keeps the state, and reaches the collections that hold the metric", function()
    local all = lumet.collection({ sum = metric })
    write(summing("", "", 10))
    local warnings = support.warnings(function()
      assert.is_true(metric:reload())
    end)
    assert.matches("has changed, and its state holds 2 rows", warnings[1])
    all:update({ 4 })
    assert.are.same({ sum = 43 }, all:result())
  end)

  it("says nothing if the script is as it was, or no rows have been counted", function()
    assert.are.same(
      {},
      support.warnings(function()
        assert.is_true(metric:reload())
        metric:reset()
        metric:reload(summing("", "", 10))
      end)
    )
  end)

  it("leaves the old script running if the new one fails", function()
    for _, source in ipairs({ "return {", "error('no')", summing("", "error('no')", 1) }) do
      assert.is_false(pcall(metric.reload, metric, source))
    end
    metric:update({ 4 })
    assert.are.equal(7, metric:result())
  end)

  it("migrates an older state_version", function()
    local migrate = "state_version = 2, migrate = function(self) self.total:add(100) end,"
    assert.is_true(metric:reload(summing(migrate, "", 1)))
    assert.are.equal(103, metric:result())
  end)

  for reason, source in pairs({
    ["self.most"] = summing("", "self.most = lumet.Max()", 1),
    ["self.total"] = summing("", "self.total = lumet.Mean()", 1),
    state_version = summing("state_version = 2,", "", 1),
    ["result hook"] = "return function(y_true) return y_true end",
  }) do
    it("starts afresh, with a warning about " .. reason, function()
      local warnings = support.warnings(function()
        assert.is_false(metric:reload(source))
      end)
      assert.matches(reason, warnings[1], 1, true)
      metric:update({ 4 })
      assert.are.equal(4, metric:result())
    end)
  end
end)
