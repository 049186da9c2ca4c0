-- Groups, intervals, comparisons and pictures.
local dkjson = require("dkjson")
local open_terminal = require("tests.cli.terminal")
local support = require("tests.cli.support")

local tumours = { "--data", support.data .. "tumours.csv" }
local expected = dkjson.decode(support.read(support.data .. "expected.json"))["tumours.csv"]

describe("--by", function()
  it("gives each group's result and rows, at any batch size", function()
    for _, batch in ipairs({ 1000, 7 }) do
      local found = support.json({ "run", "roc_auc", tumours, "--by", "size", "--batch", batch })
      local rows = { large = 284, small = 285 }
      support.assert_close(
        { all = expected.roc_auc, by = expected["roc_auc by size"], rows = rows },
        found.roc_auc
      )
    end
  end)

  it("prints a grid for each named result", function()
    local script = support.file(
      "ends.lua",
      [[return { reset = function(self) self.rows = require("lumet").List() end,
        update = function(self, y) self.rows:add(y) end,
        result = function(self) local y = self.rows:value()
          return { least = y:min(), most = y:max() } end }]]
    )
    local words = { "run", script, "--data", support.file("ends.csv", "y_true,g\n1,a\n2,a\n4,b\n") }
    assert.matches(
      "ends.most\n[^\n]*\n  a +2 +2\n  b +1 +4\n  %(all%) +3 +4",
      support.run({ words, "--by", "g" }).stdout
    )
    assert.matches(
      "ends.least\n +value +low +high\n +1 +NaN +NaN",
      support.run({ words, "--ci", 0.9 }).stdout
    )
  end)

  it("keeps names as they were typed, and numbers in order", function()
    local codes = support.file("codes.csv", 'y_true,zip,n\n1,007,10\n2,7,2\n4,"a\27[2J",1\n')
    local by = { "run", "-e", "y=y_true", "--data", codes, "--by" }
    assert.are.same({ ["007"] = 1, ["7"] = 2, ["a\27[2J"] = 4 }, support.json({ by, "zip" }).y.by)
    support.assert_has(support.run({ by, "zip" }).stdout, "a\\x1b[2J")
    assert.matches(
      "\n  1 +1 +4\n  2 +1 +2\n  10 +1 +1\n  %(all%) +3",
      support.run({ by, "n" }).stdout
    )
    support.assert_refuses(1, { by, "zap" }, "zap", "zip")
  end)

  it("takes a file, or the labels", function()
    local files = { "run", "mae", "--true", support.npy("t.npy", { 1, 1, 2 }) }
    files[#files + 1] = { "--pred", support.npy("p.npy", { 2, 4, 7 }), "--by" }
    assert.are.same({ ["1"] = 2, ["2"] = 5 }, support.json({ files, "y_true" }).mae.by)
    assert.are.same(
      { ["0"] = 1, ["3"] = 4 },
      support.json({ files, support.npy("g.npy", { 0, 3, 3 }) }).mae.by
    )
  end)
end)

describe("--ci", function()
  it("is seeded, and does not depend on the batch size", function()
    local words = { "run", "recall", tumours, "--ci", 0.95 }
    local found = support.json(words).recall
    assert.are.same(found, support.json({ words, "--batch", 50 }).recall)
    assert.are_not.same(found, support.json({ words, "--seed", 1 }).recall)
    local p = expected.recall
    support.assert_close(2 * 1.96 * math.sqrt(p * (1 - p) / 212), found.high - found.low, 0.1)
  end)

  it("refuses what makes no sense", function()
    support.assert_refuses(2, { "run", "recall", tumours, "--ci", 95 }, "0.95")
    support.assert_refuses(2, { "run", "recall", tumours, "--resample", "size" }, "--ci")
    support.assert_refuses(2, { "run", "recall", tumours, "--by", "size", "--save", "x" }, "save")
  end)
end)

describe("lumet compare", function()
  it("finds the baseline worse, with labels as text too", function()
    local words = { "compare", "roc_auc", tumours, "--true", "diagnosis", "--baseline", "baseline" }
    words = { words, "--classes", "benign,malignant" }
    local found = support.json(words).roc_auc
    local model, baseline = expected.roc_auc, expected["roc_auc of baseline"]
    support.assert_close(
      { model, baseline, model - baseline },
      { found.model, found.baseline, found.difference }
    )
    assert.is_true(0 < found.low and found.low < found.difference and found.difference < found.high)
    support.assert_has(support.run(words).stdout, "the baseline is worse")
  end)
end)

describe("pictures", function()
  local labels = support.file("odd.csv", "y_true,y_pred\n<b>&,<b>&\nz\1,<b>&\n")
  local matrix = { "run", "confusion_matrix", "--data", labels }

  it("are shaded on a terminal, unless NO_COLOR is set, and never in a pipe", function()
    for environment, is_shaded in pairs({ [""] = true, ["NO_COLOR=1"] = false }) do
      local terminal = open_terminal(matrix, environment)
      assert.are.equal(
        is_shaded,
        terminal:expect("confusion_matrix", "<b>&", "\n", "\n"):find("\27%[") ~= nil
      )
      assert.are.equal(0, terminal:status())
    end
    support.assert_has(support.run(matrix).stdout, "<b>&  z\\x01\n", "z\\x01     1      0\n")
  end)

  it("are drawn in text on request", function()
    local line = support.file(
      "line.lua",
      [[local ramp = require("lumet").arange(2)
      return { update = function() end, result = function() return { x = ramp, y = 5 * ramp } end }]]
    )
    local drawn = support.run({ "run", line, tumours, "--plot", "-" }).stdout
    assert.matches("\n5 │ +[⠀-⣿]+\n.*\n0 │[⠀-⣿]+\n", drawn)
  end)

  it("are written as SVG, with a curve for each group, and labels as text", function()
    local path = support.folder .. "/plot.svg"
    support.json({ "run", "roc_curve", "histogram", tumours, "--by", "size", "--plot", path })
    local svg = support.read(path)
    assert.are.equal(6, select(2, svg:gsub("<polyline", "")))
    assert.matches('points="100.0,410.0 [^"]* 460.0,50.0"', svg) -- from (0, 0) to (1, 1)
    support.json({ matrix, "--plot", path })
    support.assert_has(support.read(path), ">&lt;b&gt;&amp;<", ">z\\x01<")
    assert.matches("nothing to draw", support.run({ "run", "mse", tumours, "--plot", path }).stderr)
  end)
end)

describe("a long run", function()
  it("shows progress on a terminal, and clears it", function()
    local slow = support.file("slow.lua", "return function(y) os.execute('sleep 0.2') return y end")
    local terminal =
      open_terminal({ "run", slow, "--trusted", "--batch", 100, table.unpack(tumours) })
    terminal:expect("\rupdating", "%", "\r\27[K", "slow")
    assert.are.equal(0, terminal:status())
  end)
end)
