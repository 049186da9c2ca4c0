---The share of samples whose true class is among the k with the highest scores.
---
---Formula: the mean of `clip((k - higher) / tied, 0, 1)`, where `higher` classes outscore the true
---one and `tied` equal it, itself included.
---Inputs: class ids or one-hot rows, and class scores of any size. Takes weights.
---Options:
---  normalize: false gives the weighted count, not the share.
---  k: how many classes may be guessed.
---  axis: the axis of the classes.
---  ignore_index: a label whose samples are left out.
---Elsewhere:
---  sklearn top_k_accuracy_score
---  keras.metrics TopKCategoricalAccuracy: top_k_accuracy(k=5)
---  keras.metrics SparseTopKCategoricalAccuracy: top_k_accuracy(k=5)
---Differences: A tie counts by its expected value, so a constant model scores k over the number of
---classes; scikit-learn favours the higher class id, and Keras the true class. y_pred is always a
---score for each class, never one probability or sorted ids.
local lumet = require("lumet")

local classification = lumet.classification

local TopKAccuracy = lumet.metric({
  inputs = { y_true = "labels", y_pred = "numbers" },
  options = { k = 2, normalize = true, axis = -1, ignore_index = lumet.optional },
  better = "higher",
  summed = classification.is_summed,
})

function TopKAccuracy:reset()
  classification.check_options(self.options, { k = "count" })
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor chance
---@return lumet.Tensor? kept
function TopKAccuracy:update(y_true, y_pred, weight)
  local labels, scores, kept, _, classes =
    classification.scores(y_true, y_pred, weight, self.options)
  if not classes then
    error("y_pred needs a score for each class; for one score or class id a sample, use accuracy")
  end
  local own = scores:pick(labels):expand_dims(-1)
  local higher, tied = scores:gt(own):sum(-1), scores:eq(own):sum(-1)
  return ((self.options.k - higher) / tied):clip(0, 1), kept
end

return TopKAccuracy
