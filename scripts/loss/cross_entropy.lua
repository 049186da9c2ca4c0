---The negative logarithm of the probability given to the true class.
---
---Formula: `-sum(y * log(p))` over the classes.
---Inputs: class ids or a distribution for each sample, and a probability or logit for each class; weights.
---Options:
---  from_logits: y_pred holds logits.
---  log_input: y_pred holds log-probabilities, which are used as they are.
---  axis: the class axis.
---  class_weight: a list with a weight for each class. The mean is divided by these weights too.
---  label_smoothing: move each label this share of the way to the uniform distribution.
---  log_floor: the least that the logarithm of a probability can be, so that 0 costs a finite amount.
---  ignore_index: leave out the samples with this label.
---Elsewhere:
---  keras.losses CategoricalCrossentropy
---  keras.losses SparseCategoricalCrossentropy
---  keras.metrics CategoricalCrossentropy
---  keras.metrics SparseCategoricalCrossentropy
---  torch CrossEntropyLoss: cross_entropy(from_logits=true, axis=1, ignore_index=-100)
---  torch NLLLoss: cross_entropy(log_input=true, axis=1, ignore_index=-100)
---  torch NLLLoss2d: cross_entropy(log_input=true, axis=1, ignore_index=-100)
---Differences: Keras rescales probabilities that do not add up to 1, which are an error here, and
---clips them at 1e-7, like log_floor=-16.118. With class weights and distributions, torch divides
---by the number of samples; here one-hot rows give what class ids give. A sample whose class has
---weight 0 is left out, smoothing and all.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.CrossEntropyOptions: lumet.CategoricalOptions
---@field class_weight? number[]

---@class lumet.CrossEntropy: lumet.Loss
---@field options lumet.CrossEntropyOptions
local CrossEntropy = lumet.loss({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = {
    from_logits = false,
    log_input = false,
    axis = -1,
    class_weight = lumet.optional,
    label_smoothing = 0,
    log_floor = -100,
    ignore_index = lumet.optional,
  },
})

function CrossEntropy:reset()
  losses.check_options(self.options)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor values
---@return lumet.Tensor? factor
function CrossEntropy:update(y_true, y_pred, weight)
  local options = self.options
  local labels, scores, kept = losses.classes(y_true, y_pred, weight, options)
  if not options.class_weight then
    return losses.expected_cost(labels, scores, options, lumet.negative), kept
  end
  local class_weight = losses.by_column(options, "class_weight", scores)
  local values = losses.expected_cost(labels, scores, options, lumet.negative, class_weight)
  local own_weight = losses.of_true_class(labels, class_weight)
  return values / own_weight, kept and kept * own_weight or own_weight
end

return CrossEntropy
