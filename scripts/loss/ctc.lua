---Connectionist temporal classification: the negative log-probability of a label sequence, summed
---over all its alignments with the frames.
---
---Formula: `-log(sum over alignments of the product of each frame's softmax)`, for each sequence.
---Inputs: y_true is (sequences, labels), padded at the end; y_pred is (sequences, frames, classes)
---of logits; the optional extra input `lengths` says how many frames each has; weights.
---Options:
---  blank: the class that stands for no label.
---  pad: what y_true is padded with. It may be the blank.
---  per_label: divide each sequence's loss by its number of labels.
---  zero_infinity: a sequence with too few frames for its labels costs 0, not infinity.
---Elsewhere:
---  keras.losses CTC: ctc(pad=0)
---  torch CTCLoss: ctc(per_label=true)
---Differences: torch takes log-probabilities with the frames first, and the labels' lengths. Only its
---reduction "mean" is per label; for "sum" or "none", leave out per_label.
local lumet = require("lumet")

local losses = lumet.losses

local NEVER = -math.huge

---@class lumet.Ctc: lumet.Loss
---@field options { blank: integer, pad: integer, per_label: boolean, zero_infinity: boolean }
local Ctc = lumet.loss({
  inputs = { y_true = "numbers", y_pred = "numbers", lengths = "numbers" },
  options = { blank = 0, pad = -1, per_label = false, zero_infinity = false },
})

function Ctc:reset()
  losses.check_options(self.options, { blank = "whole" })
end

---Each row moved right.
---@param x lumet.Tensor
---@param by integer
---@param fill number
---@return lumet.Tensor
local function shifted(x, by, fill)
  return x:pad({ { 0, 0 }, { by, 0 } }, fill):slice(1, 0, x:size(1))
end

---The states that an alignment walks through: a blank before, between and after the labels.
---@param y_true lumet.Tensor
---@param counts lumet.Tensor
---@param classes integer
---@return lumet.Tensor states
---@return lumet.Tensor lengths The number of labels, as a column.
function Ctc:states(y_true, counts, classes)
  local blank, is_label = self.options.blank, y_true:ne(self.options.pad)
  assert(math.abs(blank + 0.5) < classes, "the option blank is not one of y_pred's classes")
  blank = blank % classes
  local counted = is_label * counts:expand_dims(1)
  local labels = losses.class_ids(counted, y_true, classes, "pad")
  local message = "y_true is %s, which is the blank; if it is padding, set pad to it"
  losses.expect(counted, y_true:ne(blank), message, y_true)
  message = "y_true is %s after its padding has begun; padding goes at the end"
  losses.expect(counted, shifted(is_label, 1, 1), message, y_true)
  local spaced = lumet.stack({ lumet.full({ labels:shape() }, blank), labels }, 2)
  local states = spaced:reshape(#labels, 2 * labels:size(1)):pad({ { 0, 0 }, { 0, 1 } }, blank)
  return states, is_label:sum(1, true)
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param extra { lengths: lumet.Tensor? }
---@return lumet.Tensor
function Ctc:update(y_true, y_pred, weight, extra)
  losses.expect_both(y_true, y_pred)
  assert(y_true:ndim() == 2, "y_true must have shape (sequences, labels)")
  assert(y_pred:ndim() == 3, "y_pred must have shape (sequences, frames, classes)")
  local sequences, frames, classes = y_pred:shape()
  local counts = losses.row_weights(weight, sequences)
  local states, labels = self:states(y_true, counts, classes)
  local lengths = extra.lengths and losses.input(extra.lengths, "lengths", labels)
  if lengths then
    local message = ("lengths is %%s, but must be a whole number from 0 to %d"):format(frames)
    losses.expect(counts, lengths:eq(lengths:floor():clip(0, frames)), message, lengths)
  end

  local logits = y_pred:moveaxis(1, 0) -- so that each step of the loop reads one block
  local emissions = logits:take_along_axis(states:expand_dims(0), 2) - logits:logsumexp(2, true)
  local places = lumet.arange(states:size(1))
  local previous, skipped = (places - 1):relu():astype("int64"), (places - 2):relu():astype("int64")
  local step_toll = shifted(lumet.zeros({ states:shape() }), 1, NEVER)
  local skip_toll = lumet.where(states:ne(shifted(states, 2, -1)), 0, NEVER) -- a repeat needs its blank
    + shifted(step_toll, 1, NEVER)
  ---The logarithm of the probability of being in each state.
  local function advance(before, emitted, frame)
    local moved = (before:take(previous, 1) + step_toll):logaddexp(
      before:take(skipped, 1) + skip_toll
    )
    local onward = before:logaddexp(moved) + emitted
    return lengths and lumet.where(lengths:gt(frame), onward, before) or onward
  end
  local reach = emissions:scan(shifted(lumet.full({ states:shape() }, NEVER), 1, 0), advance)

  local from_end = 2 * labels - places:expand_dims(0)
  local values = -lumet.where(from_end:eq(0):logical_or(from_end:eq(1)), reach, NEVER):logsumexp(1)
  values = self.options.zero_infinity and lumet.where(lumet.eq(values, math.huge), 0, values)
    or values
  return self.options.per_label and values / labels:squeeze(1):maximum(1) or values
end

return Ctc
