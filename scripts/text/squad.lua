---Exact match and F1 of short answers, as percentages, by the rules of SQuAD 2.0.
---
---Formula: each row's best score against its answers, with letter case, ASCII punctuation and articles left out.
---Inputs: text, with one answer or a list of them in each row of y_true; weights. A question that has no answer
---has an empty list or text, and an empty prediction is right for it.
---Elsewhere:
---  torchmetrics SQuAD
local lumet = require("lumet")

---@class lumet.Squad: lumet.Metric
local Squad =
  lumet.metric({ inputs = { y_true = "references", y_pred = "text" }, better = "higher" })

function Squad:reset()
  self.exact_match, self.f1 = lumet.Mean(), lumet.Mean()
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function Squad:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local language = lumet.language
  local truths, guesses, answers = language.pairs(y_true, y_pred)
  local truth, guess = language.tokenizers.squad(truths), language.tokenizers.squad(guesses)
  local exact = truth:edit_distance(guess):eq(0)
  local f1 =
    language.f_measure(guess:ngram_overlap(truth):flatten(), truth:lengths(), guess:lengths())
  local has_words = lumet.lists(truth:lengths():gt(0), answers)
  local counts = has_words:ge(has_words:any()) -- an empty answer counts only if all are
  self.exact_match:add(100 * (lumet.lists(exact, answers) * counts):max(), weight)
  self.f1:add(100 * (lumet.lists(f1:maximum(exact), answers) * counts):max(), weight)
end

---@return { exact_match: number, f1: number }
function Squad:result()
  return { exact_match = self.exact_match:value(), f1 = self.f1:value() }
end

return Squad
