---ROUGE: how far a summary and its references share words, pairs of words, and words in order.
---
---Formula: the mean over rows of each F-measure, with the reference that is best for it: `rouge1` and `rouge2` of n-grams,
---`rougeL` of the longest common subsequence, and `rougeLsum` of those between sentences, which newlines end.
---Inputs: text, with one reference or a list of them in each row of y_true; weights. Words are runs of a to z and digits.
---Options:
---  stem: compare words of over three letters by their stems.
---Elsewhere:
---  rouge-score RougeScorer
---  torchmetrics ROUGEScore
---Differences: a reference in another script has no words but its numbers. It scores as in those, with a warning; if most rows are such, the result is NaN.
local lumet = require("lumet")

local KEYS = { "rouge1", "rouge2", "rougeL", "rougeLsum" }
local UNREAD =
  "in %.3g%% of the rows, y_true has letters but none from a to z, which are all that ROUGE reads; use chrf"

---@class lumet.Rouge: lumet.Metric
---@field options { stem: boolean }
local Rouge = lumet.metric({
  inputs = { y_true = "references", y_pred = "text" },
  options = { stem = false },
  better = "higher",
})

function Rouge:reset()
  for _, key in ipairs(KEYS) do
    self[key] = lumet.Mean()
  end
  self.unread = lumet.Mean()
end

---@param text lumet.Text
---@return lumet.Lists # Each row's sentences, and their words.
function Rouge:sentences(text)
  local words = lumet.language.tokenizers.rouge(text:split("\n") --[[@as any]])
  return self.options.stem
      and words:map(function(word)
        return #word > 3 and lumet.language.stem(word) or word
      end)
    or words
end

---@param lists lumet.Lists
---@return lumet.Lists # The same lists, of each item's place among all of them.
local function places_in(lists)
  return lumet.lists(lumet.arange(lists:lengths():sum()), lists:lengths())
end

---The true words that are in the longest subsequence that their sentence shares with some predicted one.
---@param truth lumet.Lists
---@param guess lumet.Lists
---@return lumet.Lists
local function words_in_order(truth, guess)
  local true_sentences, partners =
    lumet.lists(truth:values()), places_in(guess):take(truth:row_ids())
  local own = partners:row_ids()
  local marks =
    true_sentences:take(own):lcs_mask(lumet.lists(guess:values()):take(partners:values()))
  local words = truth:flatten()
  local uses =
    places_in(true_sentences):take(own):values():bincount(marks:values(), #words:values())
  return words:filter(lumet.lists(uses, words:lengths()))
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function Rouge:update(y_true, y_pred, weight)
  local language = lumet.language
  language.expect_references(y_true, y_pred, weight)
  local truths, guesses, references = language.pairs(y_true, y_pred)
  local true_sentences, guessed_sentences = self:sentences(truths):ids(self:sentences(guesses))
  local truth, guess = true_sentences:flatten(), guessed_sentences:flatten()
  local true_words, guessed_words = truth:lengths(), guess:lengths()
  local is_unread = truths:matches("[A-Za-z]"):logical_not()
  is_unread = is_unread:any() == 1 and is_unread:logical_and(truths:matches([[\p{L}]])) or is_unread
  self.unread:add(lumet.lists(is_unread, references):all(), weight)
  local shared, in_order = guess:ngram_overlap(truth, 2), truth:lcs_length(guess)
  local rows = (true_sentences:lengths() + guessed_sentences:lengths()):gt(2):nonzero()
  local by_sentence = in_order
  if #rows > 0 then -- with one sentence on each side, rougeLsum is rougeL
    local hits =
      words_in_order(true_sentences:take(rows), guessed_sentences:take(rows)):ngram_overlap(
        guess:take(rows)
      )
    by_sentence = in_order + (hits:flatten() - in_order:take(rows)):segment_sum(rows, #truth)
  end
  for i, hits in ipairs({ shared:take(0, 1), shared:take(1, 1), in_order, by_sentence }) do
    local less = i == 2 and 1 or 0
    local scores = language.f_measure(hits, true_words - less, guessed_words - less)
    self[KEYS[i]]:add(#truths > #y_pred and lumet.lists(scores, references):max() or scores, weight)
  end
end

---@return table<string, number>
function Rouge:result()
  local means, unread = {}, self.unread:value()
  local undefined = unread > 0.5 and lumet.undefined(UNREAD:format(100 * unread))
  if unread > 0 and not undefined then
    lumet.warn(UNREAD:format(100 * unread))
  end
  for _, key in ipairs(KEYS) do
    means[key] = undefined or self[key]:value()
  end
  return means
end

return Rouge
