---A reliability diagram: for each bin of confidence, how often the model was right.
---
---Formula: a table of each bin's mean `confidence`, the `frequency` with which that came true, and
---its `weight`. Bins are equal and include their upper edge; empty ones are left out. Confidence
---is as in calibration_error.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  bins: how many bins.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn calibration_curve
---Differences: There is no `strategy="quantile"`, which would need every score kept.
local lumet = require("lumet")

local classification = lumet.classification

local CalibrationCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options({ bins = 5 }),
})

function CalibrationCurve:reset()
  classification.check_options(self.options)
  self.outcomes, self.confidence = lumet.Counts(), lumet.Counts()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalibrationCurve:update(y_true, y_pred, weight)
  local confidence, came_true, counted = classification.claims(y_true, y_pred, weight, self.options)
  local bin = (lumet.arange(1, self.options.bins) * (1 / self.options.bins)):searchsorted(
    confidence
  )
  self.outcomes:add_pairs(bin, came_true, counted)
  self.confidence:add_each(
    bin,
    counted and lumet.where(counted, counted * confidence, 0) or confidence
  )
end

---@return table<string, lumet.Tensor>
function CalibrationCurve:result()
  local outcomes = self.outcomes:value(self.options.bins, 2)
  local sizes = outcomes:sum(1)
  return {
    confidence = (self.confidence:value(#sizes) / sizes):filter(sizes),
    frequency = (outcomes:take(1, 1) / sizes):filter(sizes),
    weight = sizes:filter(sizes),
  }
end

return CalibrationCurve
