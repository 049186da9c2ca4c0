---Edits of characters needed to mend a transcript, for each true character.
---
---Formula: `sum(insertions + deletions + substitutions) / sum(true characters)`.
---Inputs: text; weights. White space counts, except at the ends.
---Elsewhere:
---  jiwer cer
---  torchmetrics CharErrorRate
---Differences: torchmetrics counts white space at the ends too.
local lumet = require("lumet")

---@class lumet.CharacterErrorRate: lumet.Metric
local CharacterErrorRate =
  lumet.metric({ inputs = { y_true = "text", y_pred = "text" }, better = "lower" })

function CharacterErrorRate:reset()
  self.edits, self.characters = lumet.Sum(), lumet.Sum()
end

---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function CharacterErrorRate:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local truth = y_true:strip():code_points()
  self.edits:add(truth:edit_distance(y_pred:strip():code_points()), weight)
  self.characters:add(truth:lengths(), weight)
end

---@return number
function CharacterErrorRate:result()
  local characters = self.characters:value()
  return characters > 0 and self.edits:value() / characters
    or lumet.undefined("y_true has had no characters")
end

return CharacterErrorRate
