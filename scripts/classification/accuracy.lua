---The share of samples whose predicted class is the true one.
---With `task=multilabel`, a sample counts only if all its labels are right.
local lumet = require("lumet")

---@class lumet.Accuracy: lumet.Metric
---@field options lumet.ClassificationOptions
local Accuracy = lumet.metric({ options = lumet.classification.options(), better = "higher" })

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor correct
---@return lumet.Tensor? kept
function Accuracy:update(y_true, y_pred, weight)
  local labels, predicted, kept = lumet.classification.decide(y_true, y_pred, weight, self.options)
  local correct = predicted:eq(labels)
  if self.options.task ~= "multilabel" or correct:ndim() == 1 then
    return correct, kept
  elseif kept then
    return correct:logical_or(kept:logical_not()):all(-1), kept:any(-1)
  end
  return correct:all(-1)
end

return Accuracy
