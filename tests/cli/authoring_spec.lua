-- Starting a script, and rerunning it as it is edited.
local open_terminal = require("tests.cli.terminal")
local support = require("tests.cli.support")

describe("lumet new", function()
  for name, flags in pairs({
    plain = {},
    loss = { "--loss" },
    copied = { "--from", "f1" },
    with_options = { "--from", "precision_at_recall(recall=0.8)" },
  }) do
    it(("writes a script whose spec passes: %s"):format(name), function()
      local path = support.folder .. "/" .. name
      local next_command = support.run({ "new", path, flags }).stderr:match("next: lumet (.*)")
      assert.matches("[12] passed, 0 failed", support.shell(support.program .. " " .. next_command))
      local command = "LD_PRELOAD=$LUMET_PRELOAD lua5.4 tests/busted.lua %s_spec.lua"
      assert.matches("[12] success", support.shell(command:format(path)))
    end)
  end

  it("never writes over a file", function()
    local path = support.file("mine.lua", "mine")
    support.assert_refuses(1, { "new", path }, "already there")
    assert.are.equal("mine", support.read(path))
    support.assert_refuses(2, { "new", support.folder .. "/other", "--from", "f11" }, "f1")
  end)
end)

describe("lumet test", function()
  it("fails with the line and both values, and goes on to other tests", function()
    local spec = support.file(
      "it's_spec.lua",
      [[
      describe("sums", function()
        local total
        before_each(function() total = 2 end)
        it("differ", function() total = 9 assert.are.same({ 1, 3 }, { 1, 2 }) end)
        it("agree", function() assert.is.near(2.1, total, 0.2) end)
        it("are far", function() assert.is.near(2.1, total, 0.01) end)
        it("are spied on", function() assert.spy(total) end)
      end)]]
    )
    local done = support.run({ "test", spec })
    assert.are.equal(1, done.status)
    support.assert_has(
      done.stdout,
      "failed: sums differ",
      "_spec.lua:4: expected { 1, 3 }, but found { 1, 2 }",
      "passed: sums agree",
      "busted",
      "1 passed, 3 failed"
    )
  end)

  it("passes nothing that has no tests", function()
    support.assert_refuses(2, { "test", support.file("plain.lua", "return 1") }, "no tests")
    support.assert_refuses(1, { "test", support.folder .. "/absent_spec.lua" }, "absent_spec.lua")
  end)
end)

describe("--watch", function()
  it("runs again at each save, even of a module, or while a run hangs", function()
    local data = support.file("watched.csv", "y_true\n3\n")
    local script =
      support.file("watched.lua", "return function(y) return y * require('factor') end")
    support.file("factor.lua", "return 7")
    local terminal = open_terminal({ "run", "a=" .. script, "--data", data, "--watch" })
    terminal:expect("a  21", "waiting")
    support.file("factor.lua", "return (")
    terminal:expect("factor.lua:1", "waiting")
    support.file("factor.lua", "print('hanging') while true do end")
    terminal:expect("hanging")
    support.file("factor.lua", "return 11")
    terminal:expect("a  33", "waiting")
    support.file("watched.csv", "y_true\n40\n")
    terminal:expect("a  440", "waiting")
    terminal:type("\3")
    assert.are_not.equal(0, terminal:status())
  end)
end)

describe("every command", function()
  for command in support.run({ "--help" }).stdout:gmatch("\n  lumet (%a+)") do
    it(command .. " has help with examples", function()
      support.assert_has(support.run({ command, "--help" }).stdout, "\n  lumet " .. command .. " ")
    end)
  end
end)

describe("--profile", function()
  it("charges fused work and plain Lua to their own lines", function()
    local script = support.file(
      "profiled.lua",
      [[local lumet = require("lumet")
      return function(y_true)
        local many = lumet.arange(3e5):astype("float64")
        local hard = (many + 0.5):lgamma()
        local count = 0
        for _ = 1, 1e6 do count = count + 1 end
        return y_true + (hard * 0):sum() + count
      end]]
    )
    local found, profile =
      support.json({ "run", script, "--true", support.npy("one.npy", { 1 }), "--profile" })
    assert.are.same({ profiled = 1000001 }, found)
    assert.matches("profiled.lua:4 +[%d.]+%% +[%d.]+  local hard = ", profile)
    assert.matches("profiled.lua:6 +[%d.]+%% +[%d.]+  for _ = 1, 1e6", profile)
  end)
end)

describe("a mask written as a Lua condition", function()
  it("is refused in an expression, and at the prompt", function()
    local data = support.file("masks.csv", "y_true,y_pred\n1,2\n")
    local both = { "run", "-e", "y_true:eq(0) and y_pred:eq(2)", "--data", data }
    support.assert_refuses(1, both, "y_true:eq(0):logical_and(y_pred:eq(2))")
    local lines = support.file(
      "typed.lua",
      [[
      if y_true:isnan():any() then print("taken") end
      set = { any = function() return false end }
      set:any() or 6 * 7]]
    )
    local output =
      support.shell(("%s repl --data %s <%s 2>&1"):format(support.program, data, lines))
    support.assert_has(output, "write y_true:isnan():any() == 1", "42")
    assert.not_matches("taken", output)
  end)
end)
