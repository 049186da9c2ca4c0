---How much two labellings agree beyond what chance would give.
---
---Formula: `1 - observed / expected` disagreement, where `expected` is that of independent
---labellings with the same class totals.
---Inputs: class ids or one-hot rows, and class scores, class ids or probabilities of class 1.
---Takes weights.
---Options:
---  weights: linear or quadratic, to count a disagreement by how many places apart its classes
---    are.
---  labels: the classes in order, as in {0, 1, 2}; by default, those that occur. Samples of others
---    are left out.
---  task: binary or multiclass, where the shapes do not say.
---  threshold: a probability above this means class 1.
---  from_logits: whether y_pred holds logits.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn cohen_kappa_score
---  torchmetrics CohenKappa
local lumet = require("lumet")

local classification = lumet.classification
local outcomes = classification.outcomes

local CohenKappa = lumet.metric({
  inputs = { y_true = "labels", y_pred = "labels" },
  options = classification.options({ weights = lumet.optional, labels = lumet.optional }),
  better = "higher",
})

local POWERS = { linear = 1, quadratic = 2 }

---@return boolean
function CohenKappa:needs_matrix()
  return self.options.weights ~= nil or self.options.labels ~= nil
end

function CohenKappa:reset()
  local reset = self:needs_matrix() and outcomes.reset_matrix or outcomes.reset
  reset(self, { weights = { "linear", "quadratic" }, task = classification.ONE_LABEL_TASKS })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function CohenKappa:update(y_true, y_pred, weight)
  outcomes.add(self, y_true, y_pred, weight)
end

---@return number observed
---@return number expected
function CohenKappa:plain_disagreement()
  local counts = outcomes.counts(self, true)
  if not counts then
    return 0, 0
  end
  local actual, predicted = counts.tp + counts.fn, counts.tp + counts.fp
  local unit = lumet.regression.unit(actual)
  return counts.fn:sum(),
    (actual / unit * (predicted:sum() - predicted)):sum() / (actual:sum() / unit)
end

---@return number observed
---@return number expected
function CohenKappa:graded_disagreement()
  local matrix, power = outcomes.matrix(self), POWERS[self.options.weights]
  matrix = matrix / lumet.regression.unit(matrix)
  local rows, columns = matrix:sum(1, true), matrix:sum(0, true)
  local places = self.options.labels and lumet.arange(#matrix)
    or (rows:flatten() + columns:flatten()):gt(0):cumsum()
  local apart = (places:expand_dims(1) - places:expand_dims(0)):abs()
  local cost = power and apart ^ power or apart:gt(0)
  return (cost * matrix):sum(), (cost * rows * columns):sum() / matrix:sum()
end

---@return number
function CohenKappa:result()
  local disagreement = self:needs_matrix() and self.graded_disagreement or self.plain_disagreement
  local observed, expected = disagreement(self)
  return expected > 0 and 1 - observed / expected
    or lumet.undefined("the two labellings have fewer than two classes between them")
end

return CohenKappa
