---TER, as a percentage: the edits that mend a translation, where moving a whole phrase is one edit.
---
---Formula: `sum(edits to the nearest reference) / sum(mean words of the references)`.
---Inputs: text, with one reference or a list of them in each row of y_true; weights. Letter case does not count.
---Elsewhere:
---  sacrebleu corpus_ter
---  torchmetrics TranslationEditRate
---Differences: torchmetrics gives a share.
local lumet = require("lumet")

---@class lumet.TranslationEditRate: lumet.Metric
local TranslationEditRate =
  lumet.metric({ inputs = { y_true = "references", y_pred = "text" }, better = "lower" })

function TranslationEditRate:reset()
  self.edits, self.words = lumet.Sum(), lumet.Sum()
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function TranslationEditRate:update(y_true, y_pred, weight)
  lumet.language.expect_references(y_true, y_pred, weight)
  local truths, guesses, references = lumet.language.pairs(y_true, y_pred)
  local truth = truths:lower():split()
  local edits = lumet.language.shifted_edits(truth, guesses:lower():split())
  self.edits:add(lumet.lists(edits, references):min(), weight)
  self.words:add(lumet.lists(truth:lengths(), references):mean(), weight)
end

---@return number
function TranslationEditRate:result()
  local words = self.words:value()
  return words > 0 and 100 * self.edits:value() / words
    or lumet.undefined("y_true has had no words")
end

return TranslationEditRate
