---How much of what the true words say is lost in the predicted ones.
---
---Formula: `1 - (H / true words) * (H / predicted words)`, with the hits of all rows.
---Inputs: text; weights.
---Elsewhere:
---  jiwer wil
---  torchmetrics WordInfoLost
---Differences: of alignments with equally few edits it takes jiwer's, which torchmetrics does not.
local lumet = require("lumet")

---@class lumet.WordInformationLost: lumet.Metric
local WordInformationLost =
  lumet.metric({ inputs = { y_true = "text", y_pred = "text" }, better = "lower" })

function WordInformationLost:reset()
  self.edits = lumet.Sum({ axis = 0 })
end

---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function WordInformationLost:update(y_true, y_pred, weight)
  lumet.language.add_word_edits(self.edits, y_true, y_pred, weight)
end

---@return number
function WordInformationLost:result()
  return 1 - lumet.language.information_preserved(self.edits)
end

return WordInformationLost
