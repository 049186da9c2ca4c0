---The expected calibration error (ECE): how far a model's confidence is from how often it is
---right.
---
---Formula: samples go in equal bins by confidence, the last of which includes 1; each bin's gap is
---`|mean(confidence) - mean(right)|`, and counts by its weight. Confidence is the probability of
---label 1, or with class probabilities, that of the likeliest class.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  bins: how many bins.
---  norm: l1 for the mean gap, l2 for its root mean square, max for the largest.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  torchmetrics CalibrationError
---Differences: torchmetrics gives a confidence of exactly 1 a bin of its own.
local lumet = require("lumet")

local classification = lumet.classification

local CalibrationError = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options({ bins = 15, norm = "l1" }),
  better = "lower",
})

function CalibrationError:reset()
  classification.check_options(self.options, { norm = { "l1", "l2", "max" } })
  self.outcomes, self.confidence = lumet.Counts(), lumet.Counts()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalibrationError:update(y_true, y_pred, weight)
  local confidence, came_true, counted = classification.claims(y_true, y_pred, weight, self.options)
  local bin = (confidence * self.options.bins):floor():minimum(self.options.bins - 1)
  self.outcomes:add_pairs(bin, came_true, counted)
  self.confidence:add_each(
    bin,
    counted and lumet.where(counted, counted * confidence, 0) or confidence
  )
end

---@return number
function CalibrationError:result()
  local outcomes, norm = self.outcomes:value(self.options.bins, 2), self.options.norm
  local sizes = outcomes:sum(1)
  if sizes:sum() == 0 then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local gaps = ((self.confidence:value(#sizes) - outcomes:take(1, 1)):abs() / sizes):filter(sizes)
  local shares = sizes:filter(sizes) / sizes:sum()
  if norm == "max" then
    return gaps:max()
  end
  return norm == "l2" and math.sqrt((shares * gaps ^ 2):sum()) or (shares * gaps):sum()
end

return CalibrationError
