---The expected calibration error (ECE): how far a model's confidence is from how often it is
---right.
---
---Formula: samples go in bins by confidence, the last of which includes 1; each bin's gap is
---`|mean(confidence) - mean(right)|`, and counts by its weight. Confidence is the probability of
---label 1, or with class probabilities, that of the likeliest class.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  bins: how many bins.
---  strategy: uniform for bins of equal width, or quantile for bins with equally many samples. That
---    keeps every sample, and takes only whole weights.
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
local calibration = classification.calibration

local CalibrationError = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = classification.score_options({ bins = 15, strategy = "uniform", norm = "l1" }),
  better = "lower",
})

---@param confidence lumet.Tensor
---@param bins integer
---@return lumet.Tensor
local function bin_of(confidence, bins)
  return (confidence * bins):floor():minimum(bins - 1)
end

function CalibrationError:reset()
  calibration.reset(self, { norm = { "l1", "l2", "max" } })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CalibrationError:update(y_true, y_pred, weight)
  calibration.add(self, y_true, y_pred, weight, bin_of)
end

---@return number
function CalibrationError:result()
  local bins, norm = calibration.bins(self), self.options.norm
  if #bins.weight == 0 then
    return lumet.undefined(classification.NOTHING_COUNTED)
  end
  local gaps, shares = (bins.confidence - bins.frequency):abs(), bins.weight / bins.weight:sum()
  if norm == "max" then
    return gaps:max()
  end
  return norm == "l2" and math.sqrt((shares * gaps ^ 2):sum()) or (shares * gaps):sum()
end

return CalibrationError
