-- Comparisons of rows, against the textbook tables on seeded random sequences.
local lumet = require("lumet")
local support = require("tests.lua.support")

local WORDS = { "a", "é", "中文", "", "eight ch", "a long word", "a long wore" }

local function random_rows(seed, lengths)
  local rows, draws, at = {}, lumet.random(4000, seed):totable(), 0
  for row, length in ipairs(lengths) do
    rows[row] = {}
    for i = 1, length do
      at = at + 1
      rows[row][i] = WORDS[math.floor(draws[at] * (2 + row % 6)) + 1]
    end
  end
  return rows
end

local A = random_rows(1, { 0, 0, 5, 1, 3, 8, 63, 64, 65, 130, 200, 17, 129 })
local B = random_rows(2, { 0, 4, 0, 1, 9, 8, 70, 64, 20, 128, 150, 140, 3 })
local C = random_rows(3, { 2, 0, 3, 2, 3, 7, 30, 90, 60, 100, 10, 14, 50 })

local function table_of(a, b, edge, cell)
  local rows = {}
  for i = 0, #a do
    rows[i] = {}
    for j = 0, #b do
      rows[i][j] = i * j == 0 and edge * (i + j)
        or cell(a[i] == b[j], rows[i - 1][j - 1], rows[i - 1][j], rows[i][j - 1])
    end
  end
  return rows[#a][#b]
end

local function edit_distance(a, b)
  return table_of(a, b, 1, function(same, diagonal, up, left)
    return math.min(diagonal + (same and 0 or 1), up + 1, left + 1)
  end)
end

local function lcs_length(a, b)
  return table_of(a, b, 0, function(same, diagonal, up, left)
    return same and diagonal + 1 or math.max(up, left)
  end)
end

local function ngrams(row, n)
  local counts = {}
  for i = 1, #row - n + 1 do
    local gram = table.concat(row, "|", i, i + n - 1)
    counts[gram] = (counts[gram] or 0) + 1
  end
  return counts
end

local function overlap(a, others, n)
  local total = 0
  for gram, count in pairs(ngrams(a, n)) do
    local most = 0
    for _, other in ipairs(others) do
      most = math.max(most, ngrams(other, n)[gram] or 0)
    end
    total = total + math.min(count, most)
  end
  return total
end

local texts = { lumet.lists(A), lumet.lists(B), lumet.lists(C) }
local ids = { texts[1]:ids(texts[2], texts[3]) }
local FORMS = {
  text = texts,
  int64 = ids,
  int32 = { ids[1]:astype("int32"), ids[2]:astype("int32"), ids[3]:astype("int32") },
  floats = { ids[1] * -0.5, (ids[2] * -0.5 + 0):astype("float32"), ids[3] * -0.5 + 0 },
}

for form, given in pairs(FORMS) do
  local a, b = given[1], given[2]
  describe("sequences of " .. form, function()
    it("have an edit distance, and edits that add up to it", function()
      local distances, counts = a:edit_distance(b):totable(), a:edit_counts(b):totable()
      for row, own in ipairs(counts) do
        local expected = edit_distance(A[row], B[row])
        assert.are.same({ expected, expected, #A[row], #B[row] }, {
          distances[row],
          own[2] + own[3] + own[4],
          own[1] + own[2] + own[3],
          own[1] + own[2] + own[4],
        })
      end
    end)

    it("have a longest common subsequence", function()
      local lengths, kept = a:lcs_length(b):totable(), texts[1]:filter(a:lcs_mask(b)):totable()
      for row, own in ipairs(kept) do
        local expected = lcs_length(A[row], B[row])
        assert.are.same(
          { expected, expected, expected },
          { lengths[row], #own, lcs_length(own, B[row]) }
        )
      end
    end)

    it("share n-grams with one sequence, or with several", function()
      local pairs_of_rows = lumet.arange(2 * #A):reshape(2, -1):transpose():flatten()
      local others = lumet.List()
      others:add(b)
      others:add(given[3])
      local both = lumet.lists(others:value():take(pairs_of_rows), lumet.full(#A, 2))
      local with_one, with_both = a:ngram_overlap(b, 5), a:ngram_overlap(both, 3)
      for row = 1, #A do
        for n = 1, 5 do
          assert.are.equal(overlap(A[row], { B[row] }, n), with_one[row - 1][n - 1])
        end
        for n = 1, 3 do
          assert.are.equal(overlap(A[row], { B[row], C[row] }, n), with_both[row - 1][n - 1])
        end
      end
    end)
  end)
end

describe("sequences", function()
  it("give the same on many threads' worth of rows", function()
    local rows = lumet.arange(40 * #A) % #A
    local a, b = texts[1]:take(rows), texts[2]:take(rows)
    for _, method in ipairs({ "edit_counts", "lcs_length", "ngram_overlap" }) do
      assert.are.equal(1, a[method](a, b):eq(a[method](texts[1], texts[2]):take(rows, 0)):all())
    end
  end)

  it("of text are its characters", function()
    assert.are.same(
      { 3, 1 },
      lumet.text({ "kitten", "中" }):edit_distance({ "sitting", "" }):totable()
    )
  end)

  it("must be of one kind, with as many rows", function()
    for other, message in pairs({
      [ids[2]] = "the other's are numbers",
      [texts[2]:take({ 0 })] = "13 rows, and the other 1",
      [texts[2]:join()] = "split both",
    }) do
      support.assert_fails(function()
        return texts[1]:edit_distance(other)
      end, message)
    end
  end)
end)

describe("match_greedily", function()
  it("takes each pair in turn whose two are free", function()
    local left, right = (lumet.random(60, 1) * 12):floor(), (lumet.random(60, 2) * 9):floor()
    local allowed = lumet.random({ 60, 3 }, 3):lt(0.6)
    local taken = left:match_greedily(right, allowed)
    for column = 0, 2 do
      local lefts, rights = {}, {}
      for pair = 0, 59 do
        local takes = allowed[pair][column] == 1
          and not lefts[left[pair]]
          and not rights[right[pair]]
        lefts[left[pair]], rights[right[pair]] =
          lefts[left[pair]] or takes, rights[right[pair]] or takes
        assert.are.equal(takes and 1 or 0, taken[pair][column])
      end
    end
    assert.are.same({ 1, 0, 1 }, lumet.match_greedily({ 0, 0, 1 }, { 0, 1, 1 }):totable())
  end)
end)
