local evaluation = require("lumet.tools.evaluation")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function field(worst, name)
  local values = {}
  for i, found in ipairs(worst) do
    values[i] = found[name]
  end
  return values
end

local function worst_of(metric, data, count)
  data.worst = count or 3
  return lumet.evaluate(metric, data).worst
end

describe("the worst rows", function()
  local numbers = { y_true = { 0, 1, 2, 3 }, y_pred = { 1, -2, 2, 5 } }

  it("of the short form are those with the worst values, and come whole", function()
    local data = {
      y_true = { 0, 1 },
      y_pred = { 1, -2 },
      extra = setmetatable({ note = { "a", "b" } }, { spare = { note = true } }),
      worst = 1,
    }
    local row =
      { row = 1, measure = "value", value = 9, columns = { y_true = 1, y_pred = -2, note = "b" } }
    assert.are.same({ value = 5, worst = { row } }, lumet.evaluate("mse", data))
  end)

  it("are the lowest where higher is better, with ties in their order", function()
    local close = {
      better = "higher",
      update = function(_, y_true, y_pred)
        return (y_pred - y_true):abs():le(1)
      end,
    }
    assert.are.same({ 1, 3, 0, 2 }, field(worst_of(close, numbers, 10), "row"))
  end)

  it("start with NaN, and leave out what has no weight", function()
    local data = { y_pred = { 1, 0 / 0, 9, 3 }, weight = { 1, 1, 0, 2 } }
    support.warnings(function()
      assert.are.same(
        { 1, 3, 0 },
        field(
          worst_of(function(_, y_pred)
            return y_pred
          end, data, 9),
          "row"
        )
      )
    end)
  end)

  it("of a script with state go by its result on each row alone", function()
    assert.are.same({ 3, 2, 1 }, field(worst_of("rmse", numbers), "value"))
    local shares = { y_true = { 100, 1, 4 }, y_pred = { 110, 2, 6 } }
    assert.are.same({ 1, 2, 0 }, field(worst_of("wmape", shares), "row"))
    local worst = worst_of("psnr", {
      y_true = lumet.zeros({ 2, 2, 2 }),
      y_pred = lumet.tensor({ 0.01, 0.1 }):reshape(2, 1, 1) * lumet.ones({ 2, 2, 2 }),
    })
    support.assert_close({ 20, 40 }, field(worst, "value"))
    local named = {
      better = "lower",
      reset = function(self)
        self.total = lumet.Sum()
      end,
      update = function(self, y_true, y_pred)
        self.total:add(y_pred - y_true)
      end,
      result = function(self)
        return { bias = 0, score = self.total:value() }
      end,
    }
    worst = worst_of(named, numbers, 1)
    assert.are.same({ 3, "score", 2 }, { worst[1].row, worst[1].measure, worst[1].value })
  end)

  it("go by the error where one row has no result, or are refused", function()
    for _, name in ipairs({ "r2", "pearson", "explained_variance" }) do
      local worst = worst_of(name, numbers)
      assert.are.same(
        { "absolute error", 1, 3, 0 },
        { worst[1].measure, table.unpack(field(worst, "row")) }
      )
    end
    support.assert_fails(function()
      worst_of("adjusted_rand", { y_true = { 0, 0, 1 }, y_pred = { 1, 0, 0 } })
    end, "nothing for one row")
    support.assert_fails(function()
      worst_of("ndcg", { y_true = { 1, 0 }, y_pred = { 0, 1 }, extra = { query = { 1, 1 } } })
    end, 'by="query"')
  end)

  it("of a classifier are its surest mistakes", function()
    local binary = { y_true = { 1, 0, 1, 0 }, y_pred = { 0.6, 0.7, 0.05, 0.45 } }
    for _, name in ipairs({ "f1", "accuracy", "roc_auc" }) do
      support.assert_close({ 0.95, 0.7, 0.45 }, field(worst_of(name, binary), "value"))
    end
    assert.are.same({ 2, 0, 1 }, field(worst_of("accuracy(threshold=0.8)", binary), "row"))
    local logits = { y_true = { 1, 0, 1 }, y_pred = { 9, 2, -4 } }
    assert.are.same({ 2, 1, 0 }, field(worst_of("f1(from_logits=true)", logits), "row"))
    assert.are.same({ 2, 1, 0 }, field(worst_of("roc_auc", logits), "row"))
    local several = { y_true = { { 1, 0 }, { 1, 1 } }, y_pred = { { 0.6, 0.4 }, { 0.2, 1 } } }
    local rows = worst_of("f1(task=multilabel, average=micro)", several)
    support.assert_close({ { 1, 0 }, { 0.4, 0.4 } }, { field(rows, "row"), field(rows, "value") })
    local text = worst_of("accuracy", { y_true = { "b", "c", "a" }, y_pred = { "b", "a", "a" } }, 1)
    assert.are.same({ y_true = "c", y_pred = "a" }, text[1].columns)
    local scores =
      { y_true = { 0, 2, 1 }, y_pred = { { 0.4, 0.3, 0.3 }, { 0.1, 0.46, 0.44 }, { 0.9, 0.1, 0 } } }
    local worst = worst_of("f1(average=macro)", scores)
    assert.are.same(
      { { 2, 1, 0 }, { 0, 1, 0 } },
      { field(worst, "row"), field(worst, "predicted") }
    )
  end)

  it("beside a baseline are those that lost the most to it", function()
    local worst =
      worst_of("mae", { y_true = { 0, 0, 0 }, y_pred = { 9, 4, 1 }, baseline = { 9, 1, 2 } })
    assert.are.same({ { 1, 0, 2 }, { 1, 9, 2 } }, { field(worst, "row"), field(worst, "baseline") })
  end)

  it("are found in each group, however the rows fall into batches", function()
    local count = 700
    local gaps, site = lumet.random(count, 1), (lumet.random(count, 2) * 3):floor()
    for _, batch in ipairs({ 50, 300, count }) do
      local started = evaluation.start(lumet.new("rmsle"), { by = "site", worst = 4 })
      for start = 0, count - 1, batch do
        local part = gaps:slice(0, start, start + batch)
        started:update(0 * part, part, nil, { site = site:slice(0, start, start + batch) })
      end
      local found = started:result()
      assert.are.same(select(2, gaps:topk(4)):totable(), field(found.all.worst, "row"))
      assert.are.same(
        select(2, (gaps * site:eq(1)):topk(4)):totable(),
        field(found.by[1].worst, "row")
      )
    end
  end)
end)
