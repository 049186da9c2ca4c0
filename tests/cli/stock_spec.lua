local cli = require("tests.cli.support")

local function listed(word)
  local done = cli.run({ "list", word })
  assert.are.same({ 0, "" }, { done.status, done.stderr })
  local names = {}
  for name in done.stdout:gmatch("\n  (%S+)") do
    names[#names + 1] = name
  end
  return names, done.stdout
end

describe("lumet list", function()
  it("names every stock script under its field", function()
    local expected = {}
    for name in cli.shell("ls scripts/*/*.lua | grep -v /examples/"):gmatch("([%w_]+)%.lua") do
      expected[#expected + 1] = name
    end
    local names, text = listed({})
    table.sort(expected)
    table.sort(names)
    assert.are.same(expected, names)
    assert.truthy(text:find("\nregression:\n.*\n  mse +Mean squared error%.\n"))
  end)

  it("finds part of a name, words of a description, and a near name", function()
    assert.are.same({ "silhouette", "silhouette_samples" }, (listed("SILHOU")))
    assert.are.same({ "kendall", "spearman" }, (listed("rank correlation")))
    assert.are.same({ "spearman" }, (listed("spaerman")))
  end)

  it("finds another library's name, and gives the options that match it", function()
    local names, text = listed("mean_gamma_deviance")
    assert.are.same({ "tweedie_deviance(power=2)" }, names)
    cli.assert_has(text, "(sklearn mean_gamma_deviance)")
  end)

  it("says when nothing matches, and takes the word as text", function()
    cli.assert_refuses(1, { "list", "%q.*[" }, "no stock metric matches '%q.*['")
  end)
end)

describe("lumet show", function()
  it("prints a source that runs as a user's script", function()
    local source = cli.run({ "show", "r2(regressors=2)" }).stdout
    assert.are.equal(cli.read("scripts/regression/r2.lua"), source)
    local data = { "--data", cli.data .. "diabetes.csv" }
    local results = cli.json({ "run", "r2", cli.file("mine.lua", source), data })
    assert.are.equal(results.r2, results.mine)
  end)

  it("offers our name for another library's", function()
    cli.assert_refuses(2, { "show", "r2_score" }, "did you mean 'r2'")
  end)
end)

describe("list and show", function()
  it("have help, and refuse a wrong call", function()
    for _, command in ipairs({ "list", "show" }) do
      cli.assert_has(cli.run({ command, "--help" }).stdout, "usage: lumet " .. command)
      cli.assert_refuses(2, { command, "mse", "mae" }, "lumet " .. command .. " --help")
      cli.assert_refuses(2, { command, "--all" }, "lumet " .. command .. " --help")
    end
    cli.assert_refuses(2, { "show" }, "one name")
  end)
end)
