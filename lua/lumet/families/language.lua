---What the metrics of generated text share: tokenizers, and choosing among references.
local core = require("lumet.core")
local layout = require("lumet.columns.layout")
local lumet = require("lumet")

---@class lumet.Language
local language = {
  stem = require("lumet.families.language.porter"),
  jump_distance = require("lumet.families.language.jumps"),
  shifted_edits = require("lumet.families.language.shifts"),
  tokenizers = require("lumet.families.language.tokenizers"),
}

---Refuses a row with no reference, and says which input is missing if one is.
---@param references lumet.Lists?
---@param y_pred lumet.Text?
---@param weight lumet.Tensor?
function language.expect_references(references, y_pred, weight)
  lumet.losses.expect_both(references, y_pred)
  ---@cast references lumet.Lists
  lumet.losses.expect(weight, references:lengths(), "y_true has no reference; give one or more")
end

---The references of all rows, as text that is only good for its methods: it has no Lua strings.
---@param references lumet.Lists
---@return lumet.Text
function language.all_of(references)
  return core.fields_of(references).items
end

---Each reference beside its row's prediction, both as such text. A row with none gets an empty one.
---@param references lumet.Lists
---@param y_pred lumet.Text
---@return lumet.Text references
---@return lumet.Text predictions
---@return lumet.Tensor counts How many of them each row has.
function language.pairs(references, y_pred)
  local counts, texts, guesses =
    references:lengths(), language.all_of(references), layout.pack(y_pred)
  if counts:eq(1):all() == 1 then
    return texts, guesses, counts
  end
  local filled = counts:maximum(1)
  local rows = core.ranges(nil, filled, 0)
  local places =
    lumet.where(counts:take(rows), core.ranges(counts:cumsum() - counts, filled, 1), #texts)
  return layout.take(layout.concat({ texts, layout.pack({ "" }) }), places),
    layout.take(guesses, rows),
    filled
end

---For each row, which of those pairs scores highest; of a tie, the first.
---@param scores lumet.Tensor
---@param counts lumet.Tensor
---@return lumet.Tensor
function language.best(scores, counts)
  return lumet.lists(scores, counts):argmax() + counts:cumsum() - counts
end

---How many n-grams sequences of these lengths have, with a column for each n up to `orders`.
---@param lengths lumet.Tensor
---@param orders integer
---@return lumet.Tensor
function language.ngram_counts(lengths, orders)
  return (lengths:expand_dims(1) - core.iota({ 1, orders }, 1)):maximum(0)
end

---The harmonic mean of precision and recall, or 0 with no hit.
---@param hits lumet.Tensor
---@param true_count lumet.Tensor
---@param predicted_count lumet.Tensor
---@return lumet.Tensor
function language.f_measure(hits, true_count, predicted_count)
  return 2 * hits / (true_count + predicted_count):maximum(1)
end

---Adds each row's hits, substitutions, deletions and insertions of words to a `Sum` by column.
---@param edits lumet.Accumulator
---@param y_true lumet.Text
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function language.add_word_edits(edits, y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local words = language.tokenizers.jiwer
  edits:add(words(y_true):edit_counts(words(y_pred)), weight)
end

---The hits of such a sum as a share of the true words, times that of the predicted ones.
---@param edits lumet.Accumulator
---@return number
function language.information_preserved(edits)
  local counts = edits:value()
  local hits, paired = counts[0], counts[0] + counts[1]
  if hits == 0 then
    return counts:sum() == 0 and lumet.undefined("neither side has had any words") or 0
  end
  return hits / (paired + counts[2]) * (hits / (paired + counts[3]))
end

return language
