---A Dice loss that prices false positives and false negatives apart.
---
---Formula: with soft counts for each sample,
---`1 - (tp + smooth) / (tp + alpha * fp + beta * fn + smooth)`.
---Inputs: labels from 0 to 1, and probabilities or logits of the same shape; or class ids, and
---scores with one more axis; weights.
---Options:
---  alpha: the price of a false positive. With alpha and beta 1, this is the Jaccard loss.
---  beta: the price of a false negative.
---  smooth: added above and below, so that an empty mask still has a gradient.
---  from_logits: y_pred holds logits, for a sigmoid, or with class ids a softmax.
---  per_class: take the ratio for each class, then the mean.
---  pooled: take the sums over all samples together. A gradient is that of the batch's own sums.
---  axis: the class axis.
---  ignore_index: leave out the elements with this label.
---Elsewhere:
---  keras.losses Tversky: tversky_loss(smooth=0, pooled=true)
---Differences: Keras puts alpha on the false negatives and beta on the false positives, and averages
---the batches' losses. With nothing true and nothing predicted the loss is 0, where Keras gives 1.
local lumet = require("lumet")

local DEFAULTS = { alpha = 0.5, beta = 0.5, smooth = 1 }

return lumet.losses.overlap_loss(DEFAULTS, function(hits, false_alarms, misses, options)
  local above = hits + options.smooth
  return above, above + options.alpha * false_alarms + options.beta * misses
end)
