---chrF over the whole corpus, as a percentage: the F-score of a translation's runs of 1 to 6 characters.
---
---Formula: `(1 + beta^2) * P * R / (beta^2 * P + R)`, with precision and recall each averaged over the orders.
---Each row counts with its best reference, and white space is left out.
---Inputs: text, with one reference or a list of them in each row of y_true; weights.
---Options:
---  word_order: also count runs of up to so many words; 2 gives chrF++.
---  beta: how many times more recall matters than precision.
---Elsewhere:
---  sacrebleu corpus_chrf
---  torchmetrics CHRFScore: chrf(word_order=2)
---Differences: torchmetrics gives a share, and averages the orders' F-scores.
local lumet = require("lumet")

local CHARACTER_ORDER = 6

---@class lumet.Chrf: lumet.Metric
---@field options { word_order: integer, beta: number }
local Chrf = lumet.metric({
  inputs = { y_true = "references", y_pred = "text" },
  options = { word_order = 0, beta = 2 },
  better = "higher",
})

function Chrf:reset()
  local order, beta = self.options.word_order, self.options.beta
  assert(
    order >= 0 and order <= 64 and order % 1 == 0,
    "word_order must be a whole number from 0 to 64"
  )
  assert(beta >= 0 and beta < math.huge, "beta must be 0 or more")
  self.counts = lumet.Sum({ axis = 0 })
end

---@param tokenize lumet.Tokenizer
---@param truths lumet.Text
---@param guesses lumet.Text
---@param orders integer
---@return lumet.Tensor # By pair: the matches, the true n-grams and the predicted ones; then by order.
local function count(tokenize, truths, guesses, orders)
  local truth, guess = tokenize(truths), tokenize(guesses)
  local in_truth = lumet.language.ngram_counts(truth:lengths(), orders)
  local in_guess = lumet.language.ngram_counts(guess:lengths(), orders) * in_truth:gt(0)
  return lumet.stack({ guess:ngram_overlap(truth, orders), in_truth, in_guess }, 1)
end

---@param counts lumet.Tensor
---@return lumet.Tensor
function Chrf:scores(counts)
  local matches, in_truth, in_guess = counts:take(0, 1), counts:take(1, 1), counts:take(2, 1)
  local has_both, factor = in_guess:gt(0), self.options.beta ^ 2
  local precision = lumet.where(has_both, matches / in_guess, 0):sum(1) / has_both:sum(1)
  local recall = lumet.where(has_both, matches / in_truth, 0):sum(1) / has_both:sum(1)
  local score = (1 + factor) * precision * recall / (factor * precision + recall)
  return lumet.where(matches:any(1), 100 * score, 0)
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function Chrf:update(y_true, y_pred, weight)
  local language, word_order = lumet.language, self.options.word_order
  language.expect_references(y_true, y_pred, weight)
  local truths, guesses, references = language.pairs(y_true, y_pred)
  local counts = count(language.tokenizers.char, truths, guesses, CHARACTER_ORDER)
  if word_order > 0 then
    counts =
      lumet.concat({ counts, count(language.tokenizers.chrf, truths, guesses, word_order) }, 2)
  end
  counts = #truths > #y_pred and counts:take(language.best(self:scores(counts), references), 0)
    or counts
  self.counts:add(counts:reshape(#counts, -1), weight)
end

---@return number
function Chrf:result()
  return self:scores(self.counts:value():reshape(1, 3, -1))[0]
end

return Chrf
