---A reliability diagram: for each bin of confidence, how often the model was right.
---
---Formula: a table of each bin's mean `confidence`, the `frequency` with which that came true, and
---its `weight`. Bins include their upper edge; empty ones are left out. Confidence
---is as in calibration_error.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  bins: how many bins.
---  strategy: uniform for bins of equal width, or quantile for bins with equally many samples. That
---    keeps every sample, and takes only whole weights.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn calibration_curve
local lumet = require("lumet")

local classification = lumet.classification
local calibration = classification.calibration

local CalibrationCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options({ bins = 5, strategy = "uniform" }),
})

---@param confidence lumet.Tensor
---@param bins integer
---@return lumet.Tensor
local function bin_of(confidence, bins)
  return (lumet.arange(1, bins) * (1 / bins)):searchsorted(confidence)
end

function CalibrationCurve:reset()
  calibration.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalibrationCurve:update(y_true, y_pred, weight)
  calibration.add(self, y_true, y_pred, weight, bin_of)
end

---@return table<string, lumet.Tensor>
function CalibrationCurve:result()
  return calibration.bins(self)
end

return CalibrationCurve
