---Edits where moving a phrase costs one, by tercom's greedy search (Snover et al., 2006). The limits
---and the order among equals are sacrebleu's, since they decide the digits.
local core = require("lumet.core")

local LONGEST_PHRASE, FURTHEST_MOVE, BEAM, MOST_TRIES = 10, 50, 25, 1000

local huge, floor, max, min = math.huge, math.floor, math.max, math.min

---The table of edit distances, in a beam around its diagonal.
---@param guess integer[]
---@param truth integer[]
---@return table<integer, number>[] # By words of each so far, from 0.
local function distances(guess, truth)
  local slope = #guess > 0 and #truth / #guess or 1
  local beam, rows = slope / 2 > BEAM and math.ceil(slope / 2 + BEAM) or BEAM, { [0] = {} }
  for j = 0, #truth do
    rows[0][j] = j
  end
  for i, word in ipairs(guess) do
    local above, row, middle, left = rows[i - 1], {}, floor(i * slope), huge
    for j = max(0, middle - beam), i == #guess and #truth or min(#truth, middle + beam - 1) do
      local across, down =
        (above[j - 1] or huge) + (word == truth[j] and 0 or 1), (above[j] or huge) + 1
      left = left + 1
      left = down < left and down or left
      left = across < left and across or left
      row[j] = left
    end
    rows[i] = row
  end
  return rows
end

---@class lumet.Alignment
---@field distance number
---@field after integer[] For each true word, and for 0, how many guessed words go before what follows it.
---@field wrong_guess boolean[]
---@field wrong_truth boolean[]

---@param guess integer[]
---@param truth integer[]
---@return lumet.Alignment
local function align(guess, truth)
  local rows, i, j = distances(guess, truth), #guess, #truth
  local found = { distance = rows[i][j], after = { [0] = 0 }, wrong_guess = {}, wrong_truth = {} }
  while i > 0 or j > 0 do
    local above, is_wrong = rows[i - 1] or {}, guess[i] ~= truth[j]
    local is_paired = (above[j - 1] or huge) + (is_wrong and 1 or 0) == rows[i][j]
    local is_spare = not is_paired and (above[j] or huge) + 1 == rows[i][j]
    if not is_spare then
      found.after[j], found.wrong_truth[j], j = i, is_wrong or not is_paired, j - 1
    end
    if is_paired or is_spare then
      found.wrong_guess[i], i = is_wrong or not is_paired, i - 1
    end
  end
  return found
end

---@class lumet.Shift
---@field first integer
---@field length integer
---@field target integer How many words go before it. If that falls inside it, they are counted without it.
---@field words integer[]
---@field distance number
---@field is_final boolean? Whether that distance is within the beam.

---@param words integer[]
---@param first integer
---@param length integer
---@param target integer
---@return lumet.Shift
local function shift(words, first, length, target)
  local moved, before =
    {}, min(target >= first + length and target - length or target, #words - length)
  for i = 1, #words do
    local rest = i > before and i - length or i
    moved[i] =
      words[i > before and i <= before + length and first + i - before - 1 or rest >= first and rest + length or rest]
  end
  return { first = first, length = length, target = target, words = moved }
end

---The moves that put a phrase with an error where the truth has that phrase, and an error too.
---@param guess integer[]
---@param truth integer[]
---@param aligned lumet.Alignment
---@param most integer
---@return lumet.Shift[]
local function shifts_of(guess, truth, aligned, most)
  local shifts, after = {}, aligned.after
  for i = 1, #guess do
    for j = max(1, i - FURTHEST_MOVE), min(#truth, i + FURTHEST_MOVE) do
      local length, guess_errs, truth_errs = 0, false, false
      while
        length < LONGEST_PHRASE
        and guess[i + length]
        and guess[i + length] == truth[j + length]
      do
        guess_errs = guess_errs or aligned.wrong_guess[i + length]
        truth_errs = truth_errs or aligned.wrong_truth[j + length]
        length = length + 1
        if guess_errs and truth_errs and (after[j] < i or after[j] >= i + length) then
          for k = j - 1, j + length - 1 do
            if k == j - 1 or after[k] ~= after[k - 1] then
              shifts[#shifts + 1] = shift(guess, i, length, after[k])
            end
          end
          if #shifts >= most then
            return shifts
          end
        end
      end
    end
  end
  return shifts
end

---@param a lumet.Shift
---@param b lumet.Shift
---@return boolean
local function is_better(a, b)
  if a.distance ~= b.distance or a.length ~= b.length then
    return a.distance < b.distance or a.distance == b.distance and a.length > b.length
  end
  return a.first < b.first or a.first == b.first and a.target < b.target
end

---The exact distances come at once from the engine. The beam can only add to one that is large.
---@param shifts lumet.Shift[]
---@param truth integer[]
---@return lumet.Shift
local function best_of(shifts, truth)
  local rows = {}
  for i, each in ipairs(shifts) do
    rows[i] = each.words
  end
  local truths = core.tensor({ truth }):take(core.full(#rows, 0), 0)
  for i, distance in ipairs(core.tensor(rows):edit_distance(truths):totable()) do
    shifts[i].distance = distance
    shifts[i].is_final = (distance + math.abs(#truth - #rows[i])) / 2 + 2 < BEAM
  end
  while true do
    local best = shifts[1]
    for _, each in ipairs(shifts) do
      best = is_better(each, best) and each or best
    end
    if best.is_final then
      return best
    end
    best.distance, best.is_final = distances(best.words, truth)[#best.words][#truth], true
  end
end

---@param guess integer[]
---@param truth integer[]
---@return number
local function count_edits(guess, truth)
  local moves, tries = 0, 0
  while true do
    local aligned = align(guess, truth)
    local shifts = shifts_of(guess, truth, aligned, MOST_TRIES - tries)
    tries = tries + #shifts
    local best = shifts[1] and tries < MOST_TRIES and best_of(shifts, truth)
    if not best or best.distance >= aligned.distance then
      return moves + aligned.distance
    end
    moves, guess = moves + 1, best.words
  end
end

---For each row of two lists of words, the moves and other edits that make the truth of the guess.
---@param truth lumet.Lists
---@param guess lumet.Lists
---@return lumet.Tensor
return function(truth, guess)
  local true_ids, guessed_ids = truth:ids(guess)
  local truths, edits = true_ids:totable(), {}
  for row, words in ipairs(guessed_ids:totable()) do
    edits[row] = count_edits(words, truths[row])
  end
  return core.tensor(edits)
end
