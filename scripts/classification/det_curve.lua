---The detection error trade-off: the false positive and false negative rates at each threshold.
---
---Formula: a table of `fpr`, `fnr` and ascending `thresholds`, from the last that misses no
---positive to the first that lets in no negative.
---Inputs: labels 0 and 1 with one score of any size; class probabilities need `pos_label`. Takes
---weights.
---Options:
---  pos_label: the one class to score against the rest; one score a sample is taken to be for it.
---  bins: keep a histogram of this many equal bins of probability, in place of every score.
---  task: binary, multiclass or multilabel, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn det_curve
---Differences: No point between those is dropped. With only one class in y_true, the result is
---NaN.
local lumet = require("lumet")

local curves = lumet.classification.curves

local DetCurve = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = curves.options(),
})

function DetCurve:reset()
  curves.reset(self)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function DetCurve:update(y_true, y_pred, weight)
  curves.add(self, y_true, y_pred, weight)
end

---@return number|table
function DetCurve:result()
  local positives, negatives = curves.split(self)
  if positives.total == 0 or negatives.total == 0 then
    return curves.undefined(positives, negatives)
  end
  local points = curves.points(positives, negatives, self.options)
  local start, stop = points.fp:eq(0):sum() - 1, points.fn:gt(0):sum() + 1
  return {
    fpr = points.fp:slice(0, start, stop):flip() / negatives.total,
    fnr = points.fn:slice(0, start, stop):flip() / positives.total,
    thresholds = points.thresholds:slice(0, start, stop):flip(),
  }
end

return DetCurve
