---The mean number of characters to insert, delete or change: Levenshtein's distance.
---
---Formula: `mean(insertions + deletions + substitutions)`.
---Inputs: text; weights.
---Elsewhere:
---  torchmetrics EditDistance
local lumet = require("lumet")

return lumet.metric(
  { inputs = { y_true = "text", y_pred = "text" }, better = "lower" },
  function(y_true, y_pred)
    lumet.losses.expect_both(y_true, y_pred)
    return y_true:edit_distance(y_pred)
  end
)
