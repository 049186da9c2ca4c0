-- What --explain and lumet.explain print.
local cli = require("tests.cli.support")

local SCRIPT = [[
local lumet = require("lumet")
return lumet.metric(function(y_true, y_pred)
  local errors = y_pred - y_true
  local squares = errors ^ 2
  %s
  return squares
end)
]]

local function run(line, ...)
  local data = cli.file("rows.csv", "y_true,y_pred\n" .. ("1.5,3.5\n"):rep(20000))
  return cli.run({
    "run",
    "m=" .. cli.file("m.lua", SCRIPT:format(line)),
    "--data",
    data,
    "--json",
    ...,
  })
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

describe("lumet run --explain", function()
  it("shows each pass, with dtypes, what is stored, and the script's lines", function()
    local ran = run("", "--explain", "--batch", 9000)
    assert.matches('"m": ?4', ran.stdout)
    cli.assert_has(ran.stderr, "update, in 2 of 3 batches", "pass over 9000 values", "result:")
    assert.are.equal(1, count(ran.stderr, "pass over"))
    assert.matches("subtract #%d #%d +float64, fused loop 1 +%S*m%.lua:3\n", ran.stderr)
    assert.matches("square #%d +float64, fused loop 1 +%S*m%.lua:4\n", ran.stderr)
    assert.matches("sum #%d +float64, fused loop 1, stores 1", ran.stderr)
  end)

  it("shows a second pass where a total is needed first", function()
    local ran = run("squares = (errors - errors:mean() / 2) ^ 2", "--explain")
    assert.are.equal(2, count(ran.stderr, "pass over 20000"))
  end)
end)

describe("lumet.explain", function()
  it("shows how a tensor in a script is computed, and changes no result", function()
    local ran = run("lumet.explain(squares)")
    assert.matches('"m": ?4', ran.stdout)
    assert.matches("square #%d +float64, fused loop 1, stores 20000 +%S*m%.lua:4\n", ran.stderr)
  end)

  it("takes a function at the prompt, and says so of a value that is finished", function()
    local ran = cli.run({
      "repl",
      stdin = "x = lumet.ones(3)\nlumet.explain(function() return x:exp() end)\nlumet.explain(x)",
    })
    assert.matches("at once: exp +float64, stores 3", ran.stdout .. ran.stderr)
    cli.assert_has(ran.stdout .. ran.stderr, "give a function")
  end)

  it("passes on a function's error, and stops recording", function()
    local ran = cli.run({
      "repl",
      stdin = "lumet.explain(function() error('broken') end)\nlumet.explain(function() end)",
    })
    cli.assert_has(ran.stdout .. ran.stderr, "broken", "nothing was left to compute")
  end)
end)
