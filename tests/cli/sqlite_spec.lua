local support = require("tests.cli.support")

local ROWS = [[CREATE TABLE t(region, label, score);
INSERT INTO t VALUES ('north', 0, 0.1), ('south', 1, 0.2), ('north', 0, 0.4), ('north', 1, 0.35),
  ('south', 0, 0.9), ('north', 1, 0.8), ('north', 1, NULL);
]]

local function ask(query)
  local extension = support.program:gsub("lumet$", "tests/lumet_sqlite")
  local script = support.file("query.sql", (".load %s\n%s%s;"):format(extension, ROWS, query))
  return support.shell(("LD_PRELOAD=$LUMET_PRELOAD sqlite3 < %s 2>&1 || [ $? = 1 ]"):format(script))
end

describe("the example extension for SQLite", function()
  it("scores each group, without the rows that have a NULL", function()
    local query = "SELECT region, lumet('roc_auc', label, score) FROM t GROUP BY region"
    assert.are.equal("north|0.75\nsouth|0.0\n", ask(query)) -- 3 of 4 pairs are in order; 0 of 1
    assert.are.equal("1\n", ask("SELECT lumet('mse', label, score) IS NULL FROM t WHERE 0"))
  end)

  it("agrees with SQL over many batches, with weights and with text", function()
    local query = [[SELECT abs(lumet('mae', value, value % 7, value % 3)
        - 1.0 * sum((value - value % 7) * (value % 3)) / sum(value % 3)) < 1e-9,
      lumet('accuracy', 'c' || (value % 2), 'c' || (value % 4)) FROM generate_series(1, 2500)]]
    assert.are.equal("1|0.5\n", ask(query))
  end)

  it("gives JSON for more than a number", function()
    local query = "SELECT lumet('confusion_matrix', label, score) FROM t WHERE region = 'north'"
    assert.are.equal("[[2, 0], [1, 1]]\n", ask(query))
  end)

  it("passes on what is wrong", function()
    assert.matches("no stock metric 'rocauc'", ask("SELECT lumet('rocauc', label, score) FROM t"))
    assert.matches("use CAST", ask("SELECT lumet('mse', iif(label, 'a', 0), score) FROM t"))
    assert.matches("write lumet%(", ask("SELECT lumet('mse', label) FROM t"))
  end)
end)
