local cli = require("tests.cli.support")
local files = require("tests.cli.files")

local CLEAN = "y_true,y_pred\n1,0.5\n0,-2.25\n1,1e-07\n"
local VALUES = { y_true = { 1, 0, 1 }, y_pred = { 0.5, -2.25, 1e-7 } }

describe("a table", function()
  for name, text in pairs({
    ["that is clean"] = CLEAN,
    ["with no last line feed"] = CLEAN:sub(1, -2),
    ["with CRLF and a BOM"] = "\xef\xbb\xbf" .. CLEAN:gsub("\n", "\r\n"),
    ["with carriage returns alone"] = CLEAN:gsub("\n", "\r"),
    ["with a BOM before quotes"] = "\xef\xbb\xbf" .. CLEAN:gsub("[^,\n]+", '"%0"'),
    ["with tabs"] = CLEAN:gsub(",", "\t"),
    ["with bars"] = CLEAN:gsub(",", "|"),
    ["with semicolons"] = CLEAN:gsub(",", ";"),
    ["with semicolons and decimal commas"] = CLEAN:gsub("[,.]", { [","] = ";", ["."] = "," }),
    ["with tabs and decimal commas"] = CLEAN:gsub("[,.]", { [","] = "\t", ["."] = "," }),
    ["with quoted decimal commas"] = 'y_true,y_pred\n1,"0,5"\n0,"-2,25"\n1,1e-07\n',
    ["with stray spaces"] = CLEAN:gsub(",", " ,  "),
    ["with a header in other letters"] = CLEAN:gsub("y_true,y_pred", "Y_True,Y PRED"),
    ["with blank rows"] = "\n" .. CLEAN:gsub("\n", "\n\n,\n"),
    ["with empty columns"] = CLEAN:gsub("[^\n]+", ",%0,,"),
    ["under a title"] = "Results of run 3\n\n" .. CLEAN,
    ["under a title that is padded"] = "Results,\n,\n" .. CLEAN,
    ["under lines as wide as it is"] = 'Model,resnet\n"Best" run\nSaved,2024\n' .. CLEAN,
    ["under Excel's sep line"] = "sep=;\n" .. CLEAN:gsub(",", ";"),
    ["under comments"] = "# first, second\n" .. CLEAN,
    ["from pandas"] = ",y_true,y_pred\n0,True,0.5\n1,False,-2.25\n2,True,1e-07\n",
    ["from pandas, twice"] = "Unnamed: 0,y_true,y_pred\n0,1.0,0.5\n1,0.0,-2.25\n2,1.0,1e-07\n",
    ["from polars"] = "y_true,y_pred\ntrue,0.5\nfalse,-2.25\ntrue,1e-7\n",
    ["from R's write.csv"] = '"","y_true","y_pred"\n"1",TRUE,0.5\n"2",FALSE,-2.25\n"3",TRUE,1e-07\n',
    ["from R's write.table"] = '"y_true" "y_pred"\n"1" 1 0.5\n"2" 0 -2.25\n"3" 1 1e-07\n',
    ["from np.savetxt"] = "# run 3 of 9\n# y_true y_pred\n1.0e+00 5.0e-01\n0 -2.25\n1   1e-7\n# end\n",
    ["from np.savetxt with commas"] = "# " .. CLEAN,
    ["in gzip"] = files.gzip(CLEAN),
    ["in two gzip members"] = files.gzip(CLEAN:sub(1, 17)) .. files.gzip(CLEAN:sub(18)),
  }) do
    it(name .. " gives its values, from a file or a pipe", function()
      local inputs, stderr = files.read(text)
      assert.are.same(VALUES, inputs)
      assert.are.equal("", stderr)
      assert.are.same(VALUES, (files.inputs({ "--data", "-", stdin = text })))
    end)
  end

  it("keeps text as it was typed", function()
    local inputs = files.read('y_true,note\n1,"a, ""b""\nc"\n2,007\n3,5" disc\n4,NA\n5,\n')
    assert.are.equal('a, "b"\nc|007|5" disc|NA|', inputs.note)
  end)

  it("may have text among spaces, or line feeds in cells of lines that have none", function()
    local spaced = files.read('y_true city\n1 "New York"\n2 Oslo\n')
    assert.are.same({ y_true = { 1, 2 }, city = "New York|Oslo" }, spaced)
    assert.are.same({ y_true = { 1, 2 }, n = "a\nb|c" }, (files.read('y_true,n\r1,"a\nb"\r2,c\r')))
    local labels = files.read("y true\nclass 1\nclass 2\n", "--classes", "class 1,class 2")
    assert.are.same({ 0, 1 }, labels.y_true)
  end)

  it("is read alike whether its lines are plain or not", function()
    local others = { "a", "", '"b,c"', '"d""e"', ' "f,1"', '"g\n1,2,3"', "# 1" }
    local numbers = { "1", "-2.5", " 3", '"4"', "5e-1", "0.12345678901234567" }
    local lines, expected = { "x,y_true,z,y_pred" }, 0
    math.randomseed(1)
    for i = 1, 500 do
      local cells = {}
      for j, choices in ipairs({ others, numbers, others, numbers }) do
        cells[j] = choices[math.random(#choices)]
      end
      lines[i + 1] = table.concat(cells, ",")
      expected = expected + (cells[4]:gsub('"', "") - cells[2]:gsub('"', "")) ^ 2 / 500
    end
    local results = cli.json({ "run", "mse", "--data", "-", stdin = table.concat(lines, "\n") })
    cli.assert_close(expected, results.mse)
  end)

  it("reads NaN and the infinities as values", function()
    local inputs = files.read("y_pred\nNaN\n-inf\nInf\n")
    assert.are.same({ "NaN", "-Infinity", "Infinity" }, inputs.y_pred)
  end)

  it("keeps long ids apart", function()
    local inputs = files.read("y_true,id\n9007199254740993,18446744073709551615\n0,1\n")
    assert.are.same({ y_true = { 9007199254740993, 0 }, id = "18446744073709551615|1" }, inputs)
  end)

  it("gives other columns NaN for a gap, and the file's decimal mark", function()
    local inputs = files.read("y_true\tage\tsize\n0,5\t\t1,5\n1\t30\t2\n")
    assert.are.same({ y_true = { 0.5, 1 }, age = { "NaN", 30 }, size = { 1.5, 2 } }, inputs)
    assert.are.equal("1,5|2", files.read('y_true,tags\n0.5,"1,5"\n1,2\n').tags)
  end)

  it("needs no header as a file of its own", function()
    local inputs = files.inputs({
      { "--true", cli.file("true.txt", "1\n0\n") },
      { "--pred", cli.file("pred.txt", "# scores of the second model\n0.25 0.75\n1 0\n") },
    })
    assert.are.same({ y_true = { 1, 0 }, y_pred = { { 0.25, 0.75 }, { 1, 0 } } }, inputs)
  end)

  it("types a column by all its rows, however many there are", function()
    local rows = { "y_true,y_pred,tag" }
    for i = 1, 50000 do
      rows[i + 1] = ("%d,%d,%d"):format(i, i + 1, i)
    end
    local long = { "--data", cli.file("long.csv", table.concat(rows, "\n") .. "\n0,0.5,last\n") }
    local texts = "texts=y_true * 0 + (type(extra.tag) == 'table' and 1 or 0)"
    local results = cli.json({ "run", "mae", "-e", texts, long, "--batch", 999 })
    cli.assert_close({ mae = 50000.5 / 50001, texts = 1 }, results)
    local nowhere = { TMPDIR = cli.folder .. "/nowhere" }
    cli.assert_refuses(1, { "run", "mae", long, env = nowhere }, "long.csv", "set TMPDIR")
  end)
end)

describe("a bad table", function()
  local function with(row)
    return "y_true,y_pred\n1,0.5\n\n" .. row .. "\n0,0.25\n"
  end

  for cell, fault in pairs({
    [""] = "is a missing value",
    ["NA"] = "is a missing value",
    ["#N/A"] = "is a missing value",
    ["#DIV/0!"] = "is not a plain number",
    ["12%"] = "is not a plain number",
    ["1,234.5"] = "is not a plain number",
    ["1,234"] = "could have a decimal comma or a thousands separator",
    ["about 3"] = "is text in a column of numbers",
  }) do
    it(("names the place of '%s', or drops its row"):format(cell), function()
      local text = with(('7,"%s"'):format(cell))
      files.assert_refused(
        text,
        ("line 4, column 'y_pred': '%s' "):format(cell),
        fault,
        "--skip-missing"
      )
      local inputs, stderr = files.read(text, "--skip-missing")
      assert.are.same({ y_true = { 1, 0 }, y_pred = { 0.5, 0.25 } }, inputs)
      assert.are.equal("lumet: --skip-missing: dropped 1 of 3 rows\n", stderr)
    end)
  end

  for name, case in pairs({
    ["a short row"] = { with("1"), "line 4 has 1 cell,", "missing ','" },
    ["a long row of bare numbers"] = { "y_true,y_pred\n1,0\n1,0\n1,0,5\n", "line 4 has 3 cells" },
    ["a long row"] = { with("1,0,5"), "line 4 has 3 cells", "stray" },
    ["an open quote"] = { with('1,"2'), "line 4", "never closed" },
    ["a misplaced quote"] = { with('1,"2"3'), "line 4", "quote is out of place" },
    ["two decimal marks"] = { with('1,"2,5"'), "line 4", "other numbers have a point" },
    ["a zero byte"] = { with("1,\0"), "line 4", "not text" },
    ["spaces in numbers"] = {
      "y_true;y_pred\n7 272;7 389,95\n1 272;1 389,95\n",
      "line 2",
      "not a plain",
    },
    ["text as a weight"] = { "y_true,sample_weight\n1,high\n", "line 2", "is not a number" },
    ["a number among labels"] = { "y_true\ncat\ndog\n3\ncat\n", "line 4", "--classes" },
    ["a gap in its one column"] = { "y_true\n1\n\n2\n", "line 3 is blank" },
    ["a last gap from pandas"] = { 'y_true\n1\n""\n', "line 3", "missing value" },
    ["a name twice"] = { "y_true,y_true\n1,2\n", "more than one column is named 'y_true'" },
    ["a header that could be data"] = { "0,1\n0.5,0.5\n", "line 1 could be data" },
    ["nothing"] = { "", "empty" },
    ["only blank lines"] = { "\n\n", "no table" },
    ["UTF-16"] = { "\xff\xfey\0", "save it as UTF-8" },
    ["half its gzip"] = { files.gzip(CLEAN):sub(1, -6), "gzip is truncated" },
    ["too many cells"] = { ("a,"):rep(2 ^ 20) .. "a\n", "line 1", "more than 1,048,576 cells" },
  }) do
    it("with " .. name .. " is refused", function()
      files.assert_refused(table.unpack(case))
    end)
  end

  it("with an endless line is refused", function()
    local command = "yes | tr -d '\\n' | %s run mse --data - 2>&1; echo $?"
    local output = cli.shell(command:format(cli.quote(cli.program)))
    cli.assert_has(output, "standard input: line 1: it is too long", "\n1\n")
  end)

  it("that is a bare list of labels does not lose its first", function()
    local labels = cli.file("labels.txt", "cat\ndog\ncat\n")
    local words = { "run", "accuracy", "--true", labels, "--pred", labels }
    cli.assert_refuses(1, words, "labels.txt: line 3 repeats the header", "column names")
    words[4], words[6] = cli.file("a.txt", "cat\ndog\n"), cli.file("b.txt", "dog\ncat\n")
    cli.assert_refuses(1, words, "a.txt: its header 'cat' is also a label")
  end)
end)

describe("--skip-missing", function()
  it("drops a row from every input's file, and counts it once", function()
    local inputs, stderr = files.inputs({
      { "--true", cli.file("true.csv", "label\n\n2\n3\n\n\n6\n7\n8\n") },
      { "--pred", cli.npy("pred.npy", { 10, 20, 30, 40, 50, 60, 70, 80 }) },
      { "--weight", cli.file("weight.csv", "w\nNA\n2\n3\n4\n5\n6\n7\nNA\n"), "--skip-missing" },
    })
    local kept = { 2, 3, 6, 7 }
    assert.are.same({ y_true = kept, y_pred = { 20, 30, 60, 70 }, weight = kept }, inputs)
    cli.assert_has(stderr, "dropped 4 of 8 rows")
  end)

  it("works across files, and ignores gaps in other columns", function()
    local inputs = files.inputs({
      { "--data", cli.file("a.csv", "y_true,note\n1,\n,b\n") },
      { "--data", cli.file("b.csv", "y_true,note\n,c\n4,d\n5\n6,f\n"), "--skip-missing" },
    })
    assert.are.same({ y_true = { 1, 4, 6 }, note = "|d|f" }, inputs)
  end)

  it("finds the gaps of a long file", function()
    local text = "y_true,y_pred\n" .. ("1,3\n0,\n2,4\n"):rep(20000)
    local results, stderr =
      cli.json({ "run", "mse", "--data", "-", "--skip-missing", stdin = text })
    assert.are.equal(4, results.mse)
    cli.assert_has(stderr, "dropped 20000 of 60000 rows")
  end)

  it("refuses to drop everything", function()
    local words = { "run", "mse", "--data", "-", "--skip-missing", stdin = "y_true,y_pred\n1,\n" }
    cli.assert_refuses(1, words, "every row")
  end)
end)
