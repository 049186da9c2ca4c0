---The share of aligned words that are errors. Unlike the word error rate, it never passes 1.
---
---Formula: `(S + D + I) / (H + S + D + I)`, with the hits, substitutions, deletions and insertions of all rows.
---Inputs: text; weights.
---Elsewhere:
---  jiwer mer
---  torchmetrics MatchErrorRate
---Differences: of alignments with equally few edits it takes jiwer's, which torchmetrics does not.
local lumet = require("lumet")

---@class lumet.MatchErrorRate: lumet.Metric
local MatchErrorRate =
  lumet.metric({ inputs = { y_true = "text", y_pred = "text" }, better = "lower" })

function MatchErrorRate:reset()
  self.edits = lumet.Sum({ axis = 0 })
end

---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function MatchErrorRate:update(y_true, y_pred, weight)
  lumet.language.add_word_edits(self.edits, y_true, y_pred, weight)
end

---@return number
function MatchErrorRate:result()
  local counts = self.edits:value()
  local all = counts:sum()
  return all > 0 and (all - counts[0]) / all or lumet.undefined("neither side has had any words")
end

return MatchErrorRate
