local cli = require("tests.cli.support")
local files = require("tests.cli.files")

describe("JSON Lines", function()
  local text = '{"y_true": 1, "y_pred": [0.25, 0.75], "id": "007"}\n\n'
    .. '{"id": 8, "y_pred": [1, 0], "y_true": false}\n'
    .. '{"y_true": 1, "y_pred": [0.5, 5e-1], "id": "NA"}'
  local values =
    { y_true = { 1, 0, 1 }, y_pred = { { 0.25, 0.75 }, { 1, 0 }, { 0.5, 0.5 } }, id = "007|8|NA" }

  it("gives keys as columns, and lists as more axes", function()
    assert.are.same(values, (files.read(text)))
    assert.are.same({ { { 1 }, { 2 } } }, files.read('{"y_pred": [[1], [2]]}').y_pred)
  end)

  it("may have a BOM and CRLF, be gzipped, and come down a pipe", function()
    local bytes = files.gzip("\xef\xbb\xbf" .. text:gsub("\n", "\r\n"))
    assert.are.same(values, (files.inputs({ "--data", "-", stdin = bytes })))
  end)

  it("takes what Python writes for NaN, the infinities and long integers", function()
    local line =
      '{"y_pred": [NaN, -Infinity, Infinity], "id": 18446744073709551615, "a": "\\" NaN"}\n'
    assert.are.same(
      { y_pred = { { "NaN", "-Infinity", "Infinity" } }, id = "18446744073709551615", a = '" NaN' },
      (files.read(line))
    )
  end)

  it("takes whatever is in quotes for text", function()
    local function words(metric, lines)
      return { "run", metric, "--data", cli.file("a.jsonl", lines), "--skip-missing" }
    end
    local codes = '{"y_true": "007", "y_pred": "7"}\n{"y_true": "NA", "y_pred": ""}\n'
      .. '{"y_true": "NaN", "y_pred": "NaN"}\n{"y_true": "12%", "y_pred": "12%"}\n'
    assert.are.equal(0.5, cli.json(words("accuracy", codes)).accuracy)
    cli.assert_refuses(1, words("mae", '{"y_true": "1.5", "y_pred": 1}'), "text", "'1.5'")
    local weighted = '{"y_true": 1, "y_pred": 1, "sample_weight": "2"}'
    cli.assert_refuses(1, words("mae", weighted), "line 1", "in quotes")
  end)

  it("takes any escape in a column that is not used", function()
    for _, escape in ipairs({ "a\\u0000b", "\\ud83d", "\\ude00\\ud83d\\ude00" }) do
      local path = cli.file("a.jsonl", ('{"y_true": 1, "y_pred": 3, "note": "%s"}'):format(escape))
      assert.are.equal(2, cli.json({ "run", "mae", "--data", path }).mae)
      cli.assert_refuses(1, { "run", "mae", "--data", path, "--by", "note" }, "line 1", "note")
    end
    local whole = '{"y_true": NaN, "note": "\\ud83d\\ude00\\\\u0000"}'
    assert.are.equal("\u{1f600}\\u0000", files.read(whole).note)
  end)

  it("leaves out other keys that hold objects or uneven lists", function()
    local inputs, stderr = files.read(
      '{"y_true": 1, "a": {}, "b": [1], "c": ["x"], "d": null}\n{"y_true": 2, "b": [1, 2], "d": [3]}'
    )
    assert.are.same({ y_true = { 1, 2 }, d = { { "NaN" }, { 3 } } }, inputs)
    cli.assert_has(stderr, "a: left out", "b: left out", "c: left out")
  end)

  it("names a missing value, or drops its row", function()
    local gaps = '{"y_true": 1}\n{"y_true": 2, "y_pred": [3, 4]}\n{"y_true": null, "y_pred": [1, 1]}\n'
      .. '{"y_true": 4, "y_pred": [null, 1]}\n'
    files.assert_refused(gaps, "line 1, column 'y_pred'", "missing", "--skip-missing")
    local inputs, stderr = files.read(gaps, "--skip-missing")
    assert.are.same({ y_true = { 2 }, y_pred = { { 3, 4 } } }, inputs)
    cli.assert_has(stderr, "dropped 3 of 4 rows")
  end)

  it("takes one line of lists for one sample only if its name says so", function()
    local line = '{"y_true": [1, 2], "y_pred": [1, 4]}'
    files.assert_refused(line, "could be columns", ".jsonl")
    assert.are.equal(1, cli.json({ "run", "mae", "--data", cli.file("a.jsonl", line) }).mae)
  end)

  local first = '{"y_true": 1, "y_pred": [1, 2]}\n'
  local function nested(depth)
    return '{"y_pred": ' .. ("["):rep(depth) .. "1" .. ("]"):rep(depth) .. "}"
  end
  for name, case in pairs({
    ["a line cut short"] = { first .. '{"y_true": 1, "y_', "line 2 is not one JSON object" },
    ["a JSON document"] = { "[" .. first:sub(1, -2) .. "]", "line 1", "save JSON Lines" },
    ["a comment on top"] = { "// exported\n" .. first, "line 1 is not JSON" },
    ["no keys"] = { "{}", "no columns" },
    ["a key twice"] = { '{"y_true": 1, "y_true": 2}', "line 1", "duplicate" },
    ["uneven lists"] = { first .. '{"y_true": 1, "y_pred": [1]}', "line 2, column 'y_pred'", "pad" },
    ["text in a list"] = { '{"y_pred": ["a"]}', "line 1, column 'y_pred'", "holds text" },
    ["an object as a value"] = { '{"y_pred": {"a": 1}}', "column 'y_pred'", "holds an object" },
    ["lists too deep for a tensor"] = { nested(8), "more than 7 deep" },
    ["lists too deep to parse"] = { nested(100000), "line 1", "depth" },
    ["weights that start late"] = {
      first:rep(200) .. '{"y_true": 1, "y_pred": [1, 2], "sample_weight": 2}',
      "line 201 has 'sample_weight'",
    },
  }) do
    it("with " .. name .. " is refused", function()
      files.assert_refused(table.unpack(case))
    end)
  end
end)
