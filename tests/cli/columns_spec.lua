-- Text, lists and records in files; and shards.
local files = require("tests.cli.files")
local support = require("tests.cli.support")

local function lines(name, ...)
  return support.file(name, table.concat({ ... }, "\n") .. "\n")
end

local function script(inputs, expression)
  local source =
    'return require("lumet").metric({ inputs = { %s } }, function(y_true, y_pred, _, extra) return %s end)'
  return "value=" .. support.file("script.lua", source:format(inputs, expression))
end

local function value_of(words)
  table.insert(words, 1, "run")
  local found = support.json(words).value
  table.insert(words, "--batch=1")
  assert.are.same(found, support.json(words).value)
  return found
end

describe("JSON Lines", function()
  it("gives lists, records, and lists of records", function()
    local sums = script('y_pred = "lists"', "y_pred:sum()")
    local path =
      lines("a.jsonl", '{"y_pred": []}', '{"y_pred": [1, 2]}', '{"y_pred": [0.5, true, 1.5]}')
    assert.are.equal(2, value_of({ sums, "--data", path }))
    local boxes =
      script('y_true = "records"', "(y_true.boxes:sum(-1) * y_true.names:eq('a')):sum()")
    for _, first in ipairs({
      { '{"boxes": [[1, 2], [3, 4]], "names": ["b", "a"]}', '{"boxes": []}' },
      { '[{"boxes": [1, 2], "names": "b"}, {"names": "a", "boxes": [3, 4]}]', "[]" },
    }) do
      path =
        lines("a.jsonl", ('{"y_true": %s}'):format(first[1]), ('{"y_true": %s}'):format(first[2]))
      assert.are.equal(3.5, value_of({ boxes, "--data", path }))
    end
  end)

  it("gives an expression uneven lists in extra", function()
    local path = lines("a.jsonl", '{"tags": ["a", "b"], "n": [1]}', '{"tags": [], "n": [2, 3]}')
    assert.are.equal(
      4,
      value_of({ "-e", "value=extra.tags:lengths() + extra.n:sum()", "--data", path })
    )
  end)

  it("names the line and the field of a fault", function()
    local boxes = script('y_true = "records"', "y_true.names:lengths()")
    for row, message in pairs({
      ['{"boxes": [[1, 2]], "names": []}'] = "its field 'names' has 0 items, but 'boxes' has 1",
      ['{"boxes": [[1, 2]], "names": [null]}'] = "its field 'names' holds a null",
      ['{"boxes": [[1, 2]], "names": [7]}'] = "its field 'names' holds a number where it has held text",
      ['{"boxes": [[1, 2]]}'] = "its field 'names' is missing",
      ['{"boxes": [], "names": [], "more": []}'] = "its field 'more' is missing from earlier rows",
      ['"text"'] = "holds text where it has held an object",
    }) do
      local path = lines(
        "bad.jsonl",
        '{"y_true": {"boxes": [[1, 2]], "names": ["a"]}}',
        ('{"y_true": %s}'):format(row)
      )
      support.assert_refuses(
        1,
        { "run", boxes, "--data", path },
        "bad.jsonl: line 2, column 'y_true'",
        message
      )
    end
    local deep = lines("deep.jsonl", ('{"y_pred": %s1%s}'):format(("["):rep(40), ("]"):rep(40)))
    support.assert_refuses(1, { "run", "pass_at_k", "--data", deep }, "line 1", "more than 16 deep")
    local numbers = lines("numbers.jsonl", '{"y_true": "a", "y_pred": 7}')
    support.assert_refuses(
      1,
      { "run", "bleu", "--data", numbers },
      "line 1, column 'y_pred'",
      "takes text"
    )
  end)

  it("drops the rows, or the items, that are null if it is told to", function()
    local lengths = script('y_pred = "lists"', "y_pred:lengths()")
    local path = lines("a.jsonl", '{"y_pred": [1, null, 3]}', '{"y_pred": null}', '{"y_pred": [1]}')
    assert.are.equal(1, value_of({ lengths, "--data", path, "--skip-missing" }))
    assert.are.equal(
      1.5,
      value_of({ lengths, "--data", path, "--skip-missing", "--skip-missing-items" })
    )
  end)
end)

describe("text", function()
  it("is a CSV cell as it was typed", function()
    local path = lines("a.csv", "y_true,y_pred", "NA,007", '" 1.50",', '"",', '"a, ""b""","x', 'y"')
    local lengths =
      script('y_true = "text", y_pred = "text"', "y_true:lengths() + 100 * y_pred:lengths()")
    assert.are.equal((302 + 5 + 0 + 306) / 4, value_of({ lengths, "--data", path }))
    path = lines("a.csv", "y_true,y_pred", "a,b", ",", "c,d")
    support.assert_refuses(1, { "run", lengths, "--data", path }, "line 3 has only empty cells")
  end)

  it("is a line of a plain file, blank or not", function()
    local truth = support.file("truth.en", '\239\187\191{"a", b}\r\n\r\nc d\r\n')
    local guess = support.file("guess.txt.gz", files.gzip('{"a", b}\nx\nc'))
    assert.are.equal(0.5, value_of({ "value=word_error_rate", "--true", truth, "--pred", guess }))
    local short = support.file("short.txt", "a\n")
    support.assert_refuses(
      1,
      { "run", "bleu", "--true", truth, "--pred", short },
      "has 3 rows",
      "has 1"
    )
  end)

  it("makes references of several columns", function()
    local path = lines("a.tsv", "ref1\tref2\tguess", "a b\tc d\tc d", "e f\tg h\te x")
    assert.are.equal(
      25,
      value_of({
        "value=translation_edit_rate",
        "--data",
        path,
        "--true",
        "ref*",
        "--pred",
        "guess",
      })
    )
  end)

  it("is compared with a baseline", function()
    local rows = { "ref,new,old" }
    for i = 1, 30 do
      rows[i + 1] = i % 2 == 0 and "a b,a b,a" or "a b,a,"
    end
    local path = support.file("a.csv", table.concat(rows, "\n"))
    local found = support.json({
      "compare",
      "value=word_error_rate",
      "--data",
      path,
      "--true=ref",
      "--pred=new",
      "--baseline=old",
    }).value
    assert.are.same(
      { 0.25, 0.75, "the baseline is worse" },
      { found.model, found.baseline, found.verdict }
    )
  end)
end)

describe("COCO's files", function()
  local truth = support.file(
    "instances.json",
    [[{"info": {}, "images": [{"id": 9}, {"id": 2}, {"id": 5}],
    "annotations": [
      {"image_id": 9, "category_id": 3, "bbox": [0, 0, 10, 10], "area": 2000, "iscrowd": 0},
      {"image_id": 2, "category_id": 3, "bbox": [0, 0, 10, 10], "segmentation": {"counts": "x"}}]}]]
  )
  local function results(image)
    local box = '{"image_id": %d, "category_id": 3, "bbox": [0, 0, 10, 10], "score": 0.5}'
    return support.file("results.json", ("[%s,\n%s]"):format(box:format(9), box:format(image)))
  end

  it("are paired by image, in the order of the ids", function()
    local found = value_of({ "value=coco_map", "--true", truth, "--pred", results(5) })
    -- The false alarm in image 5 comes first. So precision is 1/2, at 51 of the 101 levels of recall.
    assert.is_true(math.abs(found.map - 51 / 202) < 1e-15)
    assert.are.same({ 0.5, 0, 1 }, { found.mar_100, found.mar_small, found.mar_medium })
  end)

  it("must belong together", function()
    support.assert_refuses(
      1,
      { "run", "coco_map", "--true", truth, "--pred", results(4) },
      "box 1",
      "belong together"
    )
    support.assert_refuses(1, { "run", "coco_map", "--pred", results(5) }, "annotation file")
  end)
end)

describe("--data", function()
  local LAST = "value="
    .. support.file(
      "last.lua",
      [[
    local Last = require("lumet").metric({ batch_dependent = true })
    function Last:reset() self.digits = 0 end
    function Last:update(y_true) for _, digit in y_true:rows() do self.digits = 10 * self.digits + digit end end
    function Last:result() return self.digits end
    return Last]]
    )
  local folder = support.file("notes.txt", ""):gsub("notes.txt$", "shards")
  support.shell(("mkdir -p %s/b %s/_tmp %s/empty"):format(folder, folder, folder))
  for name, digit in pairs({
    ["a-2.csv"] = 1,
    ["a-10.csv"] = 2,
    ["b/c.csv"] = 3,
    ["_tmp/d.csv"] = 9,
    ["_SUCCESS"] = 9,
  }) do
    lines("shards/" .. name, "y_true", digit)
  end

  it("takes a folder, a glob, or several files, in natural order", function()
    assert.are.equal(123, value_of({ LAST, "--data", folder }))
    assert.are.equal(12, value_of({ LAST, "--data", folder .. "/a-*" }))
    assert.are.equal(31, value_of({ "--data", folder .. "/b/c.csv", folder .. "/a-2.csv", LAST }))
  end)

  it("says if there are none", function()
    support.assert_refuses(2, { "run", LAST, "--data", folder .. "/z*" }, "no file matches")
    support.assert_refuses(
      2,
      { "run", LAST, "--data", folder .. "/empty" },
      "this folder has no file"
    )
  end)

  it("says what to install for Parquet", function()
    local path = support.file("a.parquet", "PAR1\21\4 and so on")
    local words = { "run", "mse", "--data", path, env = { LUMET_DUCKDB = "nowhere" } }
    support.assert_refuses(1, words, "pip install 'lumet[parquet]'")
  end)
end)
