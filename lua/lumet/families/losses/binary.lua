---Losses in which each element is its own yes-or-no question.
local checks = require("lumet.families.losses.checks")
local classification = require("lumet.families.classification")
local core = require("lumet.core")

local ops = core.methods

---@class lumet.BinaryOptions
---@field from_logits boolean
---@field label_smoothing? number
---@field log_floor? number
---@field ignore_index? integer

---@class lumet.BinaryLosses
local binary = {}

---Checks labels from 0 to 1 against probabilities or logits of the same shape.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.BinaryOptions
---@return lumet.Tensor targets The labels, smoothed.
---@return lumet.Tensor? kept A mask without the labels that `ignore_index` names.
function binary.binary_targets(y_true, y_pred, weight, options)
  core.expect_same_shape(y_true, y_pred)
  local kept, counted = checks.masks(y_true, weight, options.ignore_index)
  local message =
    "y_true is %s, but a binary label is from 0 to 1; to leave a label out, set ignore_index"
  checks.expect(counted, core.within(y_true, 0, 1), message, y_true)
  classification.expect_probabilities(counted, y_pred, nil, options.from_logits)
  local dtype = y_pred:dtype() == "float64" and "float64" or "float32"
  local targets = y_true:dtype():find("float") and y_true or y_true:astype(dtype)
  local smoothing = options.label_smoothing or 0
  return smoothing > 0 and targets * (1 - smoothing) + smoothing / 2 or targets, kept
end

---`-(yes * log(p) + no * log(1 - p))`, to full precision however large a logit is.
---@param yes lumet.Tensor
---@param no lumet.Tensor
---@param y_pred lumet.Tensor
---@param options lumet.BinaryOptions
---@return lumet.Tensor
function binary.binary_surprise(yes, no, y_pred, options)
  if not options.from_logits then
    local log_yes, log_no = y_pred:log(), (-y_pred):log1p()
    local floor = options.log_floor or -math.huge
    if floor == -math.huge then
      return -(checks.scaled(yes, log_yes) + checks.scaled(no, log_no))
    end
    return -(yes * log_yes:maximum(floor) + no * log_no:maximum(floor))
  end
  local says_yes = y_pred:gt(0)
  local doubt = ops.where(says_yes, -y_pred, y_pred) -- abs would lose the curvature at 0
  return (yes + no) * doubt:softplus() - checks.scaled(ops.where(says_yes, no, yes), doubt)
end

---The focal factor `p_wrong ^ gamma`.
---@param p_wrong lumet.Tensor
---@param gamma number
---@return lumet.Tensor
function binary.focus(p_wrong, gamma)
  if gamma >= 2 or gamma % 1 == 0 then
    return p_wrong ^ gamma
  end
  return ops.where(p_wrong:lt(1e-18), 0, p_wrong ^ gamma) -- below it, derivatives overflow float32
end

---Labels as -1 and 1. They may also be given as 0 and 1.
---@param y_true lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Tensor
function binary.signs(y_true, weight)
  local is_label = y_true:abs():eq(1):logical_or(y_true:eq(0))
  checks.expect(
    weight,
    is_label,
    "y_true is %s, but the labels must be -1 and 1, or 0 and 1",
    y_true
  )
  return 2 * y_true:gt(0):astype("float32") - 1
end

return binary
