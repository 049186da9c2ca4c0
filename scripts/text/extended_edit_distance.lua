---EED, from 0 to 1: the characters to edit in a translation, where a jump between words has one price.
---
---Formula: the mean of `min(1, (edits + coverage) / (true characters + coverage))` to each row's nearest reference,
---where `coverage` is `rho` for each predicted character that the alignment leaves out or uses again.
---Inputs: text, with one reference or a list of them in each row of y_true; weights.
---Options:
---  language: en sets punctuation apart, except in numbers and some abbreviations; ja normalises to NFKC.
---  alpha: the price of a jump.
---  rho: the price in `coverage`.
---  deletion: the price of a predicted character too many.
---  insertion: the price of a true character that is missing.
---Elsewhere:
---  torchmetrics ExtendedEditDistance
local lumet = require("lumet")

---@class lumet.ExtendedEditDistance: lumet.Metric
---@field options lumet.JumpCosts|{ language: string }
local ExtendedEditDistance = lumet.metric({
  inputs = { y_true = "references", y_pred = "text" },
  options = { language = "en", alpha = 2, rho = 0.3, deletion = 0.2, insertion = 1 },
  better = "lower",
})

function ExtendedEditDistance:reset()
  lumet.expect_choice(self.options, "language", { "en", "ja" })
  for _, name in ipairs({ "alpha", "rho", "deletion", "insertion" }) do
    assert(self.options[name] >= 0 and self.options[name] < math.huge, name .. " must be 0 or more")
  end
  self.mean = lumet.Mean()
end

---@param text lumet.Text
---@return lumet.Text
function ExtendedEditDistance:prepare(text)
  text = text:replace([=[(?<![\s\x1c-\x1f])[\s\x1c-\x1f]++\z]=], "")
  if self.options.language == "ja" then
    return text:normalize("NFKC")
  end
  -- A title takes a full stop in place of whatever follows it, which the published scores have too.
  -- stylua: ignore
  return text:replace(
    "[.!?,]", " $0",
    [=[[\s\x1c-\x1f]+]=], " ",
    [[(\d) ([.,]) (\d)]], "$1$2$3",
    "(Dr|Gen|Jr|Mr|Mrs|Ms|Mt|Prof|Rev) .", "$1.",
    [[e \. g \.]], "e.g.",
    [[i \. e \.]], "i.e.",
    [[U \. S \.]], "U.S.",
    [[\A]], " ",
    [[\z]], " "
  )
end

---@param y_true lumet.Lists
---@param y_pred lumet.Text
---@param weight lumet.Tensor?
function ExtendedEditDistance:update(y_true, y_pred, weight)
  lumet.language.expect_references(y_true, y_pred, weight)
  local truths, guesses, references = lumet.language.pairs(y_true, y_pred)
  local distances =
    lumet.language.jump_distance(self:prepare(truths), self:prepare(guesses), self.options)
  self.mean:add(lumet.lists(distances, references):min(), weight)
end

---@return number
function ExtendedEditDistance:result()
  return self.mean:value()
end

return ExtendedEditDistance
