-- From a file of predictions to a decision: keys, worst rows, gates and CSV.
local support = require("tests.cli.support")

local sales = {
  "--data",
  support.file(
    "sales.csv",
    [[
y_true,y_pred,region,day,size,note
10,11,NA,2024-01-31,5,fine
10,13,NA,2024-02-01,15,"=1+1"
10,18,EU,2024-02-10,NA,"far, ""far"" off"
10,10,,2024-02-11,105,exact
]]
  ),
}

describe("--by", function()
  it("takes several keys, periods and bins, and keeps NA apart from an empty cell", function()
    local found = support.json({ "run", "mae", sales, "--by", "region", "--by", "day:month" }).mae
    assert.are.same({ "region", "day:month" }, found.keys)
    assert.are.same({
      NA = { ["2024-01"] = 1, ["2024-02"] = 3 },
      EU = { ["2024-02"] = 8 },
      ["(missing)"] = { ["2024-02"] = 0 },
    }, found.by)
    assert.are.equal(
      [[
mae
  size:width=10  rows  value
  [0, 10)           1      1
  [10, 20)          1      3
  [100, 110)        1      0
  (missing)         1      8
  (all)             4      3
  worst: size:width=10 is (missing)
]],
      support.run({ "run", "mae", sales, "--by", "size:width=10" }).stdout
    )
  end)

  it("tells null from empty text in JSON, and drops missing keys on request", function()
    local lines = support.file(
      "keys.jsonl",
      '{"y_true":1,"g":""}\n{"y_true":2,"g":null}\n{"y_true":4}\n{"y_true":8,"g":"a"}\n'
    )
    local words = { "run", "-e", "y=y_true", "--data", lines, "--by", "g" }
    assert.are.same({ [""] = 1, ["(missing)"] = 3, a = 8 }, support.json(words).y.by)
    assert.are.same({ [""] = 1, a = 8 }, support.json({ words, "--skip-missing" }).y.by)
  end)

  it("takes a file for each key", function()
    local a, b = support.npy("a.npy", { 0, 0, 1 }), support.npy("b.npy", { 1, 12, 3 })
    local found =
      support.json({ "run", "mean", "--pred", b, "--by", a, "--by", b .. ":edges=10" }).mean
    assert.are.same(
      { ["0"] = { ["[-inf, 10)"] = 1, ["[10, inf)"] = 12 }, ["1"] = { ["[-inf, 10)"] = 3 } },
      found.by
    )
  end)
end)

describe("--worst", function()
  it("shows whole rows, with the worst group first", function()
    local shown = support.run({ "run", "mae", sales, "--worst", 1, "--by", "region" }).stdout
    assert.matches(
      'where region is EU\n +row +value +y_true +y_pred +region +day +size +note\n +2 +8 +10 +18 +EU +2024%-02%-10 +NaN +far, "far" off\n\n.*where region is NA\n',
      shown
    )
    local worst = support.json({ "run", "mae", sales, "--worst", 2, "--batch", 1 }).mae.worst
    assert.are.same({ 2, 1, "=1+1" }, { worst[1].row, worst[2].row, worst[2].columns.note })
  end)

  it("counts the rows that --skip-missing has dropped", function()
    local gaps = support.file("gaps.csv", "y_true,y_pred\n,1\n1,1\n1,\n1,9\n")
    assert.are.equal(
      3,
      support.json({ "run", "mae", "--data", gaps, "--skip-missing", "--worst", 1 }).mae.worst[1].row
    )
  end)

  it("keeps long text whole, and control characters spelled out", function()
    local long = ("word "):rep(40) .. "end"
    local file =
      support.file("long.csv", ('y_true,y_pred,text\n1,5,"%s\n\t\27[2J"\n1,2,b\n'):format(long))
    support.assert_has(
      support.run({ "run", "mae", "--data", file, "--worst", 1 }).stdout,
      "\n  text    " .. long .. "\\n\\t\\x1b[2J\n"
    )
  end)
end)

describe("--csv", function()
  it("has a row for each number, with every digit and no total", function()
    local function csv(...)
      return support.run({ "run", "--csv", ... }).stdout
    end
    assert.are.equal(
      "metric,value\nmae,3\nthird,0.3333333333333333\n",
      csv("mae", "-e", "third=y_true / 30", sales)
    )
    assert.are.equal(
      "metric,day:month,rows,value\nmse,2024-01,1,1\nmse,2024-02,3,24.333333333333332\n",
      csv("mse", sales, "--by", "day:month")
    )
    local labels = support.file("pets.csv", "y_true,y_pred\ncat,cat\ndog,cat\n")
    assert.are.equal(
      "metric,index,value\nr,cat,1\nr,dog,0\n",
      csv("r=recall(average=none)", "--data", labels)
    )
    support.assert_refuses(2, { "run", "mae", sales, "--csv", "--json" }, "not both")
  end)

  it("keeps text as text, formulas included", function()
    local file = support.file(
      "risky.csv",
      'y_true,y_pred,=value,value\n-1,9,@a,x\n-1,8,"+b,""c""",x\n-1,7,-d,x\n'
    )
    assert.are.equal(
      [[
metric,row,value_,y_true,y_pred,'=value,value
mae,0,10,-1,9,'@a,x
mae,1,9,-1,8,"'+b,""c""",x
mae,2,8,-1,7,'-d,x
]],
      support.run({ "run", "mae", "--data", file, "--worst", 3, "--csv" }).stdout
    )
  end)
end)

describe("--require", function()
  local function status(requirement, ...)
    local done = support.run({ "run", "mae", "mse", sales, "--require", requirement, ... })
    return done.status, done.stderr, done.stdout
  end

  it("exits with 3 unless it holds, after giving the results", function()
    for requirement, expected in pairs({
      ["mae <= 3"] = 0,
      ["mae<3"] = 3,
      ["mse > 18"] = 0,
      ["mse >= 1e2"] = 3,
      ["mae == 3"] = 0,
      ["mae != 3"] = 3,
    }) do
      assert.are.equal(expected, (status(requirement)), requirement)
    end
    local code, message, results = status("mae < 9", "--require", "mse < 2")
    assert.are.same(
      { 3, "lumet: failed: mse < 2: it is 18.5\n", "mae  3\nmse  18.5\n" },
      { code, message, results }
    )
  end)

  it("fails on NaN, whatever the comparison", function()
    for _, operator in ipairs({ "<", ">=", "!=" }) do
      assert.are.equal(3, (status("n " .. operator .. " 1", "-e", "n=y_true * 0 / 0")))
    end
    assert.are.equal(3, (status("mae.high < 100", "--ci", 0.95))) -- too few rows for an interval
  end)

  it("holds for every group, unless it is for all rows", function()
    local code, message = status("mae < 4", "--by", "region")
    assert.are.same(
      { 3, "lumet: failed: mae < 4: it is 8 where region is EU\n" },
      { code, message }
    )
    assert.are.equal(0, (status("mae.all < 4", "--by", "region")))
  end)

  it("reaches named results and classes, and a label without its options", function()
    local labels = { "--data", support.file("pets.csv", "y_true,y_pred\ncat,cat\ndog,cat\n") }
    for requirement, expected in pairs({
      ["recall[cat] == 1"] = 0,
      ["recall(average=none) >= 1"] = 3,
      ["r.macro.recall == 0.5"] = 0,
      ["r.precision[dog] > 0"] = 3,
      ["recall[cow] >= 0"] = 2,
      ["r.macro >= 0"] = 2,
    }) do
      local done = support.run({
        "run",
        "recall(average=none)",
        "r=classification_report",
        labels,
        "--require",
        requirement,
      })
      assert.are.equal(expected, done.status, requirement)
    end
  end)

  it("is a wrong call if it names no result, or cannot be read", function()
    support.assert_refuses(
      2,
      { "run", "mae", "--data", "absent.csv", "--require", "mea < 1" },
      "names no result",
      "'mae'"
    )
    support.assert_refuses(
      2,
      { "run", "mae", sales, "--require", "mae.low < 9" },
      "names no result"
    )
    for _, requirement in ipairs({
      "mae",
      "",
      "mae = 3",
      "mae < nan",
      "1 < mae < 4",
      "mae < 9 or 1",
    }) do
      support.assert_refuses(
        2,
        { "run", "mae", sales, "--require", requirement },
        "the requirement"
      )
    end
  end)
end)

describe("--fail-if-worse", function()
  local lines = { "y_true,y_pred,better,worse,mixed,site" }
  for i = 1, 40 do
    local gap = 1 + i % 7 / 10
    lines[i + 1] =
      table.concat({ 0, gap, gap / 2, gap * 2, gap * (i % 2 == 0 and 0.9 or 2), i % 2 }, ",")
  end
  local models =
    { "--data", support.file("models.csv", table.concat(lines, "\n")), "--resamples", 100 }
  local function compare(...)
    return support.run({ "compare", models, "--fail-if-worse", ... })
  end

  it("exits with 3 if any baseline is clearly better, in any group", function()
    assert.are.equal(0, compare("mae", "--baseline", "worse", "--baseline", "mixed").status)
    local done = compare("mae", "--baseline", "worse", "--baseline", "better")
    assert.are.equal(3, done.status)
    assert.matches(
      "against +model +baseline.*\n  worse .* is worse\n  better .* is better\n",
      done.stdout
    )
    assert.matches("^lumet: failed: mae must be no worse [^\n]* better's is [^\n]*\n$", done.stderr)
    done = compare("mae", "--baseline", "mixed", "--by", "site")
    assert.are.equal(3, done.status)
    support.assert_has(done.stderr, "where site is 0")
  end)

  it("never passes what it cannot judge", function()
    local done = support.run({ "compare", "mae", sales, "--baseline", "y_true", "--fail-if-worse" }) -- four rows
    assert.are.equal(3, done.status)
    support.assert_has(done.stderr, "no interval to judge by")
    support.assert_refuses(
      2,
      { "compare", "-e", "y_pred", models, "--baseline", "worse", "--fail-if-worse" },
      "which way"
    )
    support.assert_refuses(2, { "run", "mae", models, "--fail-if-worse" }, "no flag")
  end)

  it("goes with a requirement on the difference", function()
    assert.are.equal(0, compare("mae", "--baseline", "worse", "--require", "mae.high < -1").status)
    assert.are.equal(
      3,
      compare("mae", "--baseline", "worse", "--require", "mae.difference < -2").status
    )
  end)
end)
