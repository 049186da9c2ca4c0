-- How flags choose a metric's inputs.
local cli = require("tests.cli.support")
local files = require("tests.cli.files")

describe("columns", function()
  local text = "p2,p10,py,w,group\n1,2,0,5,a\n3,4,1,6,b\n"

  it("default to y_true, y_pred and sample_weight, with the others in extra", function()
    local inputs = files.read("sample_weight,y_pred,age,y_true\n1,2,3,4\n")
    assert.are.same({ weight = { 1 }, y_pred = { 2 }, age = { 3 }, y_true = { 4 } }, inputs)
  end)

  it("stack by a glob, less those that are named", function()
    assert.are.same(
      { y_pred = { { 1, 2 }, { 3, 4 } }, y_true = { 0, 1 }, weight = { 5, 6 }, site = "a|b" },
      (files.read(text, "--pred", "p*", "--true", "py", "--weight", "w", "--input", "site=group"))
    )
  end)

  it("stack by a list, in the order typed", function()
    assert.are.same({ { 5, 1 }, { 6, 3 } }, files.read(text, "--pred", "w, p2").y_pred)
    assert.are.same({ { 5, 1, 2 } }, files.read("p10,w,p2\n2,5,1\n", "--pred", "w,p*,w").y_pred)
  end)

  it("stack by a glob in natural order", function()
    assert.are.same(
      { { 1, 2, 3, 4 } },
      files.read("p10,p2,p1,p09\n4,2,1,3\n", "--pred", "p*").y_pred
    )
    local quantiles = "q0.5,q0.95,q0.25,q0.05\n3,4,2,1\n"
    assert.are.same({ { 1, 2, 3, 4 } }, files.read(quantiles, "--pred", "q*").y_pred)
  end)

  it("are refused if a glob takes in one of another pattern", function()
    for header, stray in pairs({
      ["p0,p1,pred"] = "pred",
      ["p,p_0,p_1"] = "p",
      ["prob_cat,prob_dog,pred"] = "pred",
    }) do
      local path = cli.file("stray.csv", header .. ",y_true\n0.5,0.5,1,0\n")
      cli.assert_refuses(
        1,
        { "run", "accuracy", "--data", path, "--pred", "p*" },
        "'" .. stray .. "'"
      )
    end
  end)

  it("count as named if a script spells them out", function()
    local function words(rows, ...)
      local path = cli.file("prices.csv", "p0,p1,Price\n" .. rows)
      return { "run", "-e", "m=y_pred:sum(1) * extra.price", "--data", path, "--pred", "p*", ... }
    end
    assert.are.same({ m = (3 * 2 + 7 * 4) / 2 }, (cli.json(words("1,2,2\n3,4,4\n"))))
    cli.assert_refuses(1, words("1,2,2\n3,4,\n"), "line 3", "Price", "--skip-missing")
    assert.are.same({ m = 6 }, (cli.json(words("1,2,2\n3,4,\n", "--skip-missing"))))
    cli.assert_refuses(1, words("1,2,2\n3,4,$5\n"), "extra.price is text, since '$5'")
  end)

  it("are listed if a script wants one that is not there", function()
    local path = cli.file("groups.csv", text)
    local words = { "run", "-e", "y_pred * extra.cost", "--pred", "w", "--data", path }
    cli.assert_refuses(1, words, "extra.cost was not given", "group, p10, p2, py")
    cli.assert_refuses(2, { "run", "mse", path }, "write --data " .. path)
  end)

  it("match exactly before they match loosely, or as a list or a glob", function()
    local inputs =
      files.read('A,a,"a,b",b*,bb\n1,2,3,4,5\n', "--true", "a", "--pred", "a,b", "--weight", "b*")
    assert.are.same(
      { y_true = { 2 }, y_pred = { 3 }, weight = { 4 }, A = { 1 }, bb = { 5 } },
      inputs
    )
  end)

  it("may share a name if nobody asks for them", function()
    assert.are.same({ y_true = { 1 } }, (files.read("x,y_true,x\n0,1,2\n")))
  end)

  it("may be tens of thousands, stacked or in extra", function()
    local names, cells = {}, {}
    for i = 1, 50000 do
      names[i], cells[i] = "p" .. i - 1, i == 40001 and 1 or 0
    end
    local row = table.concat(cells, ",") .. "\n"
    local wide = cli.file(
      "wide.csv",
      "y_true," .. table.concat(names, ",") .. "\n40000," .. row .. "7," .. row
    )
    assert.are.equal(0.5, cli.json({ "run", "accuracy", "--data", wide, "--pred", "p*" }).accuracy)
    assert.are.equal(1, cli.json({ "run", "-e", "p=extra.p40000", "--data", wide }).p)
  end)

  it("that are missing are named, with those that there are", function()
    local data = { "run", "mse", "--data", cli.file("data.csv", text) }
    local listing = "It has: p2, p10, py, w, group"
    cli.assert_refuses(1, { data, "--true", "label" }, "no column 'label'", "--true", listing)
    cli.assert_refuses(1, { data, "--pred", "q*" }, "no column 'q*'", "--pred", listing)
    cli.assert_refuses(1, { data, "--pred", "p2,p3" }, "no column 'p3'")
    cli.assert_refuses(1, data, "data.csv: there is no column 'y_true'", "--true", listing)
    cli.assert_refuses(1, { data, "--true", "py" }, "y_pred", "--pred")
  end)
end)

describe("several files", function()
  it("are read as one, whatever their formats and their columns' order", function()
    local inputs = files.inputs({
      { "--data", cli.file("a.csv", "y_true,y_pred\n") },
      { "--data", cli.file("b.csv", "y_pred,y_true\n1,2\n") },
      {
        "--data",
        cli.file("c.npz", files.npz({ { "y_true", { 4, 6 } }, { "y_pred", { 3, 5.5 } } })),
      },
      { "--data", "-" },
      stdin = '{"y_true": 8, "y_pred": 7}\n',
    })
    assert.are.same({ y_true = { 2, 4, 6, 8 }, y_pred = { 1, 3, 5.5, 7 } }, inputs)
  end)

  it("may be a hundred", function()
    local words = { "run", "mae", "--batch", 3, "--skip-missing" }
    for i = 1, 100 do
      local text = ("y_true,y_pred\n0,%d\n1,\n%d,0\n"):format(i, i)
      words[#words + 1] = { "--data", cli.file(i .. ".csv", text) }
    end
    assert.are.equal(50.5, cli.json(words).mae)
  end)

  it("share one numbering of labels", function()
    local results = cli.json({
      { "run", "confusion_matrix", "--data", cli.file("empty.csv", "y_true,y_pred\n") },
      { "--data", cli.file("a.csv", "y_true,y_pred\ndog,dog\n") },
      { "--data", cli.file("b.csv", "y_true,y_pred\ncat,dog\ndog,dog\n") },
    })
    assert.are.same({ { 0, 1 }, { 0, 2 } }, results.confusion_matrix)
  end)

  it("must agree in their columns", function()
    local function words(second, ...)
      local first = cli.file("a.csv", "y_true,p0,p1,sample_weight\n1,0,1,1\n")
      return {
        "run",
        "accuracy",
        "--pred",
        "p*",
        "--data",
        first,
        "--data",
        cli.file("b.csv", second),
        ...,
      }
    end
    cli.assert_refuses(1, words("y_true,p0,p1\n1,0,1\n"), "b.csv: there is no 'sample_weight'")
    assert.are.equal(1, cli.json(words("y_true,p1,p0,sample_weight\n0,0,1,1\n")).accuracy)
    cli.assert_refuses(1, words("y_true,p1,p2,sample_weight\n1,0,1,1\n"), "b.csv", "other columns")
    cli.assert_refuses(
      1,
      words("y_true,p0,p1,sample_weight\ncat,0,1,1\n"),
      "b.csv",
      "some are text"
    )
  end)
end)

describe("files of their own", function()
  local three = cli.npy("three.npy", { 1, 2, 3 })

  it("give each input", function()
    local inputs = files.inputs({
      { "--true", cli.file("true.csv", ",label\n0,7\n1,8\n2,9\n"), "--weight", three },
      { "--pred", cli.file("pred.csv", "a,b\n1,2\n3,4\n5,6\n") },
      { "--input", "limit=" .. cli.npy("limit.npy", 0.5) },
    })
    assert.are.same({
      y_true = { 7, 8, 9 },
      y_pred = { { 1, 2 }, { 3, 4 }, { 5, 6 } },
      weight = { 1, 2, 3 },
      limit = 0.5,
    }, inputs)
  end)

  it("are refused if they are missing or do not fit", function()
    local function words(pred)
      return { "run", "mse", "--true", three, "--pred", pred }
    end
    cli.assert_refuses(1, words("absent.npy"), "absent.npy: No such file", "check the path")
    cli.assert_refuses(1, words(cli.folder), "it is a folder")
    cli.assert_refuses(
      1,
      words(cli.npy("two.npy", { 1, 2 })),
      "three.npy: it has 3 rows",
      "two.npy has 2"
    )
    local wide = cli.npy("wide.npy", { { 1, 2 }, { 3, 4 }, { 5, 6 } })
    cli.assert_refuses(1, words(wide), "mse.lua:", "shape (3)", "shape (3, 2)")
    cli.assert_refuses(1, { "run", "mse", "--data", three }, "give it as --true FILE")
    cli.assert_refuses(2, { "run", "mse", "--true", "-", "--pred", "-" }, "only once")
  end)
end)
