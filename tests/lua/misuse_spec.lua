-- Wrong calls to tensor functions: what they say, and that none can crash.
local core = require("lumet.core")
local lumet = require("lumet")
local support = require("tests.lua.support")

local PRELUDE = [[
local lumet = require("lumet") return function(x) local grid = lumet.ones({ 3, 2 })
return %s end]]

-- An expression of x, which has shape (3), and what its error must hold.
local MISTAKES = {
  { "x:expand_dims(1) - x", "(3, 1) and (3)", "expand_dims", "keepdims" },
  { "grid * x", "in '*'", "(3, 2) and (3)" },
  { "x + { 1, 2 }", "(3) and (2)", "the same length" },
  { "x[#x]", "count from 0", "x[#x - 1]" },
  { "x[-4]", "position -4" },
  { "x[0.5]", "whole number" },
  { "x[x:gt(0)]", "x:filter(mask)" },
  { "(x == 0):sum()", "x:eq(0)" },
  { "lumet.sum(x == 0)", "x:eq(0)" },
  { "x == x + 1", "x:eq(y)" },
  { "x:where(true, 1)", "boolean" },
  { "x < 0", "x:lt(0)" },
  { "math.log(x)", "x:log()" },
  { "x:sum():sqrt()", "lumet.sqrt(x:sum())" },
  { "x.sum()", "colon" },
  { "x:unsqueeze(0)", "x:expand_dims()" },
  { "x:gt(0) & x:lt(2)", "logical_and" },
  { "x:log(2)", "one operand" },
  { "x:sum(1)", "no axis 1" },
  { "grid:sum(0, 1)", "x:sum({ 1, 2 })" },
  { "grid:sum({ axis = 1 })", "by position" },
  { "grid:sum({ 1, -1 })", "listed twice" },
  { "x:slice(0, 0, 0):max()", "no values" },
  { "x:slice(0, 0, 0):argmin()", "no values" },
  { "x:item()", "not one number" },
  { "grid:pick({ 0, 2, 1 })", "class id 2 in row 1", "from 0 to 1" },
  { "grid:pick({ 0, -1, 1 })", "class id -1" },
  { "grid:pick({ 0, 1 })", "one label for each row" },
  { "x:one_hot(3)", "class id 3" },
  { "(x / 2):bincount()", "class id 0.5" },
  { "(x * 1e12):bincount()", "renumber" },
  { "x:take({ 0, 3 })", "position 3" },
  { "x:take(0 / 0)", "position nan" },
  { "x:filter({ 1, 0 })", "leading axes" },
  { "x:topk(4)", "k is 4" },
  { "x:quantile(50)", "from 0 to 1" },
  { "x:reshape(2, -1)", "3 elements" },
  { "grid:transpose(0, 0)", "each axis" },
  { "grid:squeeze(0)", "length 3, not 1" },
  { "grid:matmul(grid)", "(3, 2) and (3, 2)" },
  { "grid:eigh()", "square" },
  { "grid:pad({ 1, 1 })", "{ before, after }" },
  { "lumet.concat({ x, grid })", "(3) and (3, 2)" },
  { "lumet.concat(x, x)", "lumet.concat({ a, b })" },
  { "lumet.stack({ nil, x })", "item 1", "nil" },
  { "(x * 100):astype('uint8')", "300 does not fit in uint8" },
  { "(x / 0):astype('int64')", "inf does not fit" },
  { "x:astype('float')", "'float' is not a dtype" },
  { "lumet.zeros(2, 3)", "lumet.zeros({ 2, 3 })" },
  { "lumet.zeros({ 2 ^ 30, 2 ^ 30 })", "too large" },
  { "(lumet.arange(2 ^ 45) + 1)[0]", "out of memory" },
  { "lumet.zeros({ 2 ^ 40, 0 }):totable()", "too large for a Lua table" },
  { "lumet.tensor({ { 1, 2 }, { 3 } })", "differ in length" },
  { "lumet.tensor({ 1, 'two' })", "item 2", "string" },
  { "lumet.tensor({ [0] = 1, 2 })", "[0]" },
  { "lumet.tensor({ 1, 2, [5] = 3 })", "[5] would be lost" },
  { "lumet.tensor({ 9007199254740993 })", "9007199254740993", "int64" },
  { "lumet.tensor({ 9007199254740993, 0.5 }, 'int64')", "9007199254740993" },
  { "lumet.tensor(9007199254740993)", "9007199254740993" },
  { "lumet.stack({ 9007199254740993 })", "9007199254740993" },
  { "lumet.full(2, 9007199254740993)", "9007199254740993" },
}

describe("a mistake gets its line and its fix:", function()
  for _, mistake in ipairs(MISTAKES) do
    it(mistake[1] .. (mistake[1]:find("9007199254740993") and " #lua54" or ""), function()
      support.assert_fails(function()
        support.load(PRELUDE:format("(" .. mistake[1] .. ")")):update({ 1, 2, 3 }, { 1, 2, 3 })
      end, "user.lua:2:", table.unpack(mistake, 2))
    end)
  end

  it("writing to a tensor", function()
    support.assert_fails(function()
      lumet.ones(2)[0] = 2
    end, "never changes", "lumet.buffer")
  end)
end)

local function functions()
  local names = { "tensor", "zeros", "ones", "full", "arange", "eye", "buffer", "random" }
  for name in pairs(core.methods) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

local function holding_itself(first)
  local list = { first }
  list[#list + 1] = list
  return list
end

describe("a tensor function", function()
  local grid = lumet.arange(6):reshape(3, 2)
  local NOT_OPERANDS = { true, "text", print, io.stdout, lumet.Sum(), { a = 1 }, { { 1 }, 2 } }
  -- stylua: ignore
  local ODDITIES = {
    0, 1, -1, 2, 0.5, 0 / 0, math.huge, -math.huge, 1e300, 2 ^ 47, math.maxinteger, math.mininteger,
    "int8", "right", false, {}, { {} }, { 0 }, { 1, 0 }, { -1, -1 }, { 0, 2 ^ 47 }, { 2 ^ 47, 0 },
    { math.maxinteger, 2 }, { math.mininteger }, { 1, 1, 1, 1, 1, 1, 1, 1, 1 }, { grid, grid },
    { { 1, -1 }, { 2 ^ 47, math.maxinteger } }, holding_itself(), holding_itself(grid),
    grid, grid[0], grid:transpose():gt(1), lumet.tensor(1), lumet.buffer(0), lumet.buffer(2),
    lumet.zeros(0), lumet.zeros({ 0, 0 }), lumet.zeros({ 3, 0 }), lumet.zeros({ 0, 2 ^ 47 }),
    lumet.zeros({ 1, 1, 1, 1, 1, 1, 1, 2 }), lumet.arange(200) % 2,
    lumet.tensor({ math.mininteger, math.maxinteger }, "int64"), lumet.tensor({ 2 ^ 63 }, "uint64"),
    table.unpack(NOT_OPERANDS),
  }

  it("refuses a first argument that is no tensor", function()
    for _, name in ipairs(functions()) do
      for _, wrong in ipairs(NOT_OPERANDS) do
        assert.is_false(pcall(lumet[name], wrong, 1), name .. " took " .. tostring(wrong))
      end
    end
  end)

  it("gives a readable result or its own message, whatever the arguments", function()
    math.randomseed(6)
    local function oddity()
      return ODDITIES[math.random(#ODDITIES)]
    end
    for _, name in ipairs(functions()) do
      for _ = 1, 1000 do
        local arguments = { oddity(), oddity(), oddity(), oddity() }
        local ok, result = pcall(lumet[name], table.unpack(arguments, 1, math.random(0, 4)))
        if ok and getmetatable(result) == "lumet.Tensor" and result:size() < 1e6 then
          assert(#result:flatten():totable() == result:size())
        elseif not ok then
          assert(result:find("in '" .. name .. "'", 1, true), name .. " said: " .. result)
        end
      end
    end
  end)
end)
