---Edits of words needed to mend a transcript, for each true word.
---
---Formula: `sum(insertions + deletions + substitutions) / sum(true words)`.
---Inputs: text; weights. Letter case and punctuation count.
---Elsewhere:
---  jiwer wer
---  torchmetrics WordErrorRate
---Differences: as in jiwer, a single tab or no-break space does not part two words.
local lumet = require("lumet")

---@class lumet.WordErrorRate: lumet.Metric
local WordErrorRate =
  lumet.metric({ inputs = { y_true = "text", y_pred = "text" }, better = "lower" })

function WordErrorRate:reset()
  self.edits, self.words = lumet.Sum(), lumet.Sum()
end

---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function WordErrorRate:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local tokenize = lumet.language.tokenizers.jiwer
  local truth = tokenize(y_true)
  self.edits:add(truth:edit_distance(tokenize(y_pred)), weight)
  self.words:add(truth:lengths(), weight)
end

---@return number
function WordErrorRate:result()
  local words = self.words:value()
  return words > 0 and self.edits:value() / words or lumet.undefined("y_true has had no words")
end

return WordErrorRate
