---Precision, recall and F1 of named entities. One is right only if its start, its end and its type are.
---
---Formula: as for classes, with each entity as a sample. An I that follows no entity of its type starts one.
---Inputs: a list of tags for each sentence, such as B-PER, I-PER and O, and perhaps E- and S-; weights.
---Options:
---  average: micro pools the entities; macro averages the types; weighted does so by their true entities.
---Elsewhere:
---  seqeval f1_score
---Differences: a tag of any other form is refused, where seqeval warns.
local lumet = require("lumet")

---@class lumet.EntityF1: lumet.Metric
---@field options { average: string }
local EntityF1 = lumet.metric({
  inputs = { y_true = "lists", y_pred = "lists" },
  options = { average = "micro" },
  better = "higher",
})

function EntityF1:reset()
  lumet.expect_choice(self.options, "average", { "micro", "macro", "weighted" })
  self.counts = self.options.average == "micro" and lumet.Sum({ axis = 0 })
    or lumet.By(lumet.Sum, { axis = 0 })
end

---@param ids lumet.Lists Of the tags.
---@param tags lumet.Text
---@param types lumet.Tensor For each of those.
---@return lumet.Tensor ends For a token that starts an entity, the place just past that; else 0.
local function entity_ends(ids, tags, types)
  local tag, is_first = ids:values(), ids:positions():eq(0)
  local before = tag:take((lumet.arange(#tag) - 1):maximum(0))
  local is_inside = tags:ne("O"):take(tag)
  local goes_on = tags:matches("^[IE]"):take(tag)
    * tags:matches("^[BI]"):take(before)
    * types:take(tag):eq(types:take(before))
    * is_first:logical_not()
  local starts = is_inside:logical_and(goes_on:logical_not()):nonzero()
  local lasts = is_inside
    :logical_and(goes_on:slice(0, 1):pad({ { 0, 1 } }):slice(0, 0, #tag):logical_not())
    :nonzero()
  return (lasts + 1):segment_sum(starts, #tag)
end

---@param y_true lumet.Lists
---@param y_pred lumet.Lists
---@param weight lumet.Tensor?
function EntityF1:update(y_true, y_pred, weight)
  lumet.losses.expect_both(y_true, y_pred)
  local truth, guess, tags = y_true:ids(y_pred)
  local is_tag = tags:matches([[\A(?:O\z|[BIES](?:\z|-))]])
  if is_tag:all() == 0 then
    error(
      ("'%s' is not a tag; write O, or B-, I-, E- or S- before a type"):format(
        tags:take(is_tag:argmin())
      ),
      0
    )
  end
  lumet.expect(
    truth:lengths():eq(guess:lengths()),
    "y_true and y_pred differ in how many tags they have"
  )
  local names = tags:replace([[\A.-?]], "")
  local types, rows = names:ids(), truth:row_ids()
  local true_ends, guessed_ends = entity_ends(truth, tags, types), entity_ends(guess, tags, types)
  local is_true, is_guessed = true_ends:gt(0), guessed_ends:gt(0)
  local is_right = is_true
    * true_ends:eq(guessed_ends)
    * types:take(truth:values()):eq(types:take(guess:values()))
  if self.options.average == "micro" then
    return self.counts:add(
      lumet.stack({ is_right, is_true, is_guessed }, 1):segment_sum(rows, #truth),
      weight
    )
  end
  local none = lumet.zeros(#rows)
  for ids, counts in pairs({
    [truth] = { is_right, is_true, none },
    [guess] = { none, none, is_guessed },
  }) do
    local at = (counts[2] + counts[3]):nonzero()
    self.counts:add(
      names:take(ids:values():take(at)),
      lumet.stack(counts, 1):take(at, 0),
      weight and weight:take(rows:take(at))
    )
  end
end

---@return { precision: number, recall: number, f1: number }
function EntityF1:result()
  local counts =
    select(self.options.average == "micro" and 1 or 2, self.counts:value()):reshape(-1, 3)
  local right, truths, guesses = counts:take(0, 1), counts:take(1, 1), counts:take(2, 1)
  if counts:sum() == 0 then
    local undefined = lumet.undefined("neither side has had any entities")
    return { precision = undefined, recall = undefined, f1 = undefined }
  end
  local weights = self.options.average == "weighted" and truths or lumet.ones(#counts)
  local function mean_share(all)
    return lumet.where(right, (weights / weights:sum()) * (right / all), 0):sum()
  end
  return {
    precision = mean_share(guesses),
    recall = mean_share(truths),
    f1 = mean_share((truths + guesses) / 2),
  }
end

return EntityF1
