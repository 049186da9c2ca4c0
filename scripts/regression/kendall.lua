---Kendall's rank correlation, tau: how much more often a pair of rows is ordered rightly than
---wrongly.
---
---Formula: `(concordant - discordant) / sqrt(pairs not tied in y * pairs not tied in p)`, in n log
---n steps
---Inputs: numbers, in one shape. A matrix has an output in each column; any other shape is one
---output. Weights are taken. Every row is kept.
---Options:
---  variant: `b`, or Stuart's `c`, which divides by `n^2 (m - 1) / (2 m)`, where the input with
---    fewer distinct values has m.
---  multioutput: `uniform_average` of the outputs' scores, `raw_values` for each one, or `pooled`
---    to treat all elements as one output.
---  output_weights: a weight for each output in the average.
---Elsewhere:
---  scipy kendalltau
---  torchmetrics KendallRankCorrCoef
---Differences: There is no p-value. A weight counts as that many equal rows.
local lumet = require("lumet")

local regression = lumet.regression

---@class lumet.Kendall: lumet.Metric
---@field options lumet.RegressionOptions
local Kendall = lumet.metric({
  inputs = { y_true = "numbers", y_pred = "numbers" },
  options = regression.options({ variant = "b" }),
  better = "higher",
})

---The weight of the concordant pairs, less that of the discordant ones.
---@param weights lumet.Tensor
---@param y_rank lumet.Tensor
---@param p_rank lumet.Tensor
---@return number
local function balance(weights, y_rank, p_rank)
  local concordant = lumet.count_dominated(y_rank, p_rank, weights)
  local discordant = lumet.count_dominated(y_rank, -p_rank, weights)
  return (weights * (concordant - discordant)):sum()
end

---@type table<string, fun(weights: lumet.Tensor, y: lumet.Tensor, p: lumet.Tensor): number>
local tau = {}

function tau.b(weights, y, p)
  weights = weights / regression.unit(weights)
  local y_rank, y_tied, y_below = regression.ties(y, weights)
  local p_rank, p_tied, p_below = regression.ties(p, weights)
  local untied = math.sqrt((y_tied * y_below):sum() * (p_tied * p_below):sum())
  return lumet.clip(balance(weights, y_rank, p_rank) / untied, -1, 1)
end

function tau.c(weights, y, p)
  weights = weights / regression.unit(weights)
  local m = math.min(#y:unique(), #p:unique())
  return 2 * m * balance(weights, y, p:rank()) / (weights:sum() ^ 2 * (m - 1))
end

function Kendall:reset()
  regression.check_options(self.options, { variant = { "b", "c" } })
  self.targets, self.predictions = lumet.List(), lumet.List()
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function Kendall:update(y_true, y_pred, weight)
  regression.expect_no_nan(y_true, y_pred, weight)
  y_true, y_pred, weight = regression.outputs(y_true, y_pred, weight, self.options)
  self.targets:add(y_true, weight)
  self.predictions:add(y_pred, weight)
end

---@return any
function Kendall:result()
  local r = regression.each_output(tau[self.options.variant], self.targets, self.predictions)
  return regression.combine(regression.warn_of_nan(r, "an input does not vary"), self.options)
end

return Kendall
