-- The primitives of text, against loops over seeded random columns.
local lumet = require("lumet")
local support = require("tests.lua.support")

-- Each character with its lower case and its number. "\226\128\131" is an em space.
local LETTERS = {
  { "a", "a", 97 },
  { "B", "b", 66 },
  { "7", "7", 55 },
  { ",", ",", 44 },
  { "É", "é", 0xc9 },
  { "Ж", "ж", 0x416 },
  { "中", "中", 0x4e2d },
  { "ก", "ก", 0xe01 },
  { "🙂", "🙂", 0x1f642 },
  { "Ⱥ", "ⱥ", 0x23a }, -- its lower case takes more bytes
  { " ", " ", 32, is_space = true },
  { "\t", "\t", 9, is_space = true },
  { "\194\160", "\194\160", 0xa0, is_space = true },
  { "\226\128\131", "\226\128\131", 0x2003, is_space = true },
}

local function map(list, change)
  local changed = {}
  for i, item in ipairs(list) do
    changed[i] = change(item)
  end
  return changed
end

local function spell(row, part)
  return table.concat(map(row, function(letter)
    return letter[part or 1]
  end))
end

local function runs(row, is_gap, keeps_empty)
  local found, run = {}, {}
  for i = 1, #row + 1 do
    if row[i] and not is_gap(row[i]) then
      run[#run + 1] = row[i]
    elseif run[1] or keeps_empty then
      found[#found + 1], run = spell(run), {}
    end
  end
  return found
end

-- Enough bytes for several threads.
local ROWS, draws = {}, lumet.random(9000 * 20, 3):totable()
for row = 1, 9000 do
  ROWS[row] = {}
  for i = 1, math.floor(draws[row * 20] ^ 2 * 20) do
    ROWS[row][i] = LETTERS[math.floor(draws[row * 20 - i] * #LETTERS) + 1]
  end
end
local text = lumet.text(map(ROWS, spell))

local function assert_rows(found, of_row)
  found = found:totable()
  assert.are.equal(#ROWS, #found)
  for i, row in ipairs(ROWS) do
    local expected, own = of_row(row), found[i]
    if type(expected) == "table" then
      expected, own = #expected .. table.concat(expected, "|"), #own .. table.concat(own, "|")
    end
    if expected ~= own then
      error(("row %d, '%s': %s is not %s"):format(i, spell(row), own, expected))
    end
  end
end

local function is_space(letter)
  return letter.is_space
end

describe("text", function()
  it("is a Lua list of strings", function()
    local words = lumet.text({ "b", "a" })
    table.sort(words)
    assert.are.same({ "table", 2, "a b" }, { type(words), #words, table.concat(words, " ") })
    assert.are.same({ 1, 0 }, words:eq("a"):totable())
  end)

  it("has lengths, numbers and pieces by character", function()
    assert_rows(text:lengths(), function(row)
      return #row
    end)
    for part, found in pairs({ text:split(""), [3] = text:code_points() }) do
      assert_rows(found, function(row)
        return map(row, function(letter)
          return letter[part]
        end)
      end)
    end
  end)

  it("goes to lower case as Python's does", function()
    for _, lowered in ipairs({ text:lower(), text:casefold() }) do
      assert_rows(lowered, function(row)
        return spell(row, 2)
      end)
    end
    assert.are.same(
      { "οδος σ σα", "ας'", "α'σα", "i̇", "straße" },
      lumet.text({ "ΟΔΟΣ Σ ΣΑ", "ΑΣ'", "Α'ΣΑ", "İ", "STRAßE" }):lower():totable()
    )
    assert.are.equal("strasse", lumet.text({ "STRAßE" }):casefold()[1])
  end)

  it("takes each normal form", function()
    local given = lumet.text({ "e\204\129 ﬁ é", "" })
    for form, expected in pairs({
      NFC = "é ﬁ é",
      NFD = "e\204\129 ﬁ e\204\129",
      NFKC = "é fi é",
      NFKD = "e\204\129 fi e\204\129",
    }) do
      assert.are.same({ expected, "" }, given:normalize(form):totable())
    end
  end)

  it("splits and strips at any white space", function()
    assert_rows(text:split(), function(row)
      return runs(row, is_space)
    end)
    assert_rows(text:split():join(""), function(row)
      return table.concat(runs(row, is_space))
    end)
    assert_rows(text:strip(), function(row)
      local first, last = 1, #row
      while row[first] and row[first].is_space do
        first = first + 1
      end
      while last >= first and row[last].is_space do
        last = last - 1
      end
      return spell({ (table.unpack or rawget(_G, "unpack"))(row, first, last) })
    end)
  end)

  it("is searched with patterns", function()
    assert_rows(text:split(","), function(row)
      return runs(row, function(letter)
        return letter[1] == ","
      end, true)
    end)
    assert_rows(text:find_all([[\p{Lu}+]]), function(row)
      return runs(row, function(letter)
        return letter[1] == letter[2]
      end)
    end)
    assert_rows(text:matches("中7"), function(row)
      return spell(row):find("中7", 1, true) and 1 or 0
    end)
    assert_rows(text:replace("(a)(B)?", "$2$$$1", "Ж", ""), function(row)
      return (spell(row):gsub("a(B?)", "%1$a"):gsub("Ж", ""))
    end)
  end)

  it("matches nothing between characters, as Python does", function()
    assert.are.same({ "-é--b-" }, lumet.text({ "éxb" }):replace("x*", "-"):totable())
  end)

  it("numbers equal texts alike", function()
    local words, count, known = text:split(), 0, {}
    local function id_of(word)
      if not known[word] then
        known[word], count = count, count + 1
      end
      return known[word]
    end
    local ids, other, distinct = words:ids(lumet.text({ "a", "new" }))
    assert_rows(ids, function(row)
      return map(runs(row, is_space), id_of)
    end)
    assert.are.same({ known.a, count }, other:totable())
    assert.are.same({ count + 1, "new" }, { #distinct, distinct[count + 1] })
  end)

  it("compares, chooses and maps", function()
    local pets, calls = lumet.text({ "cat", "", "dog", "cat" }), 0
    assert.are.same({ 1, 1, 0, 1 }, pets:isin({ "cat", "", "eel" }):totable())
    assert.are.same({ 0, 1, 0, 1 }, pets:ne({ "cat", "x", "dog", "dog" }):totable())
    assert.are.same({ "cat", "dog" }, pets:take({ -1, 2 }):totable())
    assert.are.same({ "dog" }, pets:filter(pets:eq("dog")):totable())
    local upper = pets:map(function(pet)
      calls = calls + 1
      return pet:upper()
    end)
    assert.are.same({ 3, { "CAT", "", "DOG", "CAT" } }, { calls, upper:totable() })
    assert.are.same({ 3, 0, 3, 3 }, pets:map(string.len):totable())
  end)

  it("takes no rows", function()
    assert.are.same({}, lumet.text({}):lower():split():join():lengths():totable())
  end)

  it("says what is wrong with a pattern or a text", function()
    local function refused(method, a, b, ...)
      support.assert_fails(function()
        return text[method](lumet.text({ "ok", ("a"):rep(40) .. "!b" }), a, b)
      end, ...)
    end
    refused("split", "(a", nil, "after '(a'", "parenthesis")
    refused("split", "%s+", nil, "not Lua's", [[\s]])
    refused("split", ".", nil, "write [.]")
    refused("replace", "(a)", "%1", "$1")
    refused("replace", "a", "$1", "no group $1")
    refused("matches", "(?:a|aa|a+)+b", nil, "row 1", "too many ways")
    support.assert_fails(function()
      return lumet.text({ "a", "\255" }):lower()
    end, "row 1", "not UTF-8")
  end)
end)
