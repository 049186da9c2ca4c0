---Edits needed to mend the predicted sequences, for each true token. For text, see word_error_rate.
---
---Formula: `sum(insertions + deletions + substitutions) / sum(true length)`.
---Inputs: token ids with a sequence in each row; the two widths may differ; weights.
---Options:
---  pad: the id that fills out short rows. It is skipped wherever it stands.
local lumet = require("lumet")

---@class lumet.TokenErrorRate: lumet.Metric
---@field options { pad: integer }
local TokenErrorRate = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = { pad = -1 },
  better = "lower",
})

function TokenErrorRate:reset()
  lumet.losses.check_options(self.options)
  self.edits, self.tokens = lumet.Sum(), lumet.Sum()
end

---@param ids lumet.Tensor
---@param name string
---@param weight lumet.Tensor?
---@return lumet.Tensor ids With a last axis, even if the engine dropped one of length 1.
---@return lumet.Tensor is_token
function TokenErrorRate:sequences(ids, name, weight)
  assert(
    ids:ndim() <= 2,
    name .. " must have shape (sequences, tokens); for scores, take the argmax"
  )
  ids = ids:ndim() == 1 and ids:expand_dims(1) or ids
  local is_token = ids:ne(self.options.pad)
  local is_id = ids:eq(ids:floor():abs()):logical_or(is_token:logical_not())
  local message = " is %s, but a token id is a whole number from 0; if it is padding, set pad"
  lumet.losses.expect(weight, is_id, name .. message, ids)
  return ids, is_token
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function TokenErrorRate:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local truth, is_true_token = self:sequences(y_true, "y_true", weight)
  local guess, is_guessed_token = self:sequences(y_pred, "y_pred", weight)
  self.edits:add(truth:edit_distance(guess, is_true_token, is_guessed_token), weight)
  self.tokens:add(is_true_token:sum(1), weight)
end

---@return number
function TokenErrorRate:result()
  local tokens = self.tokens:value()
  return tokens > 0 and self.edits:value() / tokens or lumet.undefined("y_true has had no tokens")
end

return TokenErrorRate
