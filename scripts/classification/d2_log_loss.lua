---The share of the log loss that a model saves over always predicting the class frequencies:
---McFadden's pseudo R2.
---
---Formula: `1 - log_loss(model) / log_loss(frequencies)`. A probability is taken to be at least
---2^-52, or for narrower floats than float64, 2^-23.
---Inputs: labels 0 and 1 with the probability of 1, or class ids or one-hot rows with class
---probabilities. Takes weights.
---Options:
---  task: binary or multiclass, where the shapes do not say.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn d2_log_loss_score
---Differences: With one class in y_true, it is NaN.
local lumet = require("lumet")

local classification = lumet.classification

local D2LogLoss = lumet.metric({ options = classification.score_options(), better = "higher" })

---Logits are not turned into probabilities first, which would lose the largest.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor losses
---@return lumet.Tensor labels
---@return lumet.Tensor? counted
function D2LogLoss:losses(y_true, y_pred, weight)
  local from_logits = self.options.from_logits
  local read = from_logits and classification.scores or classification.probabilities
  local labels, scores, _, counted, classes = read(y_true, y_pred, weight, self.options)
  if not from_logits then
    local chances = classes and scores:pick(labels) or lumet.where(labels, scores, 1 - scores)
    return -chances:maximum(y_pred:dtype() == "float64" and 2 ^ -52 or 2 ^ -23):log(),
      labels,
      counted
  elseif classes then
    classification.expect_probabilities(counted, scores, classes, true)
    return -scores:log_softmax(-1):pick(labels), labels, counted
  end
  return lumet.where(labels, -scores, scores):softplus(), labels, counted
end

function D2LogLoss:reset()
  classification.check_options(self.options, { task = classification.ONE_LABEL_TASKS })
  self.loss, self.labels = lumet.Mean(), lumet.Counts()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function D2LogLoss:update(y_true, y_pred, weight)
  local losses, labels, counted = self:losses(y_true, y_pred, weight)
  self.loss:add(losses, counted)
  self.labels:add_each(labels, counted)
end

---@return number
function D2LogLoss:result()
  local counts = self.labels:value(2)
  if counts:gt(0):sum() < 2 then
    return lumet.undefined("y_true has fewer than two classes")
  end
  local shares = counts / counts:sum()
  return 1 - self.loss:value() / -shares:xlogy(shares):sum()
end

return D2LogLoss
