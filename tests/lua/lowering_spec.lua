-- Which scripts lower, and what is said of the others. The programs' values are tested in
-- tests/python, where there are frameworks to replay them.
local json = require("dkjson")
local lowering = require("lumet.lowering.init")
local lumet = require("lumet")
local host = require("lumet.runtime.host")

local function script(source)
  return host.load_source(false, "my.lua", 'local lumet = require("lumet")\n' .. source)
end

local function request(shape, reduction, order)
  local inputs = {}
  for i, name in ipairs({ "y_true", "y_pred" }) do
    inputs[i] = { name = name, dtype = "float32", shape = shape }
  end
  return {
    inputs = inputs,
    reduction = reduction,
    order = order or 0,
    names = { "y_pred" },
    ids = {},
  }
end

local function with_total(update)
  return script(([[local M = lumet.metric() local calls, outer = 0, lumet.Sum()
function M:reset() self.total, self.rows, self.counts = lumet.Sum(), lumet.List(), lumet.Counts() end
function M:update(y, p)
  %s
end
function M:result() return self.total:value() end
return M]]):format(update))
end

describe("a script does not lower if", function()
  for update, reason in pairs({
    ["self.total:add(p:sum())"] = "my.lua:5: in 'sum': it needs the batch's values",
    ["pcall(p.totable, p)"] = "it needs the batch's values",
    ["self.total:add(p:filter(y))"] = "my.lua:5: in 'filter'",
    ["self.total:add(p:rank())"] = "only the engine computes 'rank'",
    ["self.total:add(p * lumet.random())"] = "my.lua:5: it draws random numbers",
    ["self.total:add(p + self.total:value())"] = "my.lua:5: it reads an accumulator",
    ["self.total:add(p:maximum(1e-300))"] = "1e-300, which float32 cannot hold",
    ['print("a batch")'] = "my.lua:5: it prints",
    ["self.rows:add(p)"] = "my.lua:5: it keeps a List, which only the host can hold",
    ["self.last = p"] = "update sets self.last",
    ["self.counts:add(y)"] = "my.lua:5: nothing keeps the keys",
    ["outer:add(p)"] = "my.lua:5: this accumulator is not in self",
    ["calls = calls + 1 self.total:add(calls > 500 and p or y)"] = "state outside self",
    ["if not self.more then self.more = lumet.Sum() self.more:add(p) end"] = "depends on a length",
    ["self.total:add(p / math.min(#p, 1000))"] = "depends on a length",
    ["self.total:add(#p == 48 and p or y)"] = "depends on a length",
    ["self.total:add(p / math.max(#p - 1, 1))"] = "depends on a length",
  }) do
    it("it has " .. update, function()
      local found = lowering.program(with_total(update), request({ -1 }))
      assert.is_truthy(found.reason:find(reason, 1, true), found.reason)
      assert.is_nil(found.is_error)
    end)
  end

  it("it takes lists, or numbers its labels by name", function()
    assert.matches("not all arrays", lowering.program(lumet.new("mase"), request({ 4, 3 })).reason)
    assert.matches(
      "by name",
      lowering.program(lumet.new("accuracy(classes={3, 5})"), request({ 4 })).reason
    )
  end)
end)

describe("a program", function()
  it("has a formula for each number that depends on an open length", function()
    local metric = with_total("self.total:add(p:slice(1, 1):mean(1) * (3 * #p))")
    local formulas = {}
    for _, step in ipairs(json.decode(lowering.json(metric, request({ -1, -2 }))).steps) do
      local value = step[1] == "constant" and step[3][1]
      formulas[#formulas + 1] = type(value) == "table"
          and json.encode({ value.factor, value.terms })
        or nil
    end
    table.sort(formulas)
    assert.are.same({ "[1,[[0,0,1]]]", "[1,[[1,-1,1]]]", "[3,[[0,0,1]]]" }, formulas)
  end)

  it("takes the size of Counts from a check of the keys", function()
    local metric = with_total('lumet.expect(y:le(6), "too great") self.counts:add(y)')
    assert.matches(
      "Counts(7) 1.state.counts",
      lowering.program(metric, request({ -1 })).layout,
      1,
      true
    )
  end)

  it("tells a script's error from a reason to stay on the host", function()
    local found = lowering.program(lumet.new("cross_entropy"), request({ 5 }, "mean"))
    assert.matches("y_pred needs a score for each class", found.reason)
    assert.is_true(found.is_error)
  end)

  it("is not waited for beyond the time limit", function()
    lumet.set_limits({ time_limit = 0.05 })
    local ok = pcall(lowering.program, with_total("while true do end"), request({ 4 }))
    lumet.set_limits({})
    assert.is_false(ok)
    assert.is_false(lumet.is_lowering())
    assert.are.equal(3, lumet.arange(3):sum())
  end)

  it("leaves the metric and the engine as they were", function()
    local loss = lumet.new("mse")
    loss:update({ 1 }, { 3 })
    assert.is_table(lowering.program(loss, request({ -1, 3 }, "mean", 2)).steps)
    assert.is_string(lowering.program(with_total("p:totable()"), request({ 9 })).reason)
    loss:update(lumet.zeros(3), lumet.arange(3))
    assert.are.equal((4 + 0 + 1 + 4) / 4, loss:result())
    assert.is_false(lumet.is_lowering())
  end)
end)

describe("totals from a device", function()
  local layout = "Rows() rows; Mean() 1.mean"

  it("are added to what the host has counted, with what rounding took", function()
    local mse = lumet.new("mse")
    mse:update({ 1 }, { 3 })
    host.absorb(mse, layout, lumet.tensor({ 0, 0, 0, 0, 3, 7, 3, 0, 1, 0 }))
    assert.are.equal((4 + 7 + 1) / 4, mse:result())
  end)

  it("change nothing if they do not fit", function()
    local mse, ten = lumet.new("mse"), lumet.ones(10)
    mse:update({ 1 }, { 3 })
    for _, wrong in ipairs({
      "",
      "Rows() rows",
      "Rows() rows; Sum() 1.mean",
      "Rows() rows; Mean() 2.mean",
    }) do
      assert.has_error(function()
        host.absorb(mse, wrong, ten)
      end)
    end
    assert.are.equal(4, mse:result())
  end)
end)

describe("lumet.check", function()
  it("says whether a script lowers, and why not", function()
    local function report(name)
      return (select(2, lumet.check(name, { skip = { "growth" } })))
    end
    assert.matches("\nIt lowers", report("huber"))
    assert.matches("does not lower[^\n]*spearman.lua:%d+: it keeps a List", report("spearman"))
  end)
end)
