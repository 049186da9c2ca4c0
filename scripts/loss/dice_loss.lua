---One minus the soft Dice coefficient of each sample, for segmentation.
---
---Formula: `1 - (2 * sum(y * p) + smooth) / (sum(y) + sum(p) + smooth)`.
---Inputs: labels from 0 to 1, and probabilities or logits of the same shape; or class ids, and
---scores with one more axis; weights.
---Options:
---  smooth: added above and below, so that an empty mask still has a gradient.
---  from_logits: y_pred holds logits, for a sigmoid, or with class ids a softmax.
---  per_class: take the ratio for each class, then the mean.
---  pooled: take the sums over all samples together. A gradient is that of the batch's own sums.
---  axis: the class axis.
---  ignore_index: leave out the elements with this label.
---Elsewhere:
---  keras.losses Dice: dice_loss(smooth=0, pooled=true)
---Differences: a pooled result covers all batches, where Keras averages the batches' losses.
---With nothing true and nothing predicted the loss is 0, where Keras gives 1.
local lumet = require("lumet")

return lumet.losses.overlap_loss({ smooth = 1 }, function(hits, false_alarms, misses, options)
  local above = 2 * hits + options.smooth
  return above, above + false_alarms + misses
end)
