-- Slips in a script that Lua lets pass, and that would give a wrong number.
local cli = require("tests.cli.support")

local function script(source)
  return cli.file("slip.lua", 'local lumet = require("lumet")\n' .. source)
end

-- In group a, one value of 300 stands out. Beside group b's, it does not.
local lines = { "y_true,y_pred,old,group" }
for i = 1, 600 do
  local is_a = i % 2 == 0
  local value = is_a and (i == 400 and 10 or 0) or i % 4 == 1 and 100 or -100
  lines[i + 1] = ("0,%d,1,%s"):format(value, is_a and "a" or "b")
end
local data = { "--data", cli.file("rows.csv", table.concat(lines, "\n")) }

describe("a script that looks at the whole batch", function()
  for _, centre in ipairs({ "p:mean()", "p:mean(0, true)", "p:quantile(0.5)" }) do
    it("is run on each group's own rows, with " .. centre, function()
      local path =
        script(("return function(_, p) return (p - %s):abs():gt(3 * p:std()) end"):format(centre))
      cli.assert_close(
        { a = 1 / 300, b = 0 },
        cli.json({ "run", path, data, "--by", "group" }).slip.by
      )
    end)
  end
end)

describe("state outside self", function()
  local HOOKS = [[
    local M = { total = lumet.Sum() }
    local total, count = nil, 0
    function M:reset() total, count = lumet.Sum(), 0 end
    function M:update(_, p) %s end
    function M:result() return %s end
    return M]]

  for _, hooks in ipairs({
    { "total:add(p:abs())", "total:value()" },
    { "M.total:add(p:abs())", "M.total:value()" },
    { "count = count + #p", "count" },
  }) do
    it("is refused where it would be shared or lost: " .. hooks[1], function()
      local words = { script(HOOKS:format(hooks[1], hooks[2])), data }
      cli.assert_refuses(1, { "run", words, "--by", "group" }, "state outside self")
      cli.assert_refuses(1, { "compare", words, "--baseline", "old" }, "state outside self")
      if hooks[2] ~= "count" then
        cli.assert_refuses(
          1,
          { "run", words, "--save", cli.folder .. "/a.state" },
          "nothing in self"
        )
      end
    end)
  end
end)

describe("an argument too many", function()
  for _, call in ipairs({
    "p:topk(1, -1, false)",
    'p:sort(-1, "descending")',
    "p:slice(0, 0, 4, 2)",
    "p:filter(p, 1)",
    "p:flatten(1)",
    'p:quantile(0.5, 0, "lower")',
    'lumet.text({ "a." }):strip(".")',
    "lumet.Top(2, { largest = false })",
    "lumet.Sketch({ accuracy = 0.001 })",
  }) do
    it("is refused in " .. call, function()
      local path = script(("return function(_, p)\nlocal _ = %s return p end"):format(call))
      cli.assert_refuses(1, { "run", path, data }, "slip.lua:3:", "more than it takes")
    end)
  end
end)

describe("a script is refused if it", function()
  for name, case in pairs({
    ["sorts lists by another axis"] = {
      "return function(_, p) lumet.lists({ { 2, 1 } }):sort(0) return p end",
      "within each row",
    },
    ["has Lua's shortest match in a pattern"] = {
      'return function(_, p) lumet.text({ "<b>" }):replace("<.->", "") return p end',
      ".*?",
    },
    ["misspells an option"] = {
      "return lumet.metric({ options = { scale = 2 }, update = function(self, _, p) return p * (self.options.scal or 1) end })",
      "did you mean 'scale'",
    },
    ["gives a By's keys for its values"] = {
      [[return { reset = function(self) self.by = lumet.By(lumet.Mean) end,
        update = function(self, y, p) self.by:add(y, p) end,
        result = function(self) return { mean = self.by:value() } end }]],
      ":totable()",
    },
  }) do
    it(name, function()
      cli.assert_refuses(1, { "run", script(case[1]), data }, case[2])
    end)
  end

  it("tests the rows of a mask", function()
    local path = script([[return function(y, p)
      local hits = {}
      for i, hit in p:eq(y):rows() do hits[i + 1] = hit and 1 or 0 end
      return hits
    end]])
    cli.assert_has(cli.run({ "check", path, data }).stdout, "hit is 0 or 1")
  end)
end)
