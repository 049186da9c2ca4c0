local lumet = require("lumet")
local support = require("tests.lua.support")

local function by_the_whole_table(a, b)
  local above = {}
  for i = 0, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a[i] == b[j] and 0 or 1
      row[j] = i == 0 and j or math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change)
    end
    above = row
  end
  return above[#b]
end

describe("edit_distance", function()
  it("agrees with the whole table, at lengths around a word's", function()
    local lengths, seed = { 0, 1, 2, 7, 63, 64, 65, 128, 150 }, 0
    for _, a_length in ipairs(lengths) do
      for _, b_length in ipairs(lengths) do
        for _, kinds in ipairs({ 1, 2, 5, 300 }) do
          seed = seed + 2
          local a = (lumet.random(a_length, seed) * kinds):floor()
          local b = (lumet.random(b_length, seed + 1) * kinds):floor()
          assert.are.equal(by_the_whole_table(a:totable(), b:totable()), a:edit_distance(b))
        end
      end
    end
  end)

  it("skips what the masks leave out, row by row", function()
    local a = (lumet.random({ 6, 90 }, 1) * 4):astype("int32")
    local b = (lumet.random({ 110, 6 }, 2) * 4):astype("uint8"):transpose()
    local distances = a:edit_distance(b, a:ne(0), b:ne(3))
    for i, row in a:rows() do
      local kept, other = row:filter(row:ne(0)), b[i]:filter(b[i]:ne(3))
      assert.are.equal(by_the_whole_table(kept:totable(), other:totable()), distances[i])
    end
    assert.are.same({ 2, 3 }, { a:reshape(2, 3, 90):edit_distance(b:reshape(2, 3, 110)):shape() })
  end)

  it("compares values, whatever their dtypes", function()
    local floats = lumet.tensor({ 0, 1, 2.5, -3 }, "float32") * -1
    assert.are.equal(1, floats:edit_distance(lumet.tensor({ 0, -1, -2, 3 }, "int8")))
  end)

  it("refuses shapes that do not match, and lengths that would never finish", function()
    local long = lumet.zeros(2 ^ 21)
    for message, arguments in pairs({
      ["(2, 1) and (1, 1)"] = { { { 1 }, { 2 } }, { { 1 } } },
      ["(2) and ()"] = { { 1, 2 }, 1 },
      ["a mask of shape (1)"] = { { 1, 2 }, { 1, 2 }, { 1 } },
      ["split the sequences"] = { long, long },
    }) do
      support.assert_fails(function()
        lumet.edit_distance(arguments[1], arguments[2], arguments[3])
      end, message)
    end
  end)
end)
