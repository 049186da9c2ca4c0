---The chance that at least one of k tries at a problem passes, estimated without bias from more tries.
---
---Formula: the mean over problems of `1 - C(fails, k) / C(tries, k)`.
---Inputs: y_pred alone, with a list of passes and fails (1 and 0) for each problem; weights.
---Options:
---  k: how many tries are allowed. Every problem needs at least so many.
local lumet = require("lumet")

---@class lumet.PassAtK: lumet.Metric
---@field options { k: integer }
local PassAtK =
  lumet.metric({ inputs = { y_pred = "lists" }, options = { k = 1 }, better = "higher" })

function PassAtK:reset()
  assert(self.options.k >= 1 and self.options.k % 1 == 0, "k must be a whole number, 1 or more")
end

---@param y_pred lumet.Lists
---@param weight lumet.Tensor?
---@return lumet.Value
function PassAtK:update(_, y_pred, weight)
  local k, tries = self.options.k, y_pred:lengths()
  local are_outcomes = y_pred:eq(0):logical_or(y_pred:eq(1)):all()
  lumet.losses.expect(weight, are_outcomes, "y_pred must hold only passes and fails, as 1 and 0")
  lumet.losses.expect(
    weight,
    tries:ge(k),
    ("a problem's number of tries is %%s, but k is %d; sample more"):format(k),
    tries
  )
  -- Each pass in turn must miss the k that are drawn, from the tries that earlier ones have left.
  local missed = (-(k / (tries + 1 - y_pred:cumsum())):minimum(1)):log1p()
  return -lumet.where(y_pred, missed, 0):sum():expm1()
end

return PassAtK
