-- The REPL as a workbench, through a pseudo-terminal.
local open_terminal = require("tests.cli.terminal")
local support = require("tests.cli.support")

local lines = { "y_true,y_pred,old,site,note" }
for i = 0, 39 do
  lines[i + 2] = ("%d,%.17g,%d,%s,note %d"):format(
    i,
    i + (i % 4) / 3,
    i + 2 + i % 3,
    ({ "a", "b", "a", "" })[i % 4 + 1],
    i
  )
end
local data = support.file("rows.csv", table.concat(lines, "\n"))

describe("the REPL", function()
  local terminal

  -- Types a statement, and gives what it printed, with runs of spaces as one.
  local function say(statement)
    terminal:type(statement .. "\r", "\n")
    return (terminal:expect("\n> "):gsub("\r", ""):gsub(" +", " "))
  end

  setup(function()
    terminal = open_terminal({ "repl", "--data", data })
    terminal:expect("describe()", "> ")
  end)

  teardown(function()
    terminal:type("\4")
    assert.are.equal(0, terminal:status())
  end)

  it("shows rows by position or mask, with names and text side by side", function()
    assert.are.equal(
      "row y_true y_pred old site note\n 0 0 0 2 a note 0\n 1 1 1.333333 4 b note 1\n(2 rows)\n> ",
      say("head(2)")
    )
    assert.matches("\n 4 4 4 7 a note 4\n …\n 35 .*%(40 rows%)", say("data"))
    assert.matches("^row 39\ny_true 39\n.*note note 39\n", say("data[-1]"))
    assert.matches(
      "\n 38 note 38\n 39 note 39\n%(2 rows%)",
      say('data[y_true:gt(37)]:select("note")')
    )
    assert.matches(
      "\n 3 1 note 3\n 7 1 note 7\n",
      say(
        'data.miss = (y_pred - y_true):round() * y_pred:eq(y_pred:round()) print(data:sort("miss", "descending"):select("miss", "note"):head(2))'
      )
    )
    support.assert_has(say("data.sight"), "no column 'sight'")
    support.assert_has(say("data[40]"), "error")
  end)

  it("describes columns, and counts values", function()
    local described = say("describe()")
    assert.matches("\ny_true int64 0 40 19.5 11.543 0 9.75 19.5 29.25 39\n", described) -- sqrt((40² - 1) / 12)
    assert.matches("\nsite text 10 2 a %(20%)\n", described)
    assert.matches("\n 0 a 20 0.5\n", say("counts(data.site)"))
  end)

  it("prints briefly, unless asked for every digit", function()
    support.assert_has(
      say("y_pred"),
      "tensor([0, 1.3333, 2.6667, ..., 37.333, 38.667, 40], shape=(40), float64)"
    )
    assert.are.equal("1.333333\n> ", say("y_pred[1]"))
    assert.are.equal("1.3333333333333\n> ", say("print(y_pred[1])"))
  end)

  it("runs by group, with intervals, on some rows and against a baseline", function()
    assert.matches(
      "\n a 20 0.3333333\n b 10 0.3333333\n %(missing%) 10 1\n %(all%) 40 0.5\n",
      say('run("mae", { by = "site" })')
    )
    assert.are.equal("1\n> ", say('_.by["(missing)"]'))
    assert.matches(
      "value low high\n 0.5 0%.%d+ 0%.%d+\n",
      say('run("mae", { ci = 0.9, resamples = 50 })')
    )
    assert.are.equal("0.1666667\n> ", say('run("mae", { data = head(2) })'))
    assert.are.equal("0.125\n> ", say('run("huber", { data = data[{ 0, 0, 0, 3 }], delta = 2 })'))
    support.assert_has(
      say('compare("mae", "old", { resamples = 50, worst = 1 })'),
      "the baseline is worse",
      "note 3"
    )
  end)

  it("gives the spelling for a habit from NumPy", function()
    say("x = y_pred return #x")
    for typed, spelling in pairs({
      ["mean(x)"] = "x:mean(), or lumet.mean(x)",
      ["np.sum(x)"] = "lumet.sum(x)",
      ["x[0:5]"] = "x:slice(0, 0, 5)",
      ["x[:, 2]"] = "x:take(2, 1)",
      ["x.sum(axis=0)"] = "x:sum(0)",
      ["n += 1 + 2"] = "n = n + (1 + 2)",
      ["x == 1"] = "x:eq(1)",
      ["if 0 ~= x:abs() then end"] = "x:abs():ne(0)",
      ["x.shape"] = "x:shape()",
      ["len(x)"] = "#x",
      ["site"] = "data.site",
    }) do
      support.assert_has(say(typed), spelling)
    end
    assert.are.equal("false\ttrue\ttrue\n> ", say("x == nil, #x == 40, (1 == 1) ~= (2 == 3)"))
  end)

  it(
    "recalls a whole statement, and saves a function with what it uses and a spec that passes",
    function()
      say("power = 2 function gap(a, b) return (a - b):abs() end return 1")
      terminal:type("function cost(y_true, y_pred)\r", ". ")
      terminal:type("return gap(y_true, y_pred) ^ power\r", ". ")
      terminal:type("end\r", "> ")
      terminal:type("cost = nil\r", "\n> ")
      terminal:type("\27[A\27[A\r", "power", "\n> ")
      local path = support.folder .. "/cost"
      local spec = say(("save(cost, %q)"):format(path)):match("next: lumet test (%S+)")
      support.assert_close(
        { cost = (1 / 9 + 4 / 9 + 1) / 4 },
        (support.json({ "run", path .. ".lua", "--data", data }))
      )
      support.assert_has(support.run({ "test", spec }).stdout, "2 passed, 0 failed")
      support.assert_has(
        say(("save(function() return y_pred end, %q)"):format(path .. "2")),
        "uses 'y_pred'"
      )
    end
  )

  it("saves tensors and tables, but over no file of another's", function()
    for _, dtype in ipairs({ "float32", "int16", "bool" }) do
      local path = ("%s/%s.npy"):format(support.folder, dtype)
      say(("save(lumet.tensor({ { 1, 0, 1 }, { 0, 0, 1 } }, %q), %q)"):format(dtype, path))
      local bytes = support.pack(
        { { 1, 0, 1 }, { 0, 0, 1 } },
        ({ float32 = "<f4", int16 = "<i2", bool = "|b1" })[dtype]
      )
      assert.are.equal(bytes, support.read(path):sub(129))
      support.assert_has(say(("lumet.read(%q)"):format(path)), "shape=(2, 3), " .. dtype)
    end
    say(("save(head(1):select('note', 'old'), %q)"):format(support.folder .. "/first.csv"))
    assert.are.equal("note,old\nnote 0,2\n", support.read(support.folder .. "/first.csv"))
    support.assert_has(say(("save(y_pred, %q)"):format(data)), "already there")
  end)
end)
