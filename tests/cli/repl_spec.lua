local open_terminal = require("tests.cli.terminal")
local support = require("tests.cli.support")

local data = support.file("repl.csv", "y_true,y_pred,unit\n1,2,m\n2,2,m\n5,8,km\n")

local function piped(input)
  return support.run({ "repl", "--data", data, stdin = input })
end

describe("the REPL on a terminal", function()
  it("edits, completes, remembers, and outlives errors and Ctrl-C", function()
    local terminal = open_terminal({ "repl", "--data", data })
    terminal:expect("y_true (3), y_pred (3), extra.unit", "> ")
    terminal:type("11 * y_p\t:su\t", "sum")
    terminal:type("m()\r", "\n132", "> ")
    terminal:type("\27[A\1" .. "1000 + \r", "\n1132", "> ") -- up, and to the line's start
    terminal:type("y_true:sqr()\r", "did you mean x:sqrt()", "> ")
    terminal:type("for i = 6, 7 do\r", ". ")
    terminal:type("print(i * i) end\r", "36", "49", "> ")
    terminal:type("print(5 * 5) while true do end\r", "\n25")
    terminal:type("\3", "interrupted", "> ")
    terminal:type("half a line", "half a line")
    terminal:type("\3", "> ")
    terminal:type("extra.unit[3] .. #y_true\r", "km3", "> ")
    terminal:type("(6 *\r", ". ")
    terminal:type("77)\r", "462", "> ")
    terminal:type("\4")
    assert.are.equal(0, terminal:status())

    terminal = open_terminal({ "repl" })
    terminal:expect("> ")
    terminal:type("\27[A\r", "462", "> ") -- both of its lines
    terminal:type("\27[A\27[A", "extra.unit[3] .. #y_true")
    terminal:type("\21quit\r")
    assert.are.equal(0, terminal:status())
  end)

  it("reads a script again at each run", function()
    local script = support.file("edited.lua", "return function(y) return 30 * y end")
    local terminal = open_terminal({ "repl", "--data", data })
    terminal:expect("> ")
    terminal:type(("run(%q)\r"):format(script), "\n80", "> ")
    support.file("edited.lua", "return function(y) return 300 * y end")
    terminal:type("\27[A\r", "\n800", "> ")
    terminal:type("\4")
    assert.are.equal(0, terminal:status())
  end)
end)

describe("the REPL on a pipe", function()
  it("prints values and nothing else, keeps locals, and goes on after an error", function()
    local done =
      piped("local gap = y_pred -\n y_true\nerror('no')\ngap\n{ n = _:max(), 'a' }\nif gap then")
    assert.are.equal('tensor([1, 0, 3], shape=(3), float64)\n{ "a", n = 3.0 }\n', done.stdout)
    support.assert_has(done.stderr, "error: no", "'end' expected")
    assert.are.equal(0, done.status)
  end)

  it("keeps sentences as text, however they are spelled", function()
    local rows = "y_true,y_pred\nthe cat sat on it,The cat sat on it\nyes,yes\n"
    local typed = 'y_true:lengths()\nrun("word_error_rate") * 6\n#data[data.y_pred:eq("yes")]'
    local done = support.run({ "repl", "--data", support.file("said.csv", rows), stdin = typed })
    assert.are.same(
      { "tensor([17, 3], shape=(2), int64)\n1.0\n1\n", "" },
      { done.stdout, done.stderr }
    )
  end)

  it("gives a function the text that the prompt has, and saves it so", function()
    local rows = support.file("said.csv", "y_true,y_pred\nthe cat sat on it,The cat sat\nyes,no\n")
    local path = support.folder .. "/wrong_words.lua"
    local typed = "function f(y, p) return p:lower():split():edit_distance(y:split()) end\n"
      .. ("run(f)\nsave(f, %q)"):format(path)
    assert.matches("^1.5\n", support.run({ "repl", "--data", rows, stdin = typed }).stdout)
    assert.are.same({ wrong_words = 1.5 }, (support.json({ "run", path, "--data", rows })))
    support.assert_has(
      support.run({ "test", (path:gsub("%.lua$", "_spec.lua")) }).stdout,
      "2 passed"
    )
  end)

  it("says how a script gets text", function()
    support.assert_has(piped("y_true:lower()").stderr, 'inputs = { y_pred = "text" }')
  end)

  it("may save, as a host may", function()
    local path = support.folder .. "/prompt.state"
    piped(("m = lumet.new('mae')\nm:update(y_true, y_pred)\nm:save(%q)\n"):format(path))
    support.assert_close({ mae = 4 / 3 }, support.json({ "run", "mae", "--load", path }))
  end)

  it("has help for every function and every stock metric", function()
    local done = piped([[
      count = 0
      function try(name, topic) local text = require("lumet.tools.repl.help").about(topic)
        count = count + 1 if not text:find("^[^\n]+\n +%S") then print(name) end end
      for name, fn in pairs(lumet) do if type(fn) == "function" then try(name, fn) end end
      for _, path in ipairs(require("lumet.core").stock_names()) do try(path, path:match("[%w_]+$")) end
      for _, kind in ipairs({ "Sum", "Counts", "List", "Moments", "Sketch" }) do
        try(kind, lumet[kind]().add) try(kind, lumet[kind]().value) end
      try("decide", lumet.classification.decide)
      count > 250
      help(lumet.topk)]])
    assert.matches("^true\nlumet.topk%(x, k, axis%?%)\n  %u", done.stdout .. done.stderr)
  end)
end)

describe("a breakpoint", function()
  local script = support.file(
    "paused.lua",
    [[
local lumet, factor = require("lumet"), 7
return function(y_true)
  local scaled = factor * y_true
  lumet.breakpoint()
  return scaled
end]]
  )

  it("has the hook's locals and the live batch, and may change them", function()
    local terminal =
      open_terminal({ "run", script, "--data", data, "--batch", 2, "--time-limit", 5 })
    terminal:expect("paused.lua:4: breakpoint", "3    local scaled", "->   4    lumet.breakpoint()")
    terminal:expect("scaled = tensor([7, 14], shape=(2), float64)", "debug> ")
    terminal:type("scaled:sum() * y_pred:sum() + factor\r", "\n91", "debug> ")
    terminal:type("continue\r", "breakpoint", "debug> ")
    terminal:type("scaled = scaled + 100\r", "\n", "debug> ")
    terminal:type("\4", "paused  52") -- (7 + 14 + 135) / 3
    assert.are.equal(0, terminal:status())
  end)

  it("can end the run", function()
    local terminal = open_terminal({ "run", script, "--data", data })
    terminal:expect("debug> ")
    terminal:type("quit\r", "stopped at a breakpoint")
    assert.are.equal(1, terminal:status())
  end)

  it("is skipped with one warning if there is no terminal", function()
    local result, warnings = support.json({ "run", script, "--data", data, "--batch", 1 })
    support.assert_close({ paused = 56 / 3 }, result)
    assert.matches("^[^\n]*paused.lua:4: the breakpoint is skipped[^\n]*\n$", warnings)
  end)
end)

describe("--debug", function()
  it("opens the prompt at an error, even one that a batch's end would find", function()
    local rows = support.file("many.csv", "y_true\n" .. ("1\n"):rep(500) .. "-4\n")
    local script = support.file(
      "failing.lua",
      [[return function(y_true)
      local twice = 2 * y_true
      require("lumet").expect(twice:gt(0), "not positive")
      return twice
    end]]
    )
    local terminal = open_terminal({ "run", script, "--data", rows, "--debug" })
    terminal:expect("failing.lua:3: not positive", "debug> ")
    terminal:type("twice:min() * 11\r", "-88", "debug> ")
    terminal:type("\4", "lumet: ")
    assert.are.equal(1, terminal:status())
  end)
end)

describe("help on a script", function()
  it("gives its options and its opening comment", function()
    local path = support.file(
      "scaled.lua",
      "-- Scaled labels.\nreturn { options = { by = 2 }, update = function(_, y) return y end }"
    )
    local done = piped(("help(%q)"):format(path))
    support.assert_has(done.stdout .. done.stderr, "(by=2)\n  Scaled labels.")
  end)
end)
