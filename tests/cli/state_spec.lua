local support = require("tests.cli.support")

local function part(name, rows)
  return { "--data", support.file(name, "y_true,y_pred\n" .. rows) }
end

describe("--save and --load", function()
  local first, second = support.folder .. "/first.state", support.folder .. "/second.state"

  before_each(function()
    support.json({ "run", "roc_auc", part("a.csv", "0,0.1\n0,0.4\n"), "--save", first })
    support.json({ "run", "roc_auc", part("b.csv", "1,0.35\n1,0.8\n"), "--save", second })
  end)

  it("merge parts, and go on with more data", function()
    local both = { "run", "roc_auc", "--load", first, "--load", second }
    assert.are.same({ roc_auc = 3 / 4 }, support.json(both))
    support.assert_close(
      { roc_auc = 5 / 6 },
      support.json({ both, part("c.csv", "1,0.9\n") }),
      1e-12
    )
  end)

  it("refuse another metric's state, or a file that is none", function()
    support.assert_refuses(1, { "run", "mse", "--load", first }, "first.state", "roc_auc")
    support.assert_refuses(
      1,
      { "run", "mse", "--load", support.data .. "digits.csv" },
      "digits.csv"
    )
  end)

  it("match text labels by name, though each part numbered them in its own way", function()
    support.json({
      "run",
      "f1(average=macro)",
      part("a.csv", "ant,ant\nbee,ant\n"),
      "--save",
      first,
    })
    local later =
      { "run", "f=f1(average=macro)", part("b.csv", "bee,bee\ncow,bee\n"), "--load", first }
    support.assert_close({ f = (2 / 3 + 1 / 2 + 0) / 3 }, support.json(later), 1e-12)
  end)

  it("leave the old file, and no other, if the new one cannot be written whole", function()
    local before, listing = support.read(first), support.shell("ls " .. support.folder)
    local command = "ulimit -f 2; %s run roc_auc --data %stumours.csv --save %s 2>&1; echo $?"
    local output = support.shell(command:format(support.program, support.data, first))
    support.assert_has(output, "first.state", "\n1\n")
    assert.are.equal(before, support.read(first))
    assert.are.equal(listing, support.shell("ls " .. support.folder))
  end)
end)

describe("a script that never ends", function()
  local data = part("a.csv", "1,2\n")

  it("meets --time-limit", function()
    local script = support.file("loop.lua", "return function()\n while true do end end")
    support.assert_refuses(1, { "run", script, data, "--time-limit", "0.1" }, "loop.lua:2", "0.1 s")
  end)

  it("meets --memory-limit", function()
    local script = support.file("hog.lua", "local all = {} while true do all[#all + 1] = {} end")
    support.assert_refuses(1, { "run", script, data, "--memory-limit", "20" }, "20 MB")
  end)
end)
