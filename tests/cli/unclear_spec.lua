-- Rows, columns and bytes that are not what they seem, and outputs that would replace an input.
local cli = require("tests.cli.support")
local files = require("tests.cli.files")

local function mae(bytes, ...)
  return cli.json({ "run", "mae", "--data", cli.file("a.csv", bytes), ... }).mae
end

describe("a row that sums up others", function()
  local shops = "shop,y_true,y_pred\na,11,12\nb,23,24\nc,47,48\nd,89,90\n"

  for name, case in pairs({
    ["a total"] = { shops .. "Total,170,174\n", 6 },
    ["a total and a mean"] = { shops .. "Grand Total,170,174\nMean,42.5,43.5\n", 6 },
    ["a rounded mean"] = { shops .. "Average:,43,44\n", 6 },
    ["one with no heading"] = { shops .. ",170,174\n", 6 },
    ["one in another language"] = { "n,y_true,y_pred\n1,1,2\n2,3,4\nYhteensä,4,6\n", 4 },
    ["one after an index"] = { ",shop,y_true,y_pred\n0,a,1,2\n1,b,3,4\n2,Total,4,6\n", 4 },
    ["one on top"] = { "shop,y_true,y_pred\nAll,4,6\na,1,2\nb,3,4\n", 2 },
    ["a subtotal"] = { shops .. "North Total,170,174\ne,1,2\n", 6 },
    ["one in a table of bare numbers"] = {
      "y_true,y_pred\n11,12\n23,24\n47,48\n89,90\n170,174\n",
      6,
    },
    ["one in JSON Lines"] = {
      '{"s": "a", "y_true": 1}\n{"s": "b", "y_true": 2}\n{"s": "Total", "y_true": 3}\n',
      3,
    },
  }) do
    it("is refused: " .. name, function()
      files.assert_refused(case[1], ("line %d seems to be a total"):format(case[2]))
    end)
  end

  it("is told from a sample with such a heading, or with such numbers", function()
    assert.are.equal(1, mae(shops .. "e,170,171\n"))
    assert.are.equal(1, mae(shops .. "Total,30,31\n"))
    assert.are.equal(1, mae("pooling,y_true,y_pred\nmean,1,2\nmax,3,4\nmean,2,3\n"))
    cli.assert_close(4 / 3, mae("id,y_true,y_pred\n7,1,2\n8,2,3\n9,3,5\n"))
  end)
end)

describe("a repeated header", function()
  it("is refused with its line, or dropped", function()
    local part = "y_true,y_pred\ncat,cat\ndog,cat\n"
    for _, again in ipairs({ part, "\xef\xbb\xbf" .. part, "y_pred,y_true\ncat,cat\ncat,dog\n" }) do
      local words = { "run", "accuracy", "--data", cli.file("a.csv", part .. again) }
      cli.assert_refuses(1, words, "line 4 repeats the header")
      assert.are.equal(0.5, cli.json({ words, "--skip-missing" }).accuracy)
    end
  end)
end)

describe("a first line of 0", function()
  local labels, guesses = cli.file("t.txt", "0\n1\n1\n"), cli.file("p.txt", "0\n1\n0\n")
  local words = { "run", "accuracy", "--true", labels, "--pred", guesses }

  it("is data or a header, as the user says", function()
    cli.assert_refuses(1, words, "t.txt", "--no-header", "--header")
    cli.assert_close(2 / 3, cli.json({ words, "--no-header" }).accuracy)
    assert.are.equal(0.5, cli.json({ words, "--header" }).accuracy)
  end)

  it("is data if another input has as many rows", function()
    assert.are.equal(
      1,
      cli.json({ "run", "accuracy", "--true", labels, "--pred", cli.npy("p.npy", { 0, 1, 1 }) }).accuracy
    )
  end)
end)

describe("an id among columns that would be stacked", function()
  local function words(header, first, second, third)
    local rows = ("%s\n%s,%%s\n%s,%%s\n%s,%%s\n"):format(header, first, second, third)
    local y_true, y_pred =
      cli.file("t.csv", rows:format(1.5, 2.5, 3.5)), cli.file("p.csv", rows:format(2.5, 3.5, 4.5))
    return { "run", "mae", "--true", y_true, "--pred", y_pred }
  end

  it("is known by its name, by counting the rows, or by being in both files", function()
    cli.assert_refuses(1, words("customerId,y", 17, 5, 42), "'customerId' seems to be an id")
    cli.assert_refuses(1, words("n,y", 0, 1, 2), "'n' seems to be an id")
    cli.assert_refuses(1, words("customer,y", 17, 5, 42), "'customer' seems to be an id")
    assert.are.equal(0.5, cli.json(words("humid,y", 0.5, 0.25, 0.5)).mae)
  end)
end)

describe("a point in a file with semicolons", function()
  it("is refused where it could mark thousands", function()
    files.assert_refused(
      "y_true;y_pred\n1.200;1.100\n950;1.000\n",
      "line 2",
      "'1.200'",
      "thousands"
    )
    files.assert_refused("y_true;y_pred\n950;1.100\n900;1.000\n", "line 2", "'1.100'", "thousands")
  end)

  it("is decimal where another cell shows it, or nothing suggests otherwise", function()
    cli.assert_close((0.1 + 0.5) / 2, mae("y_true;y_pred\n1.200;1.100\n2;1.5\n"))
    cli.assert_close(0.125, mae("y_true;y_pred\n1;1.125\n2;2.125\n"))
    cli.assert_close((0.1 + 949) / 2, mae("y_true,y_pred\n1.200,1.100\n950,1.000\n"))
  end)
end)

describe("text that is not UTF-8", function()
  local towns = "y_true;y_pred;town\n1;2;Z\252rich\n1;4;K\246ln\n"
  local by_town = { ["Zürich"] = 1, ["Köln"] = 3 }

  it("is refused where it is used, and read with --encoding", function()
    assert.are.equal(2, mae(towns))
    cli.assert_refuses(
      1,
      { "run", "mae", "--data", cli.file("a.csv", towns), "--by", "town" },
      "line 2",
      "--encoding"
    )
    assert.are.same(by_town, mae(files.gzip(towns), "--by", "town", "--encoding", "cp1252").by)
    local wide = "\255\254" .. (towns .. ("1;2;Z\252rich\n"):rep(9000)):gsub(".", "%0\0")
    assert.are.same(by_town, mae(wide, "--by", "town", "--encoding", "utf-16").by)
    files.assert_refused('{"y_true": "K\246ln"}', "line 1", "--encoding")
  end)

  it("is refused if the encoding is wrong", function()
    local words = { "run", "mae", "--data", cli.file("a.csv", towns), "--encoding" }
    cli.assert_refuses(1, { words, "ascii" }, "line 2 is not ascii")
    cli.assert_refuses(2, { words, "klingon" }, "no --encoding 'klingon'")
  end)
end)

describe("gzip", function()
  local first, later = files.gzip("y_true,y_pred\n1,2\n"), files.gzip("1,4\n")

  it("is read to its last member, past any padding", function()
    assert.are.equal(2, mae(first .. later))
    assert.are.equal(2, mae(first .. ("\0"):rep(8) .. later .. "\0\0"))
  end)

  it("is refused if anything else follows", function()
    files.assert_refused(first .. "1,4\n", "gzip")
    files.assert_refused(first .. "\30" .. later:sub(2), "gzip")
    files.assert_refused(first .. later:sub(1, 1), "gzip")
  end)
end)

describe("an output", function()
  local bytes = "y_true,y_pred\n0,0.1\n1,0.9\n"

  it("never replaces the data, a script or a file that it requires", function()
    local data, helper = cli.file("a.csv", bytes), cli.file("helper.lua", "return 1")
    local script = cli.file("s.lua", 'require("helper") return function(y) return y end')
    cli.shell(("ln -sf %s %s/link.svg"):format(cli.quote(data), cli.quote(cli.folder)))
    for _, path in ipairs({ data, script, helper, cli.folder .. "/link.svg" }) do
      local before = cli.read(path)
      for _, flag in ipairs({ "--save", "--plot" }) do
        cli.assert_refuses(
          2,
          { "run", "roc_curve", script, "--data", data, flag, path },
          flag .. " would replace " .. path
        )
      end
      assert.are.equal(before, cli.read(path))
    end
    local piped = "%s run mae --data - --save %s < %s 2>&1; echo $?"
    cli.assert_has(
      cli.shell(piped:format(cli.quote(cli.program), cli.quote(data), cli.quote(data))),
      "would replace",
      "\n2"
    )
  end)

  it("is not SVG under the name of another format", function()
    local words =
      { "run", "roc_curve", "--data", cli.file("a.csv", bytes), "--plot", cli.folder .. "/a.png" }
    cli.assert_refuses(2, words, "a.svg")
  end)
end)

describe("two files with the same ids", function()
  it("are refused unless those are in the same order", function()
    local truth = cli.file("t.csv", "id,y_true\nk1,1\nk2,2\nk3,3\n")
    local function words(rows)
      return { "run", "mae", "--true", truth, "--pred", cli.file("p.csv", "id,y_pred\n" .. rows) }
    end
    cli.assert_refuses(1, words("k3,3\nk2,2\nk1,1\n"), "in another order")
    assert.are.equal(1, cli.json(words('"k1",2\nk2,3\nk3,4\n')).mae)
  end)
end)

describe("a repeated header whose spare columns differ", function()
  it("is refused", function()
    local path = cli.file("a.csv", "y_true,y_pred,m1\ncat,cat,1\ny_true,y_pred,m2\ncat,cat,1\n")
    cli.assert_refuses(1, { "run", "accuracy", "--data", path }, "line 3 repeats the header")
  end)
end)
