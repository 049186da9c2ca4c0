---Fleiss's kappa: how far several raters agree, beyond what chance gives.
---
---Formula: `(agreement - chance) / (1 - chance)`, where agreement is the share of pairs of raters
---who chose alike, and chance the sum of the categories' squared shares.
---Inputs: y_pred, or y_true if it comes alone: (N, categories), with how many raters chose each, or
---(N, categories, raters), with each rater's scores. All rows have as many raters. Weights are taken.
---Elsewhere:
---  torchmetrics FleissKappa
---Differences: torchmetrics adds 1e-5 to the divisor, and takes rows with fewer raters than others.
local lumet = require("lumet")

local FleissKappa = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  better = "higher",
})

function FleissKappa:reset()
  self.agreement, self.shares = lumet.Mean(), lumet.Mean({ axis = 0 })
  self.fewest_raters, self.most_raters = lumet.Min(), lumet.Max()
end

---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
function FleissKappa:update(y_true, y_pred, weight)
  local counts = assert(y_pred or y_true, "the ratings are needed, as y_pred")
  if counts:ndim() == 3 then
    lumet.losses.expect(weight, counts:eq(counts), "a rater's score is %s", counts)
    counts = counts:argmax(1):one_hot(counts:size(1)):sum(1)
  end
  lumet.expect(counts:ndim() == 2, "the ratings need a column for each category")
  counts = counts:astype("float64")
  local raters, is_count = counts:sum(1), counts:ge(0):logical_and((counts % 1):eq(0))
  lumet.losses.expect(weight, is_count, "%s is not a number of raters", counts)
  lumet.losses.expect(weight, raters:ge(2), "a row has %s raters, but needs two or more", raters)
  self.agreement:add((counts * (counts - 1)):sum(1) / (raters * (raters - 1)), weight)
  self.shares:add(counts / raters:expand_dims(1), weight)
  self.fewest_raters:add(raters, weight)
  self.most_raters:add(raters, weight)
end

---@return number
function FleissKappa:result()
  local fewest, most = self.fewest_raters:value(), self.most_raters:value()
  if fewest < most then
    local message =
      "the rows add up to between %.0f and %.0f raters; give each category's count of the same raters, not each rater's choice"
    error(message:format(fewest, most))
  end
  local chance = lumet.sum(self.shares:value() ^ 2)
  local kappa = (self.agreement:value() - chance) / (1 - chance)
  return lumet.regression.warn_of_nan(kappa, "only one category was ever chosen")
end

return FleissKappa
