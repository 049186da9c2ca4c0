---Comparing two columns row by row. The tokens of lists are their items, and of text its characters.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local strings = require("lumet.columns.strings")

local fields_of = core.fields_of

local MOST_ORDERS = 64

---@class lumet.SequenceMethods
local sequences = {}

---@param column any
---@return lumet.Lists
local function as_lists(column)
  local kind = layout.kind(column)
  if kind == "text" then
    return strings.code_points(column)
  elseif kind == "numbers" and column:ndim() > 1 then
    return layout.even_lists(column)
  end
  return kind == "lists" and column
    or core.fail(("it compares lists or text, not %s"):format(kind or type(column)), "shape")
end

---@class lumet.Tokens
---@field values lumet.Tensor
---@field text_offsets lumet.Tensor?
---@field offsets lumet.Tensor
---@field alternatives lumet.Tensor?

---@param column any
---@param may_nest boolean? Whether a row may hold several sequences.
---@return lumet.Tokens
local function tokens_of(column, may_nest)
  local fields = fields_of(as_lists(column))
  local items, inner = fields.items, fields_of(fields.items)
  if inner and inner.is_text or not inner and items:ndim() == 1 then
    local values, text_offsets = inner and inner.items or items, inner and inner.offsets
    return { values = values, text_offsets = text_offsets, offsets = fields.offsets }
  elseif not may_nest then
    core.fail("the items must be tokens, but they are lists; take x:values() first", "shape")
  end
  local tokens = tokens_of(items)
  tokens.alternatives = fields.offsets
  return tokens
end

---@param how string
---@param first any
---@param second any
---@param orders integer?
---@return lumet.Tensor
local function compare(how, first, second, orders)
  if (layout.kind(first) == "text") ~= (layout.kind(second) == "text") then
    core.fail("one side is text, and the other is not; split both, or neither", "shape")
  end
  local a, b = tokens_of(first), tokens_of(second, orders ~= nil)
  for own, other in pairs({ [a] = b, [b] = a }) do -- lists with no items have no kind
    if other.text_offsets and not own.text_offsets and #own.values == 0 then
      own.text_offsets = core.full(1, 0)
    end
  end
  -- stylua: ignore
  return core.compare_sequences(how, orders or 0,
    a.values, a.text_offsets, a.offsets, nil,
    b.values, b.text_offsets, b.offsets, b.alternatives)
end

---The fewest insertions, deletions and substitutions that turn each row into the other's.
---@param a any
---@param b any
---@return lumet.Tensor
function sequences.edit_distance(a, b)
  return compare("edit_distance", a, b)
end

---Four columns: the hits, substitutions, deletions and insertions that turn `a` into `b`.
---@param a any
---@param b any
---@return lumet.Tensor
function sequences.edit_counts(a, b)
  return compare("edit_counts", a, b)
end

---The length of the longest common subsequence.
---@param a any
---@param b any
---@return lumet.Tensor
function sequences.lcs_length(a, b)
  return compare("lcs_length", a, b)
end

---For each token of `a`, whether it is in that subsequence.
---@param a any
---@param b any
---@return lumet.Lists
function sequences.lcs_mask(a, b)
  return layout.lists(compare("lcs_mask", a, b), fields_of(as_lists(a)).offsets)
end

---A column for each length up to `n`: how many of `a`'s n-grams `b` has too, with repeats clipped.
---Where a row of `b` holds several sequences, the one that has an n-gram most often counts.
---@param a any
---@param b any
---@param n? integer By default 1.
---@return lumet.Tensor
function sequences.ngram_overlap(a, b, n)
  n = n or 1
  if type(n) ~= "number" or n % 1 ~= 0 or n < 1 or n > MOST_ORDERS then
    core.fail(("n must be a whole number from 1 to %d"):format(MOST_ORDERS))
  end
  return compare("ngram_overlap", a, b, n)
end

return sequences
