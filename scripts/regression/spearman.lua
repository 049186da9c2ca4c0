---Spearman's rank correlation: how nearly y_pred rises with y_true.
---
---Formula: Pearson's correlation of the ranks, with ties averaged
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken. Every row is kept.
---Options:
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  scipy spearmanr
---  torchmetrics SpearmanCorrCoef
---Differences: There is no p-value. A weight counts as that many equal rows.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Spearman: lumet.Metric
---@field options lumet.RegressionOptions
local Spearman = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options(),
  better = "higher",
})

---@param values lumet.Tensor
---@param weights lumet.Tensor
---@return lumet.Tensor
local function centred_ranks(values, weights)
  local group, tied, below = regression.ties(values, weights)
  return (below + (tied - tied:sum()) / 2):take(group)
end

---@param weights lumet.Tensor
---@param y lumet.Tensor
---@param p lumet.Tensor
---@return number
local function rho(weights, y, p)
  weights = weights / regression.unit(weights)
  y, p = centred_ranks(y, weights), centred_ranks(p, weights)
  local spread = math.sqrt((weights * y ^ 2):sum() * (weights * p ^ 2):sum())
  return lumet.clip((weights * y * p):sum() / spread, -1, 1)
end

function Spearman:reset()
  regression.check_options(self.options)
  self.targets, self.predictions = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Spearman:update(y_true, y_pred, weight)
  regression.expect_no_nan(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.predictions:add(y_pred, weight)
end

---@return any
function Spearman:result()
  local r = regression.each_output(rho, self.targets, self.predictions)
  return regression.combine(regression.warn_of_nan(r, "an input does not vary"), self.options)
end

return Spearman
