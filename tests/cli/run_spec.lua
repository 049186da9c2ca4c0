-- Metrics, reports and exit statuses.
local cli = require("tests.cli.support")

-- The errors are 1, 0 and -2.
local data = { "--data", cli.file("run.csv", "y_true,y_pred,w\n1,2,1\n2,2,1\n5,3,2\n") }

local function giving(result)
  local source = "local lumet = require('lumet')\n"
    .. "return { update = function() end, result = function() return %s end }"
  return cli.file("fixed.lua", source:format(result))
end

describe("lumet run", function()
  it("prints a table, in the order that was typed", function()
    local done = cli.run({ "run", "mse", "absolute=mae", "-e", "y_pred - y_true", data })
    local report = "mse              1.666667\nabsolute         1\ny_pred - y_true  -0.3333333\n"
    assert.are.same({ stdout = report, stderr = "", status = 0 }, done)
  end)

  it("lays out fields and matrices, and cuts long ones short", function()
    local script =
      giving("{ grid = lumet.tensor({ { 1, 20 }, { 300, 4 } }), ids = lumet.arange(99) }")
    local report = cli.run({ "run", script, data }).stdout
    cli.assert_has(report, "fixed\n  grid    1  20\n        300   4\n", "3  ...  95", "--json")
  end)

  it("labels a metric as typed, and a path by its stem", function()
    local script =
      cli.file("bias.lua", "return function(y_true, y_pred) return y_pred - y_true end")
    local scaled = cli.file(
      "scaled.lua",
      "return { options = { by = 1 }, update = function(_, y) return y end }"
    )
    local results = cli.json({ "run", scaled .. "(by=2)", script, "-e", "top=y_true", data })
    local labels = {}
    for label in pairs(results) do
      labels[#labels + 1] = label
    end
    table.sort(labels)
    assert.are.same({ "bias", "scaled(by=2)", "top" }, labels)
  end)

  it("applies weights, on any number of threads, in batches of any size", function()
    for _, flags in ipairs({ {}, { "--batch", 1 }, { "--batch=2", "--threads", 3 } }) do
      assert.are.same({ mse = 9 / 4 }, (cli.json({ "run", flags, "mse", data, "--weight", "w" })))
    end
  end)

  it("gives update the rows that --batch says, and sends print to standard error", function()
    local script = cli.file("rows.lua", "return function(y_true) print(#y_true) return y_true end")
    assert.are.equal("2\n1\n", select(2, cli.json({ "run", script, data, "--batch", 2 })))
  end)

  it("gives NaN, with a warning, for no rows", function()
    local results, stderr = cli.json({ "run", "mse", "--data", "-", stdin = "y_true,y_pred\n" })
    assert.are.equal("NaN", results.mse)
    cli.assert_has(stderr, "warning", "no data")
  end)

  it("lets only a trusted script use os", function()
    local script = cli.file("env.lua", "return function(y) return y * 0 + #os.getenv('WORD') end")
    assert.are.equal(4, cli.json({ "run", script, data, "--trusted", env = { WORD = "four" } }).env)
    cli.assert_refuses(1, { "run", script, data }, "env.lua:1", "trusted")
  end)
end)

describe("--json", function()
  local function printed(result)
    return cli.run({ "run", giving(result), data, "--json" }).stdout
  end

  it("has every digit, nested lists, and strings for what JSON lacks", function()
    assert.are.equal('{"fixed": 0.30000000000000004}\n', printed("0.1 + 0.2"))
    assert.are.equal(
      '{"fixed": [["NaN", "Infinity"], ["-Infinity", 1e+300]]}\n',
      printed("lumet.tensor({ { 0 / 0, 1 / 0 }, { -1 / 0, 1e300 } })")
    )
  end)

  it("keeps names as text", function()
    assert.are.equal('{"fixed": {"a\\"\\n\\\\": 1}}\n', printed([[{ ['a"\n\\'] = 1 }]]))
    assert.are.equal('{"fixed": {"caf\\u00e9": 1}}\n', printed([[{ ['caf\xe9'] = 1 }]]))
  end)
end)

describe("a fault in a script", function()
  for name, case in pairs({
    ["an error"] = { "return function()\n  error('boom')\nend", "faulty.lua:2", "boom" },
    ["bad syntax"] = { "return function(\n", "faulty.lua:2" },
    ["a comparison with =="] = { "return function(y)\n  return (y == 0):sum()\nend", ":2", ":eq(" },
  }) do
    it("such as " .. name .. " gives its line, and exit 1", function()
      cli.assert_refuses(1, { "run", cli.file("faulty.lua", case[1]), data }, table.unpack(case, 2))
    end)
  end

  it("or a missing one gives exit 1", function()
    cli.assert_refuses(1, { "run", "absent.lua", data }, "absent.lua")
  end)
end)

describe("a wrong call gives exit 2:", function()
  for name, case in pairs({
    ["no metric"] = { { data }, "name a metric" },
    ["no data"] = { { "mse" }, "--data FILE" },
    ["an unknown metric"] = { { "acuracy", data }, "accuracy" },
    ["an unknown option"] = { { "psnr(max_valu=1)", data }, "max_value" },
    ["an unknown flag"] = { { "mse", data, "--fast" }, "no flag --fast" },
    ["a flag with no value"] = { { "mse", data, "--true" }, "--true needs a value" },
    ["a batch of nothing"] = { { "mse", data, "--batch", 0 }, "--batch takes a whole number" },
    ["threads in words"] = { { "mse", data, "--threads", "two" }, "--threads takes" },
    ["an input twice"] = { { "mse", data, "--pred", "w", "--pred", "w" }, "given twice" },
    ["an input with no name"] = { { "mse", data, "--input", "w" }, "NAME=COLUMN" },
    ["two equal labels"] = { { "mse", "mse=mae", data }, "the label 'mse'" },
  }) do
    it(name, function()
      cli.assert_refuses(2, { "run", case[1] }, case[2])
    end)
  end

  it("an unknown command", function()
    cli.assert_refuses(2, { "walk" }, "no command 'walk'", "lumet run")
  end)
end)

describe("lumet", function()
  it("shows its version, instruction set and threads", function()
    local done = cli.run({ "--version", env = { LUMET_ISA = "baseline" } })
    assert.matches("^lumet %d+%.%d+%.%d+\ninstruction set: baseline\nthreads: %d+\n$", done.stdout)
  end)

  it("has help with examples", function()
    local done = cli.run({ "run", "--help" })
    assert.are.equal(0, done.status)
    cli.assert_has(done.stdout, "lumet run mse", "--skip-missing")
  end)

  it("fails if it cannot write its results", function()
    local command = "%s run mse --data %s 2>&1 >/dev/full; echo $?"
    local output = cli.shell(command:format(cli.quote(cli.program), cli.quote(data[2])))
    cli.assert_has(output, "cannot write the results", "\n1\n")
  end)
end)
