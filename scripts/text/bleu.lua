---BLEU over the whole corpus, as a percentage: how many of a translation's phrases its references have.
---
---Formula: the geometric mean of the precisions of 1- to 4-grams, times `exp(1 - r / c)` if the `c` predicted tokens are
---fewer than the `r` of each row's nearest reference in length.
---Inputs: text, with one reference or a list of them in each row of y_true; weights.
---Options:
---  tokenize: "13a", intl, zh for Chinese, char, or none to split at white space.
---  lowercase: ignore letter case.
---  smooth: what an order with no match counts as: exp, floor, "add-k" or none.
---Elsewhere:
---  sacrebleu corpus_bleu
---  torchmetrics SacreBLEUScore
---  torchmetrics BLEUScore: bleu(tokenize=none, smooth=none)
---Differences: torchmetrics gives a share, and does not smooth by default.
local lumet = require("lumet")

local ORDERS = 4

---@class lumet.Bleu: lumet.Metric
---@field options { tokenize: string, lowercase: boolean, smooth: string }
local Bleu = lumet.metric({
  inputs = { y_true = "references", y_pred = "text" },
  options = { tokenize = "13a", lowercase = false, smooth = "exp" },
  better = "higher",
})

function Bleu:reset()
  lumet.expect_choice(self.options, "tokenize", { "13a", "intl", "zh", "char", "none" })
  lumet.expect_choice(self.options, "smooth", { "exp", "floor", "add-k", "none" })
  self.matches, self.ngrams = lumet.Sum({ axis = 0 }), lumet.Sum({ axis = 0 })
  self.true_tokens, self.lightest = lumet.Sum(), lumet.Min()
end

---@param text lumet.Text
---@return lumet.Lists
function Bleu:tokens(text)
  return lumet.language.tokenizers[self.options.tokenize](
    self.options.lowercase and text:lower() or text
  )
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function Bleu:update(y_true, y_pred, weight)
  lumet.language.expect_references(y_true, y_pred, weight)
  local truth, guess, counts =
    self:tokens(lumet.language.all_of(y_true)), self:tokens(y_pred), y_true:lengths()
  self.matches:add(guess:ngram_overlap(lumet.lists(truth, counts), ORDERS), weight)
  self.ngrams:add(lumet.language.ngram_counts(guess:lengths(), ORDERS), weight)
  self.lightest:add(weight or lumet.ones(#y_pred), weight)
  local gaps = lumet.lists(truth:lengths(), counts) - guess:lengths()
  local nearest = (gaps + 0.25):abs():min() -- of two as near, the shorter
  self.true_tokens:add(
    guess:lengths() + lumet.where((nearest % 1):lt(0.5), nearest, -nearest) - 0.25,
    weight
  )
end

---@return number
function Bleu:result()
  local matches, ngrams, smooth = self.matches:value(), self.ngrams:value(), self.options.smooth
  if matches[0] == 0 then
    return 0
  end
  -- Smoothing adds parts of one match, which must not outweigh the rows' own.
  local product, halvings, one = 1, 0, math.min(1, self.lightest:value())
  for n = 0, ORDERS - 1 do
    local added = smooth == "add-k" and n > 0 and one or 0
    local found, all = matches[n] + added, ngrams[n] + added
    if found == 0 then
      halvings = halvings + 1
      found = one * (smooth == "exp" and 0.5 ^ halvings or smooth == "floor" and 0.1 or 0)
    end
    product = product * (all > 0 and found / all or 0)
  end
  return 100
    * product ^ (1 / ORDERS)
    * math.exp(math.min(0, 1 - self.true_tokens:value() / ngrams[0]))
end

return Bleu
