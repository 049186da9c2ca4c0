---A hinge for every pair of a true label and a false one.
---
---Formula: `sum(max(0, 1 - true label's score + false label's score)) / labels`.
---Inputs: a row of 0s and 1s for each sample, and scores of the same shape; weights.
---Options:
---  pad: y_true instead lists each sample's labels by id, up to the first of this value.
---Elsewhere:
---  torch MultiLabelMarginLoss: multilabel_margin(pad=-1)
---Differences: a label listed twice counts once.
local lumet = require("lumet")

local losses = lumet.losses

---@class lumet.MultilabelMargin: lumet.Loss
---@field options { pad: integer? }
local MultilabelMargin = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { pad = lumet.optional },
})

function MultilabelMargin:reset()
  losses.check_options(self.options)
end

---@param lists lumet.Tensor
---@param pad integer
---@param weight lumet.Tensor?
---@param labels integer
---@return lumet.Tensor
local function as_indicators(lists, pad, weight, labels)
  local listed = lists:eq(pad):cumsum(1):eq(0)
  local counted = listed * losses.row_weights(weight, #lists):expand_dims(1)
  local ids = losses.class_ids(counted, lists, labels, "pad")
  local places = ids + labels * lumet.arange(#lists):expand_dims(1)
  return places:bincount(listed, #lists * labels):reshape(#lists, labels):gt(0)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function MultilabelMargin:update(y_true, y_pred, weight)
  losses.expect_both(y_true, y_pred)
  assert(y_true:ndim() == 2 and y_pred:ndim() == 2, "y_true and y_pred need a row for each sample")
  local labels, pad = y_pred:size(1), self.options.pad
  local is_true = pad and as_indicators(y_true, pad, weight, labels) or y_true
  lumet.expect_same_shape(is_true, y_pred)
  local message = "y_true is %s, not 0 or 1; for lists of label ids, set pad"
  losses.expect(weight, is_true:eq(0):logical_or(is_true:eq(1)), message, is_true)

  -- With true scores lowered by 1 and all sorted, a pair's hinge is the gaps from its true label up
  -- to its false one. So each gap counts once for each true label below and false label above.
  local lowered = y_pred:astype("float64") - is_true
  local order = lowered:argsort(1)
  local true_below = is_true:take_along_axis(order, 1):cumsum(1):slice(1, 0, -1)
  local false_below = lumet.arange(1, labels):expand_dims(0) - true_below
  local false_above = labels - is_true:sum(1, true) - false_below
  local gaps = lowered:take_along_axis(order, 1):diff(1)
  return (gaps * true_below * false_above):sum(1) / labels
end

return MultilabelMargin
