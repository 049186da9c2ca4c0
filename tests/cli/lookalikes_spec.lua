-- Cells, columns and names that look like others, and would give a wrong number if taken for them.
local cli = require("tests.cli.support")

local function table_of(text)
  return { "--data", cli.file("rows.csv", text) }
end

describe("a baseline", function()
  it("named y_pred is that column, and never the model itself", function()
    local data = table_of("y_true,y_pred,new\n" .. ("0,1,5\n0,1,7\n"):rep(5))
    local found = cli.json({ "compare", "mae", data, "--pred", "new", "--baseline", "y_pred" }).mae
    assert.are.same({ 6, 1 }, { found.model, found.baseline })
    local words =
      { "compare", "mae", data, "--true", "y_pred", "--pred", "new", "--baseline", "y_true" }
    assert.are.equal(1, cli.json(words).mae.baseline)
    cli.assert_refuses(2, { "compare", "mae", data, "--baseline", "y_pred" }, "the model itself")
  end)

  it("may not be the score of the negative class", function()
    local data = table_of("y_true,p_yes,p_no\nyes,0.9,0.1\nno,0.2,0.8\n")
    local words = { "compare", "roc_auc", data, "--pred", "p_yes", "--baseline", "p_no" }
    cli.assert_refuses(2, words, "'p_no' is named after 'no'")
  end)
end)

describe("two files", function()
  local function paired(ending, truth, guess)
    local first, second = cli.file("t" .. ending, truth), cli.file("p" .. ending, guess)
    return { "run", "mae", "--true", first, "--pred", second }
  end

  it("are refused if any first column of one name is shuffled", function()
    local words = paired(".csv", "file,y_true\na,1\nb,2\n", "file,y_pred\nb,2\na,1\n")
    cli.assert_refuses(1, words, "in another order")
    local truth = '{"id": 1, "y_true": 1}\n{"id": 2, "y_true": 2}\n'
    local first, second = '{"id": 1, "y_pred": 2}\n', '{"id": 2, "y_pred": 3}\n'
    cli.assert_refuses(1, paired(".jsonl", truth, second .. first), "in another order")
    assert.are.equal(1, cli.json(paired(".jsonl", truth, first .. second)).mae)
  end)

  it("are refused if their ids differ, but not if other columns do", function()
    local words = paired(".csv", "id,y_true\n1,1\n2,2\n", "id,y_pred\n2,2\n3,3\n")
    cli.assert_refuses(1, words, "has other values")
    words = paired(".csv", "id,y_true\n1,1\n2,2\n", "id,y_pred\n1.0,2\n2.0,3\n")
    assert.are.equal(1, cli.json(words).mae)
    words = paired(".csv", "source,y_true\nlab,1\nlab,2\n", "source,y_pred\nnet,2\nnet,3\n")
    assert.are.equal(1, cli.json(words).mae)
  end)
end)

describe("a key", function()
  local function by(cells, ...)
    local text = "y_pred,key\n"
    for i, cell in ipairs(cells) do
      text = text .. ("%d,%s\n"):format(i, cell)
    end
    return cli.json({ "run", "mean", table_of(text), ... }).mean.by
  end

  it("keeps NA as a name among text when missing cells are dropped", function()
    local words = { "--by", "key", "--skip-missing" }
    assert.are.same({ EU = 1, NA = 2 }, by({ "EU", "NA", "", "null" }, words))
    assert.are.same({ ["7"] = 2.5 }, by({ "7", "NA", "", "7" }, words))
  end)

  it("keeps 3.1 and 3.10 apart, unless it is put in bins", function()
    assert.are.same({ ["3.1"] = 1, ["3.10"] = 2 }, by({ "3.1", "3.10" }, "--by", "key"))
    assert.are.same({ ["1"] = 1.5 }, by({ "1", "1.0" }, "--by", "key"))
    assert.are.same({ ["[3, 4)"] = 1.5 }, by({ "3.1", "3.10" }, "--by", "key:width=1"))
  end)

  it("is one column", function()
    local words = { "run", "mean", table_of("y_pred,a,b\n1,x,y\n"), "--by", "a,b" }
    cli.assert_refuses(1, words, "a key is one")
  end)
end)

describe("a cell", function()
  it("that is a printed list or tensor is neither a label nor a reference", function()
    for _, cell in ipairs({
      '"[0.1, 0.9]"',
      "[1 0 -1]",
      '"[True, False]"',
      "tensor(1)",
      "\"['a', 'b']\"",
    }) do
      local data = table_of(("y_true,y_pred\n%s,%s\n"):format(cell, cell))
      cli.assert_refuses(1, { "run", "accuracy", data }, "was printed")
    end
    local data = table_of("y_true,y_pred\n\"['a b', 'c']\",a b\n")
    cli.assert_refuses(1, { "run", "bleu", data }, "was printed")
    data = table_of('y_true,y_pred\n[18-25],[18-25]\n"[0, 10)",[18-25]\n')
    assert.are.equal(0.5, cli.json({ "run", "accuracy", data }).accuracy)
  end)

  it("keeps its leading zeros among the worst rows", function()
    local data = table_of("y_true,y_pred,code\n0,1,007\n0,2,010\n")
    assert.are.equal(
      "010",
      cli.json({ "run", "mae", data, "--worst", "1" }).mae.worst[1].columns.code
    )
  end)
end)

describe("classes that are numbers", function()
  it("are refused where their ids would give another result", function()
    local data = table_of("y_true,y_pred\n1,2\n2,2\n")
    assert.are.equal(0.5, cli.json({ "run", "mae", data, "--classes", "1,2" }).mae)
    cli.assert_refuses(2, { "run", "mape", data, "--classes", "1,2" }, "computes with the labels")
    local words = { "run", "pinball(alpha=0.9)", data, "--classes", "2,1" }
    cli.assert_refuses(2, words, "computes with the labels")
    words = { "run", "median_absolute_error", data, "--classes", "1,2,3,5" }
    cli.assert_refuses(2, words, "computes with the labels")
    data = table_of("y_true,y_pred\n-1,1\n1,1\n")
    cli.assert_refuses(2, { "run", "mae", data, "--classes", "-1,1" }, "computes with the labels")
  end)

  it("do not take a state that was counted without them", function()
    local data, state = table_of("y_true,y_pred\n1,2\n2,2\n"), cli.folder .. "/plain.state"
    cli.json({ "run", "f1(average=none)", data, "--save", state })
    local words = { "run", "f1(average=none)", data, "--load", state, "--classes", "1,2" }
    cli.assert_refuses(1, words, "counted without them")
  end)
end)

describe("== on a whole column", function()
  it("is refused, since Lua would take it for false", function()
    local data = table_of("y_true,y_pred,region,size\n0,1,EU,3\n0,1,US,4\n")
    for _, test in ipairs({
      'extra.region == "EU"',
      '"EU" == extra.region',
      "extra.size ~= -3",
      "extra.size == true",
      'y_true == "a"',
    }) do
      local words = { "run", "-e", ("y_pred * (%s and 2 or 1)"):format(test), data }
      cli.assert_refuses(1, words, "never equals")
    end
    local words = { "run", "-e", 'eu=y_pred * extra.region:eq("EU")', data }
    assert.are.equal(0.5, cli.json(words).eu)
  end)
end)

describe("at the prompt", function()
  it("a column that replaces an input is what run gets", function()
    local typed = 'data.y_pred = data.new\nprint(run("mae"))\n'
    local done = cli.run({ "repl", table_of("y_true,y_pred,new\n0,1,5\n"), stdin = typed })
    assert.are.equal(5, tonumber(done.stdout))
  end)
end)
