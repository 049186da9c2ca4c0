---One minus the word information lost.
---
---Formula: `(H / true words) * (H / predicted words)`, with the hits of all rows.
---Inputs: text; weights.
---Elsewhere:
---  jiwer wip
---  torchmetrics WordInfoPreserved
---Differences: of alignments with equally few edits it takes jiwer's, which torchmetrics does not.
local lumet = require("lumet")

---@class lumet.WordInformationPreserved: lumet.Metric
local WordInformationPreserved =
  lumet.metric({ inputs = { y_true = "text", y_pred = "text" }, better = "higher" })

function WordInformationPreserved:reset()
  self.edits = lumet.Sum({ axis = 0 })
end

---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function WordInformationPreserved:update(y_true, y_pred, weight)
  lumet.language.add_word_edits(self.edits, y_true, y_pred, weight)
end

---@return number
function WordInformationPreserved:result()
  return lumet.language.information_preserved(self.edits)
end

return WordInformationPreserved
